// Constants that borrow their bytes from a model's file, rather than copy them.
#pragma once

#include "tenon/formats/load_options.hpp"

namespace tenon::detail {

/// A constant of type `inside`, from dense elements as the file has them. It borrows them if they have an `owner`, and
/// need neither converting nor aligning.
TENON_SETUP std::shared_ptr<const Constant> constant_from_bytes(const TensorDesc& stored, const char* bytes,
                                                                DataType inside,
                                                                const std::shared_ptr<const void>& owner) {
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(bytes) % to_size(element_size(inside)) == 0;
  if (owner && stored.type == inside && is_aligned)
    return std::make_shared<const Constant>(inside, stored.shape, bytes, owner);
  DenseStorage copy(stored.type, stored.shape);
  std::copy_n(bytes, copy.bytes(), reinterpret_cast<char*>(copy.data()));
  return make_constant(std::move(copy), inside);
}

/// One small constant would keep a whole file in memory. Unless the file is nearly all borrowed, its constants are
/// copied.
TENON_SETUP void release_if_mostly_unused(Graph& graph, const ModelFiles& files) {
  constexpr double min_borrowed_share = 0.875;
  const auto borrows = [&](const Value& value) {
    return value.constant && value.constant->borrows_from(files.owner.get());
  };
  double borrowed = 0;
  for (const Value& value : graph.values) borrowed += borrows(value) ? static_cast<double>(value.constant->bytes()) : 0;
  if (borrowed >= min_borrowed_share * static_cast<double>(files.main.size())) return;
  for (Value& value : graph.values)
    if (borrows(value)) value.constant = make_constant(value.constant->raw());
}

}  // namespace tenon::detail

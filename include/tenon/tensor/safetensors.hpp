// The safetensors format: the length of a JSON header, the header, and then the elements of all tensors.
#pragma once

#include "tenon/base/file.hpp"
#include "tenon/base/literals.hpp"
#include "tenon/tensor/named_tensors.hpp"

namespace tenon {
namespace detail::safetensors {

TENON_LAZY std::string field(const LiteralReader<>::Entries& fields, const char* name) {
  for (const auto& [key, value] : fields)
    if (key == name) return value;
  fail("it has no '", name, "': the file is damaged");
}

TENON_LAZY Shape counts_in(const std::string& list) {
  Shape counts;
  for (const auto& entry : LiteralReader<>::entries_of(list)) {
    const std::string& digits = entry.second;
    if (digits.empty() || digits.size() > 18 || digits.find_first_not_of("0123456789") != std::string::npos)
      fail("'", digits, "' is not a size: the file is damaged");
    counts.push_back(std::stoll(digits));
  }
  return counts;
}

/// The type that holds its bits.
TENON_LAZY DataType stored_type(const std::string& code) {
  constexpr const char* codes[] = {"F32", "F64", "F16", "I8", "U8", "I32", "I64", "I16", "U16"};  // as in DataType
  if (code == "BOOL") return DataType::uint8;
  if (code == "BF16") return DataType::uint16;
  for (std::size_t i = 0; i < std::size(codes); ++i)
    if (code == codes[i]) return static_cast<DataType>(i);
  fail("Tenon has no element type ", code, ": convert it to F32 or I64 before saving");
}

/// A bfloat16 is the upper half of a float.
TENON_LAZY AnyTensor from_bfloat16(const TensorView<const std::uint16_t>& stored) {
  Tensor<float> wide(stored.shape());
  for (std::size_t i = 0; i < wide.size(); ++i) wide[i] = bit_cast<float>(std::uint32_t{stored.data()[i]} << 16);
  return wide;
}

/// `unclaimed` counts down the bytes that no tensor has taken, so that overlapping ones cannot multiply the file.
TENON_LAZY AnyTensor parse_tensor(const std::string& description, std::string_view elements, Index& unclaimed) {
  const LiteralReader<>::Entries fields = LiteralReader<>::entries_of(description);
  const std::string code = field(fields, "dtype");
  const TensorDesc desc = dense(stored_type(code), counts_in(field(fields, "shape")));
  const Shape range = counts_in(field(fields, "data_offsets"));
  if (range.rank() != 2 || range[1] - range[0] != desc.dense_bytes())
    fail("its offsets ", range, " do not hold ", code, ' ', desc.shape, ": the file is damaged");
  if (range[1] > to_index(elements.size())) fail("the file is cut off before its end: download or save it again");
  if ((unclaimed -= desc.dense_bytes()) < 0) fail("it overlaps another: the file is damaged");
  AnyTensor tensor(desc.type, desc.shape);
  std::copy_n(elements.data() + range[0], desc.dense_bytes(), static_cast<char*>(tensor.data()));
  if (code == "BF16") return from_bfloat16(tensor.view<std::uint16_t>());
  return tensor;
}

TENON_LAZY NamedTensors parse(std::string_view bytes) {
  if (bytes.substr(0, 4) == "PK\3\4")
    fail(
        "it is a ZIP archive: read .npz with load_npz, and save a PyTorch checkpoint with safetensors.torch.save_file");
  if (bytes.substr(0, 23) == "version https://git-lfs") fail("it is a Git LFS pointer: run `git lfs pull`");
  std::uint64_t header_size = 0;
  if (bytes.size() < sizeof header_size + 2 || bytes[sizeof header_size] != '{') fail("it is not a safetensors file");
  std::memcpy(&header_size, bytes.data(), sizeof header_size);
  bytes.remove_prefix(sizeof header_size);
  if (header_size > bytes.size()) fail("it is cut off inside its header");
  const std::string_view elements = bytes.substr(static_cast<std::size_t>(header_size));

  std::map<std::string, AnyTensor> tensors;
  Index unclaimed = to_index(elements.size());
  for (const auto& entry : LiteralReader<>::entries_of(bytes.substr(0, bytes.size() - elements.size()))) {
    if (entry.first == "__metadata__") continue;
    AnyTensor tensor = with_error_context([&] { return "tensor '" + entry.first + "'"; },
                                          [&] { return parse_tensor(entry.second, elements, unclaimed); });
    if (!tensors.emplace(entry.first, std::move(tensor)).second) fail("it has two tensors named '", entry.first, "'");
  }
  return NamedTensors(std::move(tensors));
}

}  // namespace detail::safetensors

/// Reads all tensors of a .safetensors file. Those of bfloat16 become float, exactly, and booleans become uint8_t.
TENON_LAZY NamedTensors load_safetensors(const std::string& path) {
  const detail::Buffer file = detail::read_file(path);
  return detail::with_error_context(
      [&] { return "cannot load '" + path + "'"; },
      [&] { return detail::safetensors::parse(detail::as_bytes(file.data(), file.size())); });
}

}  // namespace tenon

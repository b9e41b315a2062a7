// A TFLite operator, and what it sees while it is lowered.
#pragma once

#include "tenon/formats/tflite/table.hpp"
#include "tenon/graph/indexing.hpp"
#include "tenon/graph/logic.hpp"
#include "tenon/graph/padding.hpp"

namespace tenon::detail::tflite {

/// An operator's options, copied so that they outlive the file. Each is a scalar of up to four bytes, known by its
/// field number, but for one list.
class Options {
 public:
  Options() = default;
  Options(const Table& table, bool starts_with_list) {
    for (std::size_t field = 0; field < scalars_.size(); ++field)
      scalars_[field] = table.start_of_scalar(static_cast<int>(field));
    if (starts_with_list) list_ = table.list<std::int32_t>(0);
  }
  /// A custom operator's, which are a C struct of ints.
  explicit Options(std::string_view words) {
    for (std::size_t i = 0; i < scalars_.size() && 4 * i < words.size(); ++i) scalars_[i] = words.substr(4 * i, 4);
  }

  Index integer(std::size_t field, std::int32_t otherwise = 0) const { return as(field, otherwise); }
  double real(std::size_t field) const { return as(field, 0.0F); }
  /// The value of an enumeration.
  int choice(std::size_t field) const { return as<std::uint8_t>(field, 0); }
  bool flag(std::size_t field) const { return choice(field) != 0; }
  const std::vector<Index>& list() const { return list_; }

 private:
  template <class T>
  T as(std::size_t field, T value) const {
    if (scalars_[field].size() >= sizeof value) std::memcpy(&value, scalars_[field].data(), sizeof value);
    return value;
  }

  std::array<std::string, 7> scalars_;
  std::vector<Index> list_;
};

struct Node {
  Options options;
  std::size_t outputs = 1;
  DataType result_type = DataType::float32;
  bool gives_truths = false;
};

struct Use {
  Builder& b;
  const Node& node;
  const Options& options;
  const Operands& inputs;

  Operand optional(std::size_t position) const { return position < inputs.size() ? inputs[position] : Operand(); }
  Operand input(std::size_t position = 0) const {
    if (!optional(position)) fail("it has no input number ", position + 1, ": the file is damaged");
    return inputs[position];
  }
  Operand input_of_rank(std::size_t position, int rank) const {
    if (input(position).rank() != rank)
      fail("its input number ", position + 1, " must have ", rank, " dimensions, but is ", input(position).shape());
    return inputs[position];
  }

  std::vector<Index> list(std::size_t position) const { return b.values_of<Index>(input(position)); }
  std::vector<Index> list_of(std::size_t count, std::size_t position) const {
    if (input(position).desc.elements() != to_index(count))
      fail("its input number ", position + 1, " must have ", counted(count, "value"), ", but is ",
           input(position).shape());
    return list(position);
  }
  Index integer(std::size_t position) const { return list_of(1, position)[0]; }

  /// With the activation that this field of the options fuses in.
  Operand activated(const Operand& x, std::size_t field) const {
    const UnaryFunction functions[] = {
        {}, {Unary::clamp, 0, UnaryFunction::no_limit}, {Unary::clamp, -1, 1}, {Unary::clamp, 0, 6}, {Unary::tanh}};
    if (options.choice(field) > 4) fail("its fused activation number ", options.choice(field), " is not supported");
    return lower::unary(b, functions[options.choice(field)], x);
  }
};

}  // namespace tenon::detail::tflite

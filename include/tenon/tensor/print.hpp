// Prints tensors in nested brackets with aligned columns. The stream's precision and flags apply.
#pragma once

#include <ostream>
#include <sstream>
#include <string>

#include "tenon/base/float_mode.hpp"
#include "tenon/tensor/any_tensor.hpp"

namespace tenon {
namespace detail {

TENON_LAZY class TensorPrinter {
 public:
  TensorPrinter(const RawView& view, const std::ostream& style) : view_(view) {
    number_.copyfmt(style);
    number_.width(0);
  }

  std::string print() {
    if (view_.desc.elements() == 0) return text("[] of shape ", view_.desc.shape);
    print_axis(0, view_.desc.offset);  // a first pass finds the widest number
    return print_axis(0, view_.desc.offset);
  }

 private:
  static constexpr Index largest_in_full = 1000, shown_at_each_end = 3;

  std::string print_element(Index offset) {
    number_.str("");
    visit_type(view_.desc.type, [&](auto zero) {
      number_ << +static_cast<const decltype(zero)*>(view_.base)[offset];  // + shows bytes as numbers
    });
    const std::string digits = number_.str();
    width_ = std::max(width_, digits.size());
    return std::string(width_ - digits.size(), ' ') + digits;
  }

  std::string print_axis(int axis, Index offset) {
    const TensorDesc& desc = view_.desc;
    if (axis == desc.rank()) return print_element(offset);
    const int inner_axes = desc.rank() - axis - 1;
    const std::string separator =
        inner_axes == 0 ? ", " : ',' + std::string(to_size(inner_axes), '\n') + std::string(to_size(axis + 1), ' ');
    const bool abridged = desc.elements() > largest_in_full && desc.shape[axis] > 2 * shown_at_each_end;
    std::string result = "[";
    for (Index i = 0; i < desc.shape[axis]; ++i) {
      if (i > 0) result += separator;
      if (abridged && i == shown_at_each_end) {
        result += "..." + separator;
        i = desc.shape[axis] - shown_at_each_end;
      }
      result += print_axis(axis + 1, offset + i * desc.strides[axis]);
    }
    return result + ']';
  }

  RawView view_;
  std::ostringstream number_;
  std::size_t width_ = 0;
};

}  // namespace detail

/// Tensors of more than 1,000 elements show only the ends of each axis.
TENON_LAZY std::ostream& operator<<(std::ostream& out, const AnyView& tensor) {
  const detail::FloatMode mode;
  return out << detail::TensorPrinter<>(detail::raw_of(tensor), out).print();
}

}  // namespace tenon

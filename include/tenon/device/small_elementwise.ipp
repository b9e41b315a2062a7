// The definition of small_elementwise.hpp.
#pragma once

#include "tenon/cpu/pointwise/elementwise.hpp"
#include "tenon/device/small_elementwise.hpp"

namespace tenon::detail {

template <class T, class Out>
void compute_small(SmallRows a, SmallRows b, void* out, Index cols, Index rows, const Device& device,
                   const ElementwiseOp& op, [[maybe_unused]] DataType type) {
  if constexpr (std::is_same_v<T, AnyElement>) {
    visit_type(type, [&](auto zero) {
      using Known = decltype(zero);
      compute_small<Known, std::conditional_t<std::is_same_v<Out, T>, Known, Out>>(a, b, out, cols, rows, device, op,
                                                                                   type);
    });
  } else if constexpr (!std::is_same_v<T, half>) {
    const FloatMode mode;
    const auto operand = [](SmallRows x) -> typename ElementRows<T, Out>::Operand {
      const bool repeats = x.stride == SmallRows::one_number;
      return {static_cast<const T*>(x.first), repeats ? 0 : x.stride, repeats};
    };
    apply_elementwise(device.cpu->isa, op,
                      ElementRows<T, Out>{operand(a), operand(b), static_cast<Out*>(out), cols, rows, cols});
  }
}

}  // namespace tenon::detail

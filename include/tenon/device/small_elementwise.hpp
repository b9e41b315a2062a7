// Element-wise operations on small tensors go straight to the CPU's kernels, for the reason in small_gemm.hpp.
//
// Everything travels in registers. Copying a struct that has just been filled in stalls the processor for as long as it
// takes to add a hundred floats.
#pragma once

#include "tenon/device/device.hpp"
#include "tenon/ops/elementwise.hpp"

namespace tenon::detail {

/// Past this, the usual way costs little beside the work, and can share it among threads.
constexpr Index max_small_elementwise = 1 << 15;

/// An operand as its caller holds it.
struct HeldOperand {
  const void* first;
  DataType type;
  Index count;
  const Shape* shape;      ///< null for a number
  const Strides* strides;  ///< null if it is dense
};

/// Contiguous rows.
struct SmallRows {
  static constexpr Index one_number = INT64_MIN;

  const void* first;  ///< null if the operand is no such thing
  Index stride;       ///< or `one_number`
};

/// How an operand lies in the rows of a result of this shape.
TENON_LAZY SmallRows as_rows(const HeldOperand& x, const Shape& result, Index cols) {
  if (!x.shape) return {x.first, SmallRows::one_number};
  const int rank = x.shape->rank();
  if (*x.shape == result) {
    if (!x.strides) return {x.first, cols};
    return {rank == 2 && (*x.strides)[1] == 1 ? x.first : nullptr, (*x.strides)[0]};
  }
  const bool is_one_row =
      !x.strides && x.count == cols && rank > 0 && rank <= result.rank() && (*x.shape)[rank - 1] == cols;
  return {is_one_row ? x.first : nullptr, 0};
}

/// The output is dense. T may be AnyElement, and `type` then says which it is.
template <class T, class Out>
void compute_small(SmallRows a, SmallRows b, void* out, Index cols, Index rows, const Device& device,
                   const ElementwiseOp& op, DataType type);

/// Computes a result of the shape of `lead` into the dense memory that `output()` gives, and returns true. For anything
/// doubtful, and so for every mistake, it does neither.
template <class T, class Out, class Output>
TENON_INLINE bool try_small(const Device& device, const ElementwiseOp& op, const HeldOperand& lead,
                            const HeldOperand& a, const HeldOperand& b, const Output& output) {
  if (!device.cpu || a.type != b.type || a.type == DataType::float16) return false;
  if (!lead.shape || lead.count == 0 || lead.count > max_small_elementwise) return false;
  const auto is_one_run = [&](const HeldOperand& x) {
    return !x.shape || (!x.strides && (x.shape == lead.shape || *x.shape == *lead.shape));
  };
  SmallRows left{a.first, a.shape ? 0 : SmallRows::one_number}, right{b.first, b.shape ? 0 : SmallRows::one_number};
  Index rows = 1, cols = lead.count;
  if (!is_one_run(a) || !is_one_run(b)) {
    cols = lead.shape->rank() > 0 ? (*lead.shape)[lead.shape->rank() - 1] : 1;
    rows = lead.count / cols;
    left = as_rows(a, *lead.shape, cols);
    right = as_rows(b, *lead.shape, cols);
    if (!left.first || !right.first) return false;
  }
  compute_small<T, Out>(left, right, output(), cols, rows, device, op, a.type);
  return true;
}

}  // namespace tenon::detail

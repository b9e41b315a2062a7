// The k largest or smallest values along the last axis, and their positions, by partial sorting.
#pragma once

#include <algorithm>
#include <numeric>

#include "tenon/ops/operation.hpp"
#include "tenon/tensor/convert.hpp"

namespace tenon::detail {

/// The input is [rows, count]. The outputs are [rows, k]: the values, best first, and their int64 positions. Equal
/// values keep their order, and a NaN counts as the largest.
struct TopKOp {
  bool largest = true;
};

/// `Wide` holds each value exactly.
template <class Wide>
class PlainTopK final : public Kernel {
 public:
  PlainTopK(TopKOp op, const Signature& signature)
      : Kernel(signature),
        op_(op),
        input_(signature.inputs[0]),
        values_(signature.output),
        positions_(signature.further_outputs[0]) {}

  Index scratch_bytes() const override { return (input_.shape[1] + 2 * values_.shape[1]) * Index{sizeof(Index)}; }
  std::string algorithm() const override { return "partial sort"; }

 private:
  bool goes_first(const Wide* row, Index a, Index b) const {
    const auto is_above = [](Wide x, Wide y) { return is_nan(x) ? !is_nan(y) : x > y; };
    if (is_above(row[a], row[b])) return op_.largest;
    return is_above(row[b], row[a]) ? !op_.largest : a < b;
  }

  /// A heap holds the best so far, with the worst of them on top. Nearly every later value fails one plain comparison
  /// with that.
  void choose(const Wide* row, Index count, Index k, Index* order) const {
    const auto is_better = [&](Index a, Index b) { return goes_first(row, a, b); };
    std::iota(order, order + k, Index{0});
    if (k == count) return std::sort(order, order + k, is_better);
    std::make_heap(order, order + k, is_better);
    const bool largest = op_.largest;
    Wide worst = row[order[0]];
    for (Index i = k; i < count; ++i) {
      if ((largest ? row[i] <= worst : row[i] >= worst) || !is_better(i, order[0])) continue;
      std::pop_heap(order, order + k, is_better);
      order[k - 1] = i;
      std::push_heap(order, order + k, is_better);
      worst = row[order[0]];
    }
    std::sort_heap(order, order + k, is_better);
  }

  void execute(const Arguments& arguments) const override {
    constexpr DataType wide = data_type_of<Wide>();
    const Index count = input_.shape[1], k = values_.shape[1], size = element_size(input_.type);
    auto* const order = reinterpret_cast<Index*>(arguments.scratch);
    Wide *const row = reinterpret_cast<Wide*>(order + k), *const best = row + count;
    for (Index r = 0; r < input_.shape[0]; ++r) {
      convert_elements(without_axis(input_, 0), arguments.input<std::byte>(0) + r * input_.strides[0] * size,
                       dense(wide, {count}), row);
      choose(row, count, k, order);
      Index* const positions = static_cast<Index*>(arguments.further_outputs[0]) + positions_.offset;
      for (Index i = 0; i < k; ++i) {
        best[i] = row[order[i]];
        positions[r * positions_.strides[0] + i * positions_.strides[1]] = order[i];
      }
      convert_elements(dense(wide, {k}), best, without_axis(values_, 0),
                       static_cast<std::byte*>(arguments.output) + r * values_.strides[0] * size);
    }
  }

  TopKOp op_;
  TensorDesc input_, values_, positions_;
};

TENON_LAZY KernelPtr prepare_reference(const TopKOp& op, const Signature& signature) {
  if (signature.output.type == DataType::float32) return make_kernel<PlainTopK<float>>(op, signature);
  if (is_floating(signature.output.type)) return make_kernel<PlainTopK<double>>(op, signature);
  return make_kernel<PlainTopK<Index>>(op, signature);
}

}  // namespace tenon::detail

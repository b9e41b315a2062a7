// TFLite's element-wise operators, products, reductions and normalisations.
#pragma once

#include "tenon/formats/tflite/node.hpp"

namespace tenon::detail::tflite {

template <Unary Kind, int Alpha = 0, int Beta = 0>
Operand unary(const Use& use) {
  return lower::unary(use.b, {Kind, Alpha, Beta}, use.input());
}
inline Operand relu(const Use& use) { return lower::unary(use.b, Activation::relu().function(), use.input()); }
inline Operand leaky_relu(const Use& use) {
  return lower::unary(use.b, {Unary::leaky_relu, use.options.real(0)}, use.input());
}
inline Operand gelu(const Use& use) {
  return use.options.flag(0) ? unary<Unary::gelu_tanh>(use) : unary<Unary::gelu>(use);
}
inline Operand rsqrt(const Use& use) { return lower::unary(use.b, {Unary::reciprocal}, unary<Unary::sqrt>(use)); }
inline Operand square(const Use& use) { return lower::binary(use.b, Binary::multiply, use.input(), use.input()); }
inline Operand round(const Use& use) { return lower::round(use.b, use.input()); }
inline Operand sign(const Use& use) { return lower::sign(use.b, use.input()); }

template <Binary Kind>
Operand binary(const Use& use) {
  return lower::binary(use.b, Kind, use.input(), use.input(1));
}
template <Binary Kind>
Operand arithmetic(const Use& use) {
  return use.activated(binary<Kind>(use), 0);
}
inline Operand squared_difference(const Use& use) {
  const Operand difference = binary<Binary::subtract>(use);
  return lower::binary(use.b, Binary::multiply, difference, difference);
}
inline Operand floor_div(const Use& use) { return lower::floor_quotient(use.b, use.input(), use.input(1)); }
inline Operand floor_mod(const Use& use) { return binary<Binary::floor_mod>(use); }
inline Operand add_n(const Use& use) {
  Operand total = use.input();
  for (std::size_t i = 1; i < use.inputs.size(); ++i) total = lower::binary(use.b, Binary::add, total, use.input(i));
  return total;
}

template <lower::Relation Kind>
Operand compare(const Use& use) {
  return lower::compare(use.b, Kind, use.input(), use.input(1));
}
inline Operand logical_not(const Use& use) { return lower::negation(use.b, use.input()); }
inline Operand select_v2(const Use& use) { return lower::select(use.b, use.input(), use.input(1), use.input(2)); }
/// A list of conditions runs along the first axis.
inline Operand select(const Use& use) {
  const bool by_row = use.input().rank() == 1 && use.input(1).rank() > 1;
  return lower::select(use.b, by_row ? lower::along_axis("condition", use.input(), use.input(1), 0) : use.input(),
                       use.input(1), use.input(2));
}

/// The weights are [outputs, depth], and any input is cut into rows of that depth.
inline Operand fully_connected(const Use& use) {
  if (use.options.choice(1) != 0) fail("its weights are shuffled, which is not supported");
  const Operand x = use.input(), weights = use.input_of_rank(1, 2);
  const Operand rows = lower::reshape(use.b, x, {-1, weights.shape()[1]});
  const Operand y = use.activated(lower::gemm(use.b, {1, 1, false, true}, rows, weights, use.optional(2)), 0);
  if (!use.options.flag(2)) return y;
  return lower::reshape(use.b, y, spliced(x.shape(), resolve_axis(-1, x.rank()), 1, {weights.shape()[0]}));
}
inline Operand batch_matmul(const Use& use) {
  return lower::gemm(use.b, {1, 0, use.options.flag(0), use.options.flag(1)}, use.input(), use.input(1));
}

/// An axis may be named twice, and no axes means none.
template <lower::Reducer Reduce>
Operand reduce(const Use& use) {
  const Axes axes = use.list(1);
  return axes.rank() == 0 ? use.input() : Reduce(use.b, use.input(), axes, use.options.flag(0));
}

template <bool Lowest>
Operand arg_max(const Use& use) {
  const Operand x = Lowest ? lower::reversed_order(use.b, use.input()) : use.input();
  return use.b.cast(lower::reduce(use.b, Reduction::argmax, x, {use.integer(1)}, false), use.node.result_type);
}

inline Operand softmax(const Use& use) {
  const double beta = use.options.real(0);
  return lower::softmax(use.b, beta == 1 ? use.input() : lower::binary(use.b, Binary::multiply, use.input(), beta), -1,
                        false);
}
inline Operand log_softmax(const Use& use) { return lower::softmax(use.b, use.input(), -1, true); }

inline Operand l2_normalization(const Use& use) {
  const Operand length = lower::binary(use.b, Binary::maximum, lower::length(use.b, use.input(), {-1}, true), 1e-6);
  return use.activated(lower::binary(use.b, Binary::divide, use.input(), length), 0);
}

/// Its alpha scales the sum of the squares, not their mean.
inline Operand local_response_normalization(const Use& use) {
  const Index size = 2 * use.options.integer(0) + 1;
  return lower::local_response_norm(
      use.b, use.input(), resolve_axis(-1, use.input().rank()),
      {size, use.options.real(2) * static_cast<double>(size), use.options.real(3), use.options.real(1)});
}

}  // namespace tenon::detail::tflite

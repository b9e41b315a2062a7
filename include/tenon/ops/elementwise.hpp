// Element-wise arithmetic, with broadcasting.
#pragma once

#include "tenon/ops/activation.hpp"
#include "tenon/ops/reference.hpp"

namespace tenon::detail {

/// Comparisons give 1 or 0. `masked` gives a where b is not 0, and 0 elsewhere, even in place of a NaN.
/// The remainders are exact. That of `fmod` has the sign of a, as in C, and that of `floor_mod` the sign of b.
enum class Binary {
  none,
  add,
  subtract,
  multiply,
  divide,
  minimum,
  maximum,
  power,
  prelu,
  less,
  equal,
  masked,
  fmod,
  floor_mod,
  less_equal,
  not_equal
};

TENON_LAZY const char* name_of(Binary kind) {
  constexpr const char* names[] = {"none",    "add",       "subtract",   "multiply", "divide", "minimum",
                                   "maximum", "power",     "prelu",      "less",     "equal",  "masked",
                                   "fmod",    "floor_mod", "less_equal", "not_equal"};
  return names[static_cast<int>(kind)];
}

/// Whether a CPU with half arithmetic does it in halves.
constexpr bool has_half_kernel(Binary kind) {
  return kind <= Binary::multiply || kind == Binary::minimum || kind == Binary::maximum || kind == Binary::prelu;
}

constexpr bool compares(Binary kind) {
  return kind == Binary::less || kind == Binary::equal || kind >= Binary::less_equal;
}

/// What a comparison gives, and what a model's booleans are: 1 or 0.
using Mask = std::uint8_t;

constexpr bool commutes(Binary kind) { return kind == Binary::add || kind == Binary::multiply; }

/// output = unary(binary(a, b)), or unary(a). The inputs have the output's shape.
/// On the host, a multiplication can take a third input, which it adds.
struct ElementwiseOp {
  Binary binary = Binary::none;
  UnaryFunction unary;
};

template <>
inline constexpr bool has_integer_form<ElementwiseOp> = true;

TENON_LAZY bool works_in_place(const ElementwiseOp&, std::size_t) { return true; }

/// An ElementwiseOp whose types are known at compile time, so that a program holds only their kernels. Out is T or, for
/// a comparison, Mask.
template <class T, class Out = T>
struct ElementwiseOf : ElementwiseOp {};

template <class T, class Out>
bool works_in_place(const ElementwiseOf<T, Out>&, std::size_t) {
  return true;
}

TENON_LAZY Call<ElementwiseOp> describe_unary(const UnaryFunction& function, const TensorDesc& x) {
  return {{Binary::none, function}, {x}, {x.type, x.shape}};
}

TENON_LAZY Call<ElementwiseOp> describe_binary(Binary kind, const TensorDesc& a, const TensorDesc& b) {
  if (kind != Binary::power) expect_same_type(compares(kind) ? "a comparison" : name_of(kind), a, b);
  const Shape shape = broadcast_shapes(a.shape, b.shape);
  return {{kind, {}}, {broadcast_to(a, shape), broadcast_to(b, shape)}, {a.type, shape}};
}

TENON_LAZY double quotient(double a, double b) { return a / b; }
/// Truncates. The two cases that would trap are defined: x / 0 is 0, and the lowest / -1 wraps.
TENON_LAZY Index quotient(Index a, Index b) { return b == 0 ? 0 : b == -1 ? times(a, b) : a / b; }

TENON_LAZY double power(double base, double exponent) { return std::pow(base, exponent); }
TENON_LAZY Index power(Index base, Index exponent) {
  if (exponent < 0) base = quotient(Index{1}, base);
  Index result = 1;
  for (; exponent != 0; exponent /= 2, base = times(base, base))
    if (exponent % 2 != 0) result = times(result, base);
  return result;
}

TENON_LAZY double truncated_remainder(double a, double b) { return std::fmod(a, b); }
TENON_LAZY Index truncated_remainder(Index a, Index b) { return b == 0 ? a : b == -1 ? 0 : a % b; }

template <class Wide>
Wide floored_remainder(Wide a, Wide b) {
  const Wide rest = truncated_remainder(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <class Wide>
Wide combine(Binary kind, Wide a, Wide b) {
  switch (kind) {
    case Binary::none: break;
    case Binary::add: return plus(a, b);
    case Binary::subtract: return plus(a, times(b, Wide{-1}));
    case Binary::multiply: return times(a, b);
    case Binary::divide: return quotient(a, b);
    case Binary::minimum: return min_or_nan(a, b);
    case Binary::maximum: return max_or_nan(a, b);
    case Binary::power: return power(a, b);
    case Binary::prelu: return a < 0 ? times(a, b) : a;
    case Binary::less: return a < b ? 1 : 0;
    case Binary::equal: return a == b ? 1 : 0;
    case Binary::less_equal: return a <= b ? 1 : 0;
    case Binary::not_equal: return a != b ? 1 : 0;
    case Binary::masked: return b == 0 ? 0 : a;
    case Binary::fmod: return truncated_remainder(a, b);
    case Binary::floor_mod: return floored_remainder(a, b);
  }
  return a;
}

template <class Wide>
void reference(const ElementwiseOp& op, const WideTensors<Wide>& tensors) {
  const Wide* a = tensors.inputs[0].data();
  const Wide* b = op.binary == Binary::none ? a : tensors.inputs[1].data();
  const auto& addend = tensors.inputs[2];
  for (std::size_t i = 0, count = tensors.output.size(); i < count; ++i) {
    const Wide result = combine(op.binary, a[i], b[i]);
    tensors.output.data()[i] = op.unary(addend.size() > 0 ? plus(result, addend.data()[i]) : result);
  }
}

template <class T, class Out>
KernelPtr prepare_reference(const ElementwiseOf<T, Out>& op, const Signature& signature) {
  return prepare_reference<ElementwiseOp>(op, signature);
}

}  // namespace tenon::detail

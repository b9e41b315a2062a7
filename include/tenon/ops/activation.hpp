// Functions of one element.
#pragma once

#include <cmath>

#include "tenon/tensor/convert.hpp"

namespace tenon {
namespace detail {

enum class Unary {
  identity,
  clamp,
  leaky_relu,
  elu,
  sigmoid,
  hard_sigmoid,
  swish,
  hard_swish,
  tanh,
  gelu,
  gelu_tanh,
  mish,
  softplus,
  erf,
  exp,
  log,
  sqrt,
  reciprocal,
  abs,
  negate,
  floor,
  ceil,
  sin,
  cos,
  atan,
  round,             ///< with ties to even
  rational_sigmoid,  ///< with the very bits of ONNX Runtime's, where multiplications and additions fuse
};

TENON_LAZY const char* name_of(Unary kind) {
  constexpr const char* names[] = {
      "identity", "clamp",     "leaky_relu", "elu",      "sigmoid", "hard_sigmoid", "swish", "hard_swish", "tanh",
      "gelu",     "gelu_tanh", "mish",       "softplus", "erf",     "exp",          "log",   "sqrt",       "reciprocal",
      "abs",      "negate",    "floor",      "ceil",     "sin",     "cos",          "atan",  "round",      "sigmoid"};
  return names[static_cast<int>(kind)];
}

struct UnaryFunction {
  Unary kind = Unary::identity;
  double alpha = 0, beta = 0;

  bool is_identity() const { return kind == Unary::identity; }
  /// Whether lowest() and highest() say all about it. Kernels apply such functions in registers.
  bool only_clamps() const { return kind <= Unary::clamp; }
  template <class T>
  T lowest() const {
    return kind == Unary::clamp ? bound<T>(alpha) : -unbounded<T>();
  }
  template <class T>
  T highest() const {
    return kind == Unary::clamp ? bound<T>(beta) : unbounded<T>();
  }

  double operator()(double x) const {
    const auto sigmoid = [](double v) { return 0.5 + 0.5 * std::tanh(0.5 * v); };
    const auto unit_clamp = [](double v) { return min_or_nan(max_or_nan(v, 0.0), 1.0); };
    const auto softplus = [](double v) { return max_or_nan(v, 0.0) + std::log1p(std::exp(-std::abs(v))); };
    switch (kind) {
      case Unary::identity: break;
      case Unary::clamp: return min_or_nan(max_or_nan(x, lowest<double>()), highest<double>());
      case Unary::leaky_relu: return x < 0 ? alpha * x : x;
      case Unary::elu: return x < 0 ? alpha * std::expm1(x) : x;
      case Unary::rational_sigmoid:
      case Unary::sigmoid: return x < 0 ? std::exp(x) / (1 + std::exp(x)) : sigmoid(x);
      case Unary::hard_sigmoid: return unit_clamp(alpha * x + beta);
      case Unary::swish: return x * sigmoid(x);
      case Unary::hard_swish: return x * unit_clamp(x / 6 + 0.5);
      case Unary::tanh: return std::tanh(x);
      case Unary::gelu: return 0.5 * x * std::erfc(-x * 0.70710678118654752);
      case Unary::gelu_tanh: return x * sigmoid(1.5957691216057308 * (x + 0.044715 * x * x * x));
      case Unary::mish: return x * std::tanh(softplus(x));
      case Unary::softplus: return softplus(x);
      case Unary::erf: return std::erf(x);
      case Unary::exp: return std::exp(x);
      case Unary::log: return std::log(x);
      case Unary::sqrt: return std::sqrt(x);
      case Unary::reciprocal: return 1 / x;
      case Unary::abs: return std::abs(x);
      case Unary::negate: return -x;
      case Unary::floor: return std::floor(x);
      case Unary::ceil: return std::ceil(x);
      case Unary::atan: return std::atan(x);
      case Unary::round: return std::rint(x);
      case Unary::sin: return std::sin(x);
      case Unary::cos: return std::cos(x);
    }
    return x;
  }

  std::int64_t operator()(std::int64_t x) const {
    if (is_identity() || (kind == Unary::abs && x >= 0)) return x;
    if (kind == Unary::clamp) return std::min(std::max(x, narrow<Index>(alpha)), narrow<Index>(beta));
    if (kind == Unary::abs || kind == Unary::negate) return static_cast<Index>(0 - static_cast<std::uint64_t>(x));
    return narrow<Index>((*this)(static_cast<double>(x)));
  }

  /// Stands for an open end of a clamp, also in a build that has no infinity.
  static constexpr double no_limit = std::numeric_limits<double>::max();

 private:
  template <class T>
  static T bound(double value) {
    if (std::abs(value) < static_cast<double>(std::numeric_limits<T>::max())) return static_cast<T>(value);
    return value < 0 ? -unbounded<T>() : unbounded<T>();
  }
};

}  // namespace detail

/// A function that is applied to each result of an operation. The default is none.
class Activation {
 public:
  Activation() = default;

  /// max(x, 0)
  static Activation relu() { return clamp(0, detail::UnaryFunction::no_limit); }
  /// clamp(0, 6)
  static Activation relu6() { return clamp(0, 6); }
  /// x, brought between two numbers.
  static Activation clamp(double low, double high) { return {Unary::clamp, low, high}; }
  /// x, or below zero slope * x.
  static Activation leaky_relu(double slope = 0.01) { return {Unary::leaky_relu, slope}; }
  /// x, or below zero alpha * (exp(x) - 1).
  static Activation elu(double alpha = 1) { return {Unary::elu, alpha}; }
  /// 1 / (1 + exp(-x))
  static Activation sigmoid() { return {Unary::sigmoid}; }
  /// clamp(slope * x + offset, 0, 1)
  static Activation hard_sigmoid(double slope = 1.0 / 6, double offset = 0.5) {
    return {Unary::hard_sigmoid, slope, offset};
  }
  /// x * sigmoid(x), also called SiLU.
  static Activation swish() { return {Unary::swish}; }
  /// x * hard_sigmoid(x)
  static Activation hard_swish() { return {Unary::hard_swish}; }
  /// The hyperbolic tangent.
  static Activation tanh() { return {Unary::tanh}; }
  /// x * (1 + erf(x / sqrt(2))) / 2
  static Activation gelu() { return {Unary::gelu}; }
  /// x * tanh(softplus(x))
  static Activation mish() { return {Unary::mish}; }
  /// log(1 + exp(x))
  static Activation softplus() { return {Unary::softplus}; }

 private:
  friend struct detail::Access;
  using Unary = detail::Unary;

  const detail::UnaryFunction& function() const { return function_; }

  Activation(Unary kind, double alpha = 0, double beta = 0) : function_{kind, alpha, beta} {}

  detail::UnaryFunction function_;
};

}  // namespace tenon

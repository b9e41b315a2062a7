// Element-wise functions over a block of rows. See ElementRows for the contract.

/// The rare angles that are too large for sine() go to the C library, each by itself, so that no result depends on its
/// neighbours.
TENON_LAZY void apply_sine(const UnaryFunction& function, const ElementRows<float>& block) {
  float phase = function.kind == Unary::cos ? 0.5F : 0;
  map_rows(block, [&](Floats x) TENON_INLINE_LAMBDA { return if_less(abs(x), splat(max_angle), sine(x, phase), x); });
  for (Index row = 0; row < block.rows; ++row) {
    float* const out = block.out + row * block.out_stride;
    Floats outliers = splat(0);
    for_each_vector<float>(block.cols, [&](Index at, auto access) TENON_INLINE_LAMBDA {
      outliers = outliers + if_less(abs(access.load(out + at)), splat(max_angle), splat(0), splat(1));
    });
    if (fold_lanes<float>(outliers, std::plus<>()) == 0) continue;
    for (Index col = 0; col < block.cols; ++col)
      if (std::abs(out[col]) >= max_angle) out[col] = static_cast<float>(function(double{out[col]}));
  }
}

TENON_LAZY void apply_unary(const UnaryFunction& function, const ElementRows<float>& block) {
  const Floats zero = splat(0), alpha = splat(static_cast<float>(function.only_clamps() ? 0 : function.alpha));
  const auto map = [&](const auto& of_vector) TENON_INLINE_LAMBDA { map_rows(block, of_vector); };
#define TENON_OF_X(expression) map([&](Floats x) TENON_INLINE_LAMBDA { return (expression); })
  switch (function.kind) {
    case Unary::identity:
    case Unary::clamp: {
      const auto low = function.lowest<float>(), high = function.highest<float>();
      return TENON_OF_X(clamp(x, low, high));
    }
    case Unary::hard_sigmoid: {
      const Floats beta = splat(static_cast<float>(function.beta));
      return TENON_OF_X(clamp(fma(x, alpha, beta), 0, 1));
    }
    case Unary::leaky_relu: return TENON_OF_X(if_less(x, zero, x * alpha, x));
    case Unary::elu: return TENON_OF_X(if_less(x, zero, expm1(x) * alpha, x));
    case Unary::sigmoid: return TENON_OF_X(times_sigmoid(splat(1), x));
    case Unary::rational_sigmoid: return TENON_OF_X(rational_sigmoid(x));
    case Unary::swish: return TENON_OF_X(times_sigmoid(x, x));
    case Unary::hard_swish: return TENON_OF_X(x * clamp(fma(x, splat(1.0F / 6), splat(0.5F)), 0, 1));
    case Unary::tanh: return TENON_OF_X(tanh(x));
    case Unary::gelu: return TENON_OF_X(gelu(x));
    case Unary::gelu_tanh: return TENON_OF_X(times_sigmoid(x, x * polynomial(x * x, 1.59576912F, 0.0713548163F)));
    case Unary::mish: return TENON_OF_X(mish(x));
    case Unary::erf: return TENON_OF_X(erf(x));
    case Unary::exp: return TENON_OF_X(exp(x));
    case Unary::sqrt: return TENON_OF_X(sqrt(x));
    case Unary::reciprocal: return TENON_OF_X(splat(1) / x);
    case Unary::abs: return TENON_OF_X(abs(x));
    case Unary::negate: return TENON_OF_X(x * splat(-1));
    case Unary::floor: return TENON_OF_X(floor(x));
    case Unary::ceil: return TENON_OF_X(floor(x * splat(-1)) * splat(-1));
    case Unary::atan: return TENON_OF_X(arctangent(x));
    case Unary::round: return TENON_OF_X(round(x));
    case Unary::softplus: return TENON_OF_X(softplus(x));
    case Unary::log: return TENON_OF_X(log(x));
    case Unary::sin:
    case Unary::cos: return apply_sine(function, block);
  }
#undef TENON_OF_X
}

template <class T>
void apply_binary(Binary kind, const ElementRows<T>& block) {
  using V = Vec<T>;
#define TENON_OF_A_B(expression) zip_rows(block, [&](V a, V b, V) TENON_INLINE_LAMBDA { return (expression); })
  if (block.addend.first) return zip_rows(block, [&](V a, V b, V c) TENON_INLINE_LAMBDA { return fma(a, b, c); });
  if constexpr (std::is_same_v<T, float>) {
    if (kind == Binary::less) return TENON_OF_A_B(if_less(a, b, splat(1), splat(0)));
    if (kind == Binary::equal) return TENON_OF_A_B(if_equal(a, b, splat(1), splat(0)));
    if (kind == Binary::not_equal) return TENON_OF_A_B(if_equal(a, b, splat(0), splat(1)));
    if (kind == Binary::less_equal) return TENON_OF_A_B(if_less(a, b, splat(1), if_equal(a, b, splat(1), splat(0))));
    if (kind == Binary::masked) return TENON_OF_A_B(if_equal(b, splat(0), splat(0), a));
  }
  switch (kind) {
    case Binary::add: return TENON_OF_A_B(a + b);
    case Binary::subtract: return TENON_OF_A_B(a - b);
    case Binary::multiply: return TENON_OF_A_B(a * b);
    case Binary::divide: return TENON_OF_A_B(a / b);
    case Binary::minimum: return TENON_OF_A_B(min(a, b));
    case Binary::maximum: return TENON_OF_A_B(max(a, b));
    case Binary::prelu: return TENON_OF_A_B(fma(at_most(a, V::broadcast(0)), b, at_least(a, V::broadcast(0))));
    case Binary::none:
    case Binary::less:
    case Binary::equal:
    case Binary::less_equal:
    case Binary::not_equal:
    case Binary::masked:
    case Binary::fmod:
    case Binary::floor_mod:
    case Binary::power: return apply_one_by_one(kind, block);
  }
#undef TENON_OF_A_B
}

// Element-wise functions in half precision. See ElementRows for the contract.

TENON_INLINE Floats clamp(Floats x, float low, float high) { return at_most(at_least(x, splat(low)), splat(high)); }

/// factor / (1 + e^-x), to about two units in the last place. It is 0 below the limit, where the sigmoid is a denormal.
TENON_INLINE Floats times_sigmoid(Floats factor, Floats x) {
  // Next to 1024 halves are whole. So the addition rounds the power of two, and leaves it in the low bits, with its
  // bias.
  constexpr float limit = 10.2F, whole = 1024 + 15;
  const Floats inside = clamp(x, -limit, 9.5F), power = fma(inside, splat(-1.44269504F), splat(whole));
  const Floats scale{vshlq_n_u16(power.value, 10)};
  // ln 2 comes in two parts, as for floats. What is left of -x is at most 0.35 either way.
  const Floats n = power - splat(whole), r = fma(n, splat(-2.12194440e-4F), fma(n, splat(0.693359375F), inside));
  const Floats excess = r * fma(fma(r, splat(-0.168F), splat(0.504F)), r, splat(-1));
  return if_less(x, splat(-limit), splat(0), factor / fma(excess, scale, scale + splat(1)));
}

/// What networks seldom have goes through float, a piece at a time.
TENON_LAZY void apply_in_float(const UnaryFunction& function, const ElementRows<half>& block) {
  constexpr Index piece = 256;
  float floats[piece];
  for (Index row = 0; row < block.rows; ++row) {
    for (Index at = 0; at < block.cols; at += piece) {
      const Index count = std::min(piece, block.cols - at);
      convert_run<float, half>(block.a.first + row * block.a.row_stride + at, 1, floats, 1, count);
      neon::apply_unary(function, {{floats}, {}, floats, 0, 1, count});
      convert_run<half, float>(floats, 1, block.out + row * block.out_stride + at, 1, count);
    }
  }
}

TENON_LAZY void apply_unary(const UnaryFunction& function, const ElementRows<half>& block) {
  const Floats zero = splat(0), alpha = splat(static_cast<float>(function.only_clamps() ? 0 : function.alpha));
#define TENON_OF_X(expression) map_rows(block, [&](Floats x) TENON_INLINE_LAMBDA { return (expression); })
  if (function.only_clamps()) {
    const Floats low = splat(function.lowest<float>()), high = splat(function.highest<float>());
    return TENON_OF_X(at_most(at_least(x, low), high));
  }
  if (function.kind == Unary::hard_sigmoid) {
    const Floats beta = splat(static_cast<float>(function.beta));
    return TENON_OF_X(clamp(fma(x, alpha, beta), 0, 1));
  }
  if (function.kind == Unary::leaky_relu) return TENON_OF_X(if_less(x, zero, x * alpha, x));
  if (function.kind == Unary::hard_swish) return TENON_OF_X(x * (clamp(x + splat(3), 0, 6) * splat(1.0F / 6)));
  if (function.kind == Unary::swish) return TENON_OF_X(times_sigmoid(x, x));
  if (function.kind == Unary::sigmoid || function.kind == Unary::rational_sigmoid)
    return TENON_OF_X(times_sigmoid(splat(1), x));
#undef TENON_OF_X
  apply_in_float(function, block);
}

/// The kind is one that has_half_kernel() accepts.
TENON_LAZY void apply_binary(Binary kind, const ElementRows<half>& block) {
#define TENON_OF_A_B(expression) \
  zip_rows(block, [&](Floats a, Floats b, [[maybe_unused]] Floats c) TENON_INLINE_LAMBDA { return (expression); })
  if (block.addend.first) return TENON_OF_A_B(fma(a, b, c));
  if (kind == Binary::add) return TENON_OF_A_B(a + b);
  if (kind == Binary::subtract) return TENON_OF_A_B(a - b);
  if (kind == Binary::multiply) return TENON_OF_A_B(a * b);
  if (kind == Binary::minimum) return TENON_OF_A_B(min(a, b));
  if (kind == Binary::maximum) return TENON_OF_A_B(max(a, b));
  TENON_OF_A_B(fma(at_most(a, splat(0)), b, at_least(a, splat(0))));
#undef TENON_OF_A_B
}

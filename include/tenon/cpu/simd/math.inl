// Transcendental functions of float vectors, good to a few units in the last place.
// They are our own because xsimd's, like most, break under -ffast-math.

TENON_INLINE Floats splat(float x) { return Floats::broadcast(x); }

TENON_INLINE Floats clamp(Floats x, float low, float high) { return at_most(at_least(x, splat(low)), splat(high)); }

/// first + x * (second + x * (...))
template <class... Rest>
TENON_INLINE Floats polynomial([[maybe_unused]] Floats x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(first);
  } else {
    return fma(polynomial(x, rest...), x, splat(first));
  }
}

constexpr float log2_e = 1.44269504F;
/// ln 2 comes in two parts. The first has so few bits that its product with an exponent is exact.
constexpr float ln2_high = 0.693359375F, ln2_low = -2.12194440e-4F;

/// e^x = 2^power * (1 + excess)
struct SplitExp {
  Floats power, excess;
};

TENON_INLINE SplitExp split_exp(Floats x) {
  const Floats power = floor(fma(x, splat(log2_e), splat(0.5F)));
  const Floats r = fma(power, splat(-ln2_low), fma(power, splat(-ln2_high), x));
  return {power, r * polynomial(r, 1.0F, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720)};
}

/// Overflows and underflows as it should, because the power is applied in two halves.
TENON_INLINE Floats exp(Floats x) {
  const SplitExp e = split_exp(clamp(x, -105, 90));
  const Floats half_power = floor(e.power * splat(0.5F)), first = pow2(half_power);
  // Underflow is slow on many processors. Multiplying by zero is not.
  return fma(e.excess, first, first) * if_less(x, splat(-104), splat(0), pow2(e.power - half_power));
}

/// 2^x = whole * fraction, for x from -126 to 127. Networks spend real time on exponentials, and base 2 needs the
/// fewest steps. Converting the argument to it loses digits only where the result is tiny or huge.
struct SplitExp2 {
  TENON_INLINE explicit SplitExp2(Floats x) {
    const Floats power = floor(x);
    fraction = polynomial(x - power, 1.0F, 0.693151312F, 0.24016445F, 0.055799915F, 0.00901702776F, 0.00186713127F);
    whole = pow2(power);
  }
  Floats whole, fraction;
};

/// 2^x, for x up to 127. It is 0 where it would be nearly denormal, as it is throughout a masked softmax.
TENON_INLINE Floats exp2_or_zero(Floats x) {
  constexpr float lowest = -100;
  const SplitExp2 e(at_least(x, splat(lowest)));
  return if_less(x, splat(lowest), splat(0), e.whole * e.fraction);
}

/// e^x - 1, accurate near 0, for x up to 80.
TENON_INLINE Floats expm1(Floats x) {
  const SplitExp e = split_exp(clamp(x, -80, 80));
  const Floats scale = pow2(e.power);
  return fma(e.excess, scale, scale - splat(1));
}

/// factor * sigmoid(x)
TENON_INLINE Floats times_sigmoid(Floats factor, Floats x) {
  const SplitExp2 e(clamp(x * splat(-log2_e), -115, 115));
  return if_less(x, splat(-79), splat(0), factor / fma(e.fraction, e.whole, splat(1)));
}

/// A half, plus an odd polynomial over an even one. It is good to 2e-7, but has no digits left in its lower tail.
TENON_INLINE Floats rational_sigmoid(Floats given) {
  const Floats x = clamp(given, -18, 18), square = x * x;
  const Floats odd =
      x * polynomial(square, 2.48287947e-1F, 8.51377133e-3F, 6.08574865e-5F, 1.15627324e-7F, 4.37031013e-11F);
  const Floats even = polynomial(square, 9.93151921e-1F, 1.16817657e-1F, 1.70198817e-3F, 6.29106785e-6F, 5.76102137e-9F,
                                 6.10247390e-13F);
  return clamp(odd / even + splat(0.5F), 0, 1);
}

TENON_INLINE Floats tanh(Floats x) {
  const Floats e = expm1(x + x);
  return e / (e + splat(2));
}

/// x * tanh(log(1 + e^x)), which simplifies to need no logarithm.
TENON_INLINE Floats mish(Floats x) {
  const SplitExp2 split(clamp(x * splat(log2_e), -115, 30));
  const Floats e = split.whole * split.fraction, n = e * (e + splat(2));
  return if_less(x, splat(-79), splat(0), x * (n / (n + splat(2))));
}

/// The share of a standard normal distribution that lies beyond z, for z from 0 to normal_tail_end. The polynomial is a
/// minimax fit of its logarithm, so that small tails keep their digits.
constexpr float normal_tail_end = 6;
TENON_INLINE Floats normal_tail(Floats z) {
  const Floats low = polynomial(z, -1.0F, -1.15111208F, -0.459136218F, -0.0527359955F);
  const Floats high =
      polynomial(z, 0.00742277177F, -0.00041221804F, -7.46668375e-05F, 1.67223352e-05F, -1.02237084e-06F);
  const Floats square = z * z;
  const SplitExp2 e(fma(high, square * square, low));  // two chains have half the latency of one
  return e.whole * e.fraction;
}

TENON_INLINE Floats gelu(Floats x) {
  const Floats z = at_most(abs(x), splat(normal_tail_end));
  const Floats weight = if_less(z, splat(normal_tail_end), splat(0) - z, splat(0));
  return fma(weight, normal_tail(z), at_least(x, splat(0)));
}

TENON_INLINE Floats erf(Floats x) {
  const Floats magnitude =
      fma(normal_tail(at_most(abs(x) * splat(1.41421356F), splat(normal_tail_end))), splat(-2), splat(1));
  const Floats series =
      x * splat(1.12837917F) * polynomial(x * x, 1.0F, -1.0F / 3, 1.0F / 10, -1.0F / 42, 1.0F / 216, -1.0F / 1320);
  return if_less(abs(x), splat(0.5F), series, if_less(x, splat(0), splat(0) - magnitude, magnitude));
}

/// max(x, 0) + log(1 + u), where u = e^-|x|. That logarithm is 2 atanh(u / (2 + u)), whose series is short.
TENON_INLINE Floats softplus(Floats x) {
  const Floats u = exp(splat(0) - abs(x)), s = u / (u + splat(2)), floored = at_least(s, splat(1e-10F));
  const Floats series =
      polynomial(floored * floored, 2.0F, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9, 2.0F / 11, 2.0F / 13);
  return fma(s, series, at_least(x, splat(0)));
}

/// x = 2^power * (1 + r), with 1 + r between the root of a half and that of 2.
TENON_INLINE Floats log(Floats x) {
  // Moving x towards 1 makes a denormal normal, and keeps the power within the range of pow2().
  const Floats shift = if_less(x, splat(1), splat(-60), splat(60)), scaled = x * pow2(splat(0) - shift);
  const Floats exponent = clamp(exponent_of(scaled * splat(1.41421356F)), -100, 100), power = exponent + shift;
  const Floats r = fma(scaled, pow2(splat(0) - exponent), splat(-1));
  const Floats rest = polynomial(r, -0.499999821F, 0.333339334F, -0.250025839F, 0.199634776F, -0.165517867F,
                                 0.148836806F, -0.144268885F, 0.0897954777F);
  const Floats result = fma(power, splat(ln2_high), fma(power, splat(ln2_low), fma(r * r, rest, r)));
  const Floats infinity = splat(bit_cast<float>(0x7F800000U)), nan = splat(bit_cast<float>(0x7FC00000U));
  return if_less(splat(0), x, if_less(x, infinity, result, x), if_less(x, splat(0), nan, x - infinity));
}

/// Up to here, the products below are exact even with no fused multiply-add.
constexpr float max_angle = 4096;

/// The sine or, with a `phase` of a half, the cosine, of an angle up to max_angle. Whole half turns come off first,
/// with pi in four parts, after Cody and Waite.
TENON_INLINE Floats sine(Floats x, float phase) {
  const Floats turns = floor(fma(x, splat(0.318309886F), splat(0.5F + phase))), n = turns - splat(phase);
  Floats r = fma(n, splat(-3.140625F), x);
  r = fma(n, splat(-9.6702575684e-4F), opaque(r));
  r = fma(n, splat(-6.2771141529e-7F), opaque(r));
  r = fma(n, splat(-1.2154201013e-10F), opaque(r));
  const Floats half = turns * splat(0.5F), sign = fma(half - floor(half), splat(-4), splat(1));
  return sign * r * polynomial(r * r, 1.0F, -0.166666597F, 0.00833306648F, -0.000198096022F, 2.60578054e-06F);
}

/// Beyond 1, it is a right angle less the arctangent of the reciprocal.
TENON_INLINE Floats arctangent(Floats x) {
  const Floats one = splat(1), magnitude = abs(x), t = if_less(one, magnitude, one / magnitude, magnitude);
  const Floats reduced = t * polynomial(t * t, 1.0F, -0.333331525F, 0.199937731F, -0.142110586F, 0.106660217F,
                                        -0.075522542F, 0.0432123654F, -0.016368255F, 0.00292077754F);
  const Floats angle = if_less(one, magnitude, splat(1.57079633F) - reduced, reduced);
  return if_less(x, splat(0), splat(0) - angle, angle);
}

/// A tie goes to the even neighbour.
TENON_INLINE Floats round(Floats x) {
  const Floats magnitude = abs(x), below = floor(magnitude), half = below * splat(0.5F);
  const Floats limit = if_less(floor(half), half, splat(0.49999997F), splat(0.5F));
  const Floats nearest = if_less(limit, magnitude - below, below + splat(1), below);
  return if_less(x, splat(0), nearest * splat(-1), nearest);
}

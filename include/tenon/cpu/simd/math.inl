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

/// e^x = 2^power * (1 + excess)
struct SplitExp {
  Floats power, excess;
};

TENON_INLINE SplitExp split_exp(Floats x) {
  const Floats power = floor(fma(x, splat(1.44269504F), splat(0.5F)));
  // ln 2 comes in two parts. The first has so few bits that its product is exact.
  const Floats r = fma(power, splat(2.12194440e-4F), fma(power, splat(-0.693359375F), x));
  return {power, r * polynomial(r, 1.0F, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720)};
}

/// Overflows and underflows as it should, because the power is applied in two halves.
TENON_INLINE Floats exp(Floats x) {
  const SplitExp e = split_exp(clamp(x, -105, 90));
  const Floats half_power = floor(e.power * splat(0.5F)), first = pow2(half_power);
  // Underflow is slow on many processors, and a masked softmax is full of it. Multiplying by zero is not.
  return fma(e.excess, first, first) * if_less(x, splat(-104), splat(0), pow2(e.power - half_power));
}

/// Cheaper, and stays between e^-80 and e^80, where even an estimated reciprocal is safe.
TENON_INLINE Floats bounded_exp(Floats x) {
  const SplitExp e = split_exp(clamp(x, -80, 80));
  const Floats scale = pow2(e.power);
  return fma(e.excess, scale, scale);
}

/// e^x - 1, accurate near 0, for x up to 80.
TENON_INLINE Floats expm1(Floats x) {
  const SplitExp e = split_exp(clamp(x, -80, 80));
  const Floats scale = pow2(e.power);
  return fma(e.excess, scale, scale - splat(1));
}

/// factor * sigmoid(x)
TENON_INLINE Floats times_sigmoid(Floats factor, Floats x) {
  // Networks spend real time here. Base 2 needs fewer steps, and loses digits only where the result is tiny.
  const Floats exponent = clamp(x * splat(-1.44269504F), -115, 115), power = floor(exponent);
  const Floats fraction =
      polynomial(exponent - power, 1.0F, 0.693151312F, 0.24016445F, 0.055799915F, 0.00901702776F, 0.00186713127F);
  return if_less(x, splat(-79), splat(0), factor / fma(fraction, pow2(power), splat(1)));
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
  const Floats e = bounded_exp(at_most(x, splat(20))), n = e * (e + splat(2));
  return if_less(x, splat(-80), splat(0), x * (n / (n + splat(2))));
}

/// erfc(|x|). The polynomial is a minimax fit of the relative error, so that small tails keep their digits.
TENON_INLINE Floats erfc_of_magnitude(Floats x) {
  const Floats z = at_most(abs(x), splat(12)), t = splat(1) / fma(z, splat(0.4F), splat(1));
  return t * exp(splat(0) - z * z) *
         polynomial(t, 0.225634209F, 0.22644349F, 0.201884826F, 0.193404301F, 0.0797296432F, 0.0880045496F,
                    0.0839508165F, -0.140300883F, 0.0412491082F);
}

TENON_INLINE Floats erf(Floats x) {
  const Floats tail = erfc_of_magnitude(x);
  const Floats series =
      x * splat(1.12837917F) * polynomial(x * x, 1.0F, -1.0F / 3, 1.0F / 10, -1.0F / 42, 1.0F / 216, -1.0F / 1320);
  return if_less(abs(x), splat(0.5F), series, if_less(x, splat(0), tail - splat(1), splat(1) - tail));
}

TENON_INLINE Floats gelu(Floats x) {
  const Floats tail = splat(0.5F) * erfc_of_magnitude(x * splat(0.707106781F));
  return x * if_less(x, splat(0), tail, splat(1) - tail);
}

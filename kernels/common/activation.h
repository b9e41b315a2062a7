// Functions of one element.
#include "common/math.h"

// The position in `enum Unary`. Identity is a clamp with open ends, so that both share one compiled kernel.
CONSTANT(1, ACTIVATION)

STRUCT(ActivationSettings) {
  float low, high, alpha, beta;
};

FUNCTION float of_number(float x, ActivationSettings f) {
  if (ACTIVATION == 1) return min(max(x, f.low), f.high);
  if (ACTIVATION == 2) return x < 0.0f ? f.alpha * x : x;
  if (ACTIVATION == 3) return x < 0.0f ? f.alpha * exp_minus_one(x) : x;
  if (ACTIVATION == 4) return times_sigmoid(1.0f, x);
  if (ACTIVATION == 5) return clamp(f.alpha * x + f.beta, 0.0f, 1.0f);
  if (ACTIVATION == 6) return times_sigmoid(x, x);
  if (ACTIVATION == 7) return x * clamp(x * (1.0f / 6.0f) + 0.5f, 0.0f, 1.0f);
  if (ACTIVATION == 8) {  // tanh
    const float e = exp_minus_one(x + x);
    return e / (e + 2.0f);
  }
  if (ACTIVATION == 9) {  // GELU
    const float tail = 0.5f * erfc_of_magnitude(x * 0.707106781f);
    return x * (x < 0.0f ? tail : 1.0f - tail);
  }
  if (ACTIVATION == 10) return times_sigmoid(x, x * (1.59576912f + 0.0713548163f * x * x));
  if (ACTIVATION == 11) {  // Mish
    const float e = exponential(min(x, 20.0f)), n = e * (e + 2.0f);
    return x * (n / (n + 2.0f));
  }
  if (ACTIVATION == 12) {  // softplus
    const float e = exponential(-fabs(x));
    return max(x, 0.0f) + log_of_ratio(e / (e + 2.0f));
  }
  if (ACTIVATION == 13) return error_function(x);
  if (ACTIVATION == 14) return exponential(x);
  if (ACTIVATION == 15) return logarithm(x);
  if (ACTIVATION == 16) return x < 0.0f ? not_a_number() : sqrt(x);
  if (ACTIVATION == 17) return 1.0f / x;
  if (ACTIVATION == 18) return fabs(x);
  if (ACTIVATION == 19) return -x;
  if (ACTIVATION <= 21) return ACTIVATION == 20 ? floor(x) : ceil(x);
  if (ACTIVATION == 24) {  // low and high are the pivot and the nudge of a TieBreak
    const float steps = x / f.alpha;
    return clamp(ROUND_TO_EVEN(steps + (steps < f.low ? -f.high : f.high)), -f.beta, 255.0f - f.beta) * f.alpha;
  }
  return sine(x, ACTIVATION == 23);
}

FUNCTION float activate(float x, ActivationSettings f) {
  const float y = of_number(x, f);
  return is_nan(x) ? x : y;
}

FUNCTION float4 activate4(float4 x, ActivationSettings f) {
  return FLOAT4(activate(x.x, f), activate(x.y, f), activate(x.z, f), activate(x.w, f));
}

// Functions of one element.
#include "common/math.h"

// A bit for each function that the kernel may meet, by its position in `enum Unary`. The others are not compiled.
// Identity is a clamp with open ends, so that both share one compiled kernel.
CONSTANT(1, FUNCTIONS)

STRUCT(ActivationSettings) {
  float low, high, alpha, beta;
};

#define IS_FUNCTION(position) ((FUNCTIONS >> position & chosen >> position & 1) != 0)

// `chosen` has the bit of one of them.
FUNCTION float of_number(int chosen, float x, ActivationSettings f) {
  if (IS_FUNCTION(2)) return x < 0.0f ? f.alpha * x : x;
  if (IS_FUNCTION(3)) return x < 0.0f ? f.alpha * exp_minus_one(x) : x;
  if (IS_FUNCTION(4)) return times_sigmoid(1.0f, x);
  if (IS_FUNCTION(5)) return clamp(f.alpha * x + f.beta, 0.0f, 1.0f);
  if (IS_FUNCTION(6)) return times_sigmoid(x, x);
  if (IS_FUNCTION(7)) return x * clamp(x * (1.0f / 6.0f) + 0.5f, 0.0f, 1.0f);
  if (IS_FUNCTION(8)) {  // tanh
    const float e = exp_minus_one(x + x);
    return e / (e + 2.0f);
  }
  if (IS_FUNCTION(9)) {  // GELU
    const float tail = 0.5f * erfc_of_magnitude(x * 0.707106781f);
    return x * (x < 0.0f ? tail : 1.0f - tail);
  }
  if (IS_FUNCTION(10)) return times_sigmoid(x, x * (1.59576912f + 0.0713548163f * x * x));
  if (IS_FUNCTION(11)) {  // Mish
    const float e = exponential(min(x, 20.0f)), n = e * (e + 2.0f);
    return x * (n / (n + 2.0f));
  }
  if (IS_FUNCTION(12)) {  // softplus
    const float e = exponential(-fabs(x));
    return max(x, 0.0f) + log_of_ratio(e / (e + 2.0f));
  }
  if (IS_FUNCTION(13)) return error_function(x);
  if (IS_FUNCTION(14)) return exponential(x);
  if (IS_FUNCTION(15)) return logarithm(x);
  if (IS_FUNCTION(16)) return x < 0.0f ? not_a_number() : sqrt(x);
  if (IS_FUNCTION(17)) return 1.0f / x;
  if (IS_FUNCTION(18)) return fabs(x);
  if (IS_FUNCTION(19)) return -x;
  if (IS_FUNCTION(20)) return floor(x);
  if (IS_FUNCTION(21)) return ceil(x);
  if (IS_FUNCTION(22) || IS_FUNCTION(23)) return sine(x, IS_FUNCTION(23));
  if (IS_FUNCTION(24)) return arctangent(x);
  if (IS_FUNCTION(25)) return ROUND_TO_EVEN(x);
  return min(max(x, f.low), f.high);
}

// For a kernel with one function.
FUNCTION float activate(float x, ActivationSettings f) {
  const float y = of_number(FUNCTIONS, x, f);
  return is_nan(x) ? x : y;
}

FUNCTION float4 activate4(float4 x, ActivationSettings f) {
  return FLOAT4(activate(x.x, f), activate(x.y, f), activate(x.z, f), activate(x.w, f));
}

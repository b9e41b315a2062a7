// Transcendental functions. They are our own because Vulkan promises only a few digits of its own.
// The series and fits are those of cpu/kernels/math.inl.

FUNCTION float power_of_two(float n) { return FROM_BITS((TO_INT(n) + 127) << 23); }
FUNCTION float nearest_power(float x) { return floor(x * 1.44269504f + 0.5f); }

// e^x / 2^power - 1
FUNCTION float exp_excess(float x, float power) {
  EXACT float r = (x - power * 0.693359375f) + power * 2.12194440e-4f;
  return r * (1.0f + r * (0.5f + r * (1.0f / 6.0f + r * (1.0f / 24.0f + r * (1.0f / 120.0f + r * (1.0f / 720.0f))))));
}

FUNCTION float exponential(float given) {
  const float x = clamp(given, -105.0f, 90.0f), power = nearest_power(x), first = floor(power * 0.5f);
  EXACT float result = (exp_excess(x, power) + 1.0f) * power_of_two(first) * power_of_two(power - first);
  return result;
}

// For x up to 80.
FUNCTION float exp_minus_one(float given) {
  const float x = clamp(given, -80.0f, 80.0f), power = nearest_power(x), scale = power_of_two(power);
  EXACT float result = exp_excess(x, power) * scale + (scale - 1.0f);
  return result;
}

// log((1 + s) / (1 - s)), for s up to a third.
FUNCTION float log_of_ratio(float s) {
  const float z = s * s;
  return 2.0f * s * (1.0f + z * (1.0f / 3.0f + z * (0.2f + z * (1.0f / 7.0f + z * (1.0f / 9.0f + z * (1.0f / 11.0f + z / 13.0f))))));
}

FUNCTION float logarithm(float x) {
  if (x <= 0.0f) return x < 0.0f ? not_a_number() : -infinity();
  if (BITS_OF(x) >= 0x7F800000) return x;
  const int power = (BITS_OF(x) - 0x3F3504F3) >> 23;  // leaves a factor between sqrt(1/2) and sqrt(2)
  const float factor = FROM_BITS(BITS_OF(x) - power * 0x800000);
  return TO_FLOAT(power) * 0.693147181f + log_of_ratio((factor - 1.0f) / (factor + 1.0f));
}

FUNCTION float power_of(float base, float exponent) {
  if (exponent == 0.0f || base == 1.0f) return 1.0f;
  if (is_nan(base) || is_nan(exponent) || (base < 0.0f && floor(exponent) != exponent)) return not_a_number();
  const float magnitude = exponential(exponent * logarithm(fabs(base)));
  return base < 0.0f && floor(exponent * 0.5f) * 2.0f != exponent ? -magnitude : magnitude;
}

FUNCTION float times_sigmoid(float factor, float x) { return x < -80.0f ? 0.0f : factor / (1.0f + exponential(-x)); }

FUNCTION float erfc_of_magnitude(float x) {
  const float z = min(fabs(x), 12.0f), t = 1.0f / (z * 0.4f + 1.0f);
  const float high = 0.0797296432f + t * (0.0880045496f + t * (0.0839508165f + t * (-0.140300883f + t * 0.0412491082f)));
  return t * exponential(-z * z) * (0.225634209f + t * (0.22644349f + t * (0.201884826f + t * (0.193404301f + t * high))));
}

FUNCTION float error_function(float x) {
  const float z = x * x, rest = 1.0f - erfc_of_magnitude(x);
  const float series = 1.0f - z * (1.0f / 3.0f - z * (0.1f - z * (1.0f / 42.0f - z * (1.0f / 216.0f - z / 1320.0f))));
  return fabs(x) < 0.5f ? x * 1.12837917f * series : x < 0.0f ? -rest : rest;
}

// The angle less its nearest whole half-turns, which each flip the sign. Pi is split so that its first part is exact.
FUNCTION float sine(float x, bool as_cosine) {
  const float whole = floor(x * 0.318309886f + (as_cosine ? 1.0f : 0.5f)), turns = as_cosine ? whole - 0.5f : whole;
  EXACT float r = ((x - turns * 3.140625f) - turns * 9.67502594e-4f) - turns * 1.50995799e-7f;
  const float z = r * r, tail = 1.0f / 362880.0f - z * (1.0f / 39916800.0f);
  return (whole == 2.0f * floor(whole * 0.5f) ? r : -r) * (1.0f - z * (1.0f / 6.0f - z * (1.0f / 120.0f - z * (1.0f / 5040.0f - z * tail))));
}

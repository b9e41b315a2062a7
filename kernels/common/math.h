// Transcendental functions. They are our own because Vulkan promises only a few digits of its own.
// The series and fits are those of cpu/simd/math.inl.
//
// Compilers may regroup sums and products. Where the order matters, a min() or max() that changes no value stands between
// the steps. GLSL's `precise` would say so more plainly, but on Apple's GPUs it makes a call of each operation.

// Many GPUs flush denormals in all their arithmetic. Numbers that may meet one are therefore scaled up by 2^149 in
// integers, which makes the least denormal 1.
FUNCTION bool is_tiny(float x) { return (BITS_OF(x) & 0x7FFFFFFF) < 0x0D000000; }  // below 2^-101, where a denormal counts
FUNCTION float in_least_units(float x) {
  const int magnitude = BITS_OF(x) & 0x7FFFFFFF;
  const float units = magnitude < 0x800000 ? TO_FLOAT(magnitude) : FROM_BITS(magnitude + (149 << 23));
  return BITS_OF(x) < 0 ? -units : units;
}
// For a whole number of them.
FUNCTION float from_least_units(float units) {
  const int bits = BITS_OF(units), magnitude = bits & 0x7FFFFFFF;
  return FROM_BITS(bits - magnitude + (fabs(units) < 8388608.0f ? TO_INT(fabs(units)) : magnitude - (149 << 23)));
}

FUNCTION float power_of_two(float n) { return FROM_BITS((TO_INT(n) + 127) << 23); }
FUNCTION float nearest_power(float x) { return floor(x * 1.44269504f + 0.5f); }

// e^x / 2^power - 1
FUNCTION float exp_excess(float x, float power) {
  const float r = min(x - power * 0.693359375f, 1.0f) + power * 2.12194440e-4f;
  return r * (1.0f + r * (0.5f + r * (1.0f / 6.0f + r * (1.0f / 24.0f + r * (1.0f / 120.0f + r * (1.0f / 720.0f))))));
}

FUNCTION float exponential(float given) {
  const float x = clamp(given, -105.0f, 90.0f), power = nearest_power(x), first = floor(power * 0.5f);
  return max((exp_excess(x, power) + 1.0f) * power_of_two(first), 0.0f) * power_of_two(power - first);
}

// For x up to 80.
FUNCTION float exp_minus_one(float given) {
  const float x = clamp(given, -80.0f, 80.0f), power = nearest_power(x), scale = power_of_two(power);
  return exp_excess(x, power) * scale + max(scale - 1.0f, -1.0f);
}

// log((1 + s) / (1 - s)), for s up to a third.
FUNCTION float log_of_ratio(float s) {
  const float z = s * s;
  return 2.0f * s * (1.0f + z * (1.0f / 3.0f + z * (0.2f + z * (1.0f / 7.0f + z * (1.0f / 9.0f + z * (1.0f / 11.0f + z / 13.0f))))));
}

FUNCTION float logarithm(float x) {
  if (BITS_OF(x) <= 0) return (BITS_OF(x) & 0x7FFFFFFF) != 0 ? not_a_number() : -infinity();
  if (BITS_OF(x) >= 0x7F800000) return x;
  const int bits = BITS_OF(is_tiny(x) ? in_least_units(x) : x);
  const int power = (bits - 0x3F3504F3) >> 23;  // leaves a factor between sqrt(1/2) and sqrt(2)
  const float factor = FROM_BITS(bits - power * 0x800000);
  return TO_FLOAT(is_tiny(x) ? power - 149 : power) * 0.693147181f + log_of_ratio((factor - 1.0f) / (factor + 1.0f));
}

FUNCTION float power_of(float base, float exponent) {
  if (exponent == 0.0f || base == 1.0f) return 1.0f;
  if (is_nan(base) || is_nan(exponent) || (base < 0.0f && floor(exponent) != exponent)) return not_a_number();
  const float magnitude = exponential(exponent * logarithm(fabs(base)));
  return base < 0.0f && floor(exponent * 0.5f) * 2.0f != exponent ? -magnitude : magnitude;
}

// C's fmod, which is exact: long division of the significands, a bit at a time.
FUNCTION float truncated_remainder(float a, float b) {
  const int x = BITS_OF(a) & 0x7FFFFFFF, y = BITS_OF(b) & 0x7FFFFFFF;
  if (x >= 0x7F800000 || y > 0x7F800000 || y == 0) return not_a_number();
  if (x < y) return a;
  const int x_power = max(x >> 23, 1), y_power = max(y >> 23, 1), divisor = y - ((y_power - 1) << 23);
  int rest = (x - ((x_power - 1) << 23)) % divisor;
  for (int power = x_power; power > y_power; --power) rest = 2 * rest >= divisor ? 2 * rest - divisor : 2 * rest;
  const int bits = BITS_OF(TO_FLOAT(rest)) + (y_power - 150) * 0x800000;
  return FROM_BITS(BITS_OF(a) - x + (rest == 0 ? 0 : bits >= 0x800000 ? bits : rest << (y_power - 1)));
}

FUNCTION float floored_remainder(float a, float b) {
  const float rest = truncated_remainder(a, b);
  return rest != 0.0f && (rest < 0.0f) != (b < 0.0f) ? rest + b : rest;
}

// This follows most layers of some networks, so it takes the GPU's own exponential: one instruction in place of twenty.
// Its error grows with |x|, which is where the sigmoid no longer depends on it.
FUNCTION float times_sigmoid(float factor, float x) { return x < -80.0f ? 0.0f : factor / (1.0f + exp2(x * -1.44269504f)); }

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

// The bits of 1/pi, 24 at a time. Those before the point are zeros.
FUNCTION int word_of_inverse_pi(int i) {
  return i == 0 ? 0x517CC1 : i == 1 ? 0xB72722 : i == 2 ? 0x0A94FE : i == 3 ? 0x13ABE8 : i == 4 ? 0xFA9A6E : i == 5 ? 0xE06DB1 : i == 6 ? 0x4ACC9E : 0;
}

// Twelve of them, from the one of value 2^-(position + 1) on.
FUNCTION int bits_of_inverse_pi(int position) {
  const int i = (position + 24) / 24 - 1, end = position - 24 * i + 12;
  if (end <= 24) return word_of_inverse_pi(i) >> (24 - end) & 0xFFF;
  return ((word_of_inverse_pi(i) & 0xFFF) << (end - 24) | word_of_inverse_pi(i + 1) >> (48 - end)) & 0xFFF;
}

// Payne and Hanek's reduction: |x| / pi, modulo 2, as a fixed-point number with 23 bits after the point, and the rest
// of it in `y`. Of 1/pi it needs only the 60 bits that neither vanish in the modulus nor fall below that precision.
FUNCTION float4 far_half_turns(float x) {
  const int bits = BITS_OF(x), exponent = (bits >> 23 & 255) - 150;
  const int high = (bits >> 12 & 0x7FF) | 0x800, low = bits & 0xFFF;  // |x| is (high * 4096 + low) * 2^exponent
  int digits[5], carry = 0, below = 0;
  FOR(i, 5) {  // long multiplication in base 4096, from the last digit
    const int digit = bits_of_inverse_pi(exponent - 1 + 12 * (4 - i));
    carry += low * digit + high * below;
    digits[4 - i] = carry & 0xFFF;
    carry >>= 12;
    below = digit;
  }
  return FLOAT4(TO_FLOAT(digits[0] * 4096 + digits[1]) * (1.0f / 8388608.0f), TO_FLOAT(digits[2] * 4096 + digits[3]) * (1.0f / 8388608.0f / 16777216.0f), 0.0f, 0.0f);
}

// The angle less its nearest whole half-turns, which each flip the sign. Near zero, pi is split into parts whose products
// with those are exact.
FUNCTION float sine(float x, bool as_cosine) {
  if ((BITS_OF(x) & 0x7FFFFFFF) >= 0x7F800000) return not_a_number();
  const bool is_far = fabs(x) > 8192.0f;
  const float4 far_turns = is_far ? far_half_turns(x) * (x < 0.0f ? -1.0f : 1.0f) : SPLAT(0.0f);
  const float whole = floor((is_far ? far_turns.x : x * 0.318309886f) + (as_cosine ? 1.0f : 0.5f)), turns = as_cosine ? whole - 0.5f : whole;
  const float near = min(min(x - turns * 3.140625f, 16.0f) - turns * 9.67502594e-4f, 2.0f) - turns * 1.50995799e-7f;
  const float r = is_far ? (min(far_turns.x - turns, 1.0f) + far_turns.y) * 3.14159265f : near;
  const float z = r * r, tail = 1.0f / 362880.0f - z * (1.0f / 39916800.0f);
  return (whole == 2.0f * floor(whole * 0.5f) ? r : -r) * (1.0f - z * (1.0f / 6.0f - z * (1.0f / 120.0f - z * (1.0f / 5040.0f - z * tail))));
}

// Taylor's series, around the nearest of 0, 1 and infinity.
FUNCTION float arctangent(float x) {
  const float a = min(fabs(x), 1e30f), eighths = a > 2.41421356f ? 2.0f : a > 0.414213562f ? 1.0f : 0.0f;
  const float t = eighths == 2.0f ? -1.0f / a : eighths == 1.0f ? (a - 1.0f) / (a + 1.0f) : a, z = t * t;
  const float tail = 1.0f / 9.0f - z * (1.0f / 11.0f - z * (1.0f / 13.0f - z * (1.0f / 15.0f)));
  const float angle = eighths * 0.785398163f + t * (1.0f - z * (1.0f / 3.0f - z * (0.2f - z * (1.0f / 7.0f - z * tail))));
  return BITS_OF(x) < 0 ? -angle : angle;
}

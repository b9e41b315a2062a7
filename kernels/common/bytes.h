// Quantised values. Inside a kernel all have a sign: the host takes 128 from the zero point of a uint8 tensor, whose
// `flip` then turns the top bit of each byte on its way in or out. That of an int8 tensor is 0.

#define LOAD_BYTE(buffer, at, flip) ((LOAD_INT(buffer, (at) >> 2) ^ (flip)) << (24 - ((at) & 3) * 8) >> 24)
#define LOAD_BYTE4(buffer, at, flip) bytes_of(LOAD_INT(buffer, (at) >> 2) ^ (flip))
#define STORE_BYTE4(at, values, flip) STORE_INT((at) >> 2, word_of(values) ^ (flip))

FUNCTION int4 bytes_of(int word) { return INT4(word << 24, word << 16, word << 8, word) >> 24; }
FUNCTION int word_of(int4 values) { return (values.x & 255) | (values.y & 255) << 8 | (values.z & 255) << 16 | values.w << 24; }

// The rule of QuantizedRange. It takes only a conversion and a multiplication, which every GPU rounds as the CPU does.
STRUCT(QuantizedSteps) {
  float low, high;     // in steps from the zero point
  float pivot, nudge;  // of the TieBreak
  int zero_point, flip, unused_a, unused_b;
};

FUNCTION int nearest_value(float steps, QuantizedSteps range) {
  const float inside = clamp(steps, range.low, range.high);
  return TO_INT(ROUND_TO_EVEN(inside + (inside < range.pivot ? -range.nudge : range.nudge))) + range.zero_point;
}

FUNCTION int4 requantized(int4 sums, float4 multipliers, QuantizedSteps range) {
  const float4 steps = TO_FLOAT4(sums) * multipliers;
  return INT4(nearest_value(steps.x, range), nearest_value(steps.y, range), nearest_value(steps.z, range), nearest_value(steps.w, range));
}

// As QuantizedBinaryOp.
STRUCT(QuantizedArithmetic) {
  QuantizedSteps range;
  int a_zero, b_zero, a_weight, b_weight;
  int a_flip, b_flip, multiplies;
  float multiplier;
};

FUNCTION int4 combined_bytes(int4 a, int4 b, QuantizedArithmetic op) {
  const int4 first = (a - op.a_zero) * op.a_weight, second = (b - op.b_zero) * op.b_weight;
  return requantized(op.multiplies != 0 ? first * second : first + second, SPLAT(op.multiplier), op.range);
}

// What becomes of the sums of a convolution, as in QuantizedConvOp.
STRUCT(QuantizedEnding) {
  QuantizedSteps range;
  QuantizedArithmetic addition;
  int result, unused_a, unused_b, unused_c;  // 0 for quantised values, 1 for the sums themselves, and 2 for floats
};

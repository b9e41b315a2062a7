// Integers of any width, as two words. Few mobile GPUs have 64-bit arithmetic.
//
// The `type` of a tensor is the bytes of an element, negated if it has a sign. That of reals is 0.

STRUCT(Long) {
  uint low, high;
};

FUNCTION Long long_of(uint low, uint high) {
  Long x;
  x.low = low;
  x.high = high;
  return x;
}
FUNCTION Long from_int(int x) { return long_of(TO_UINT(x), TO_UINT(x >> 31)); }

FUNCTION bool is_negative(Long x) { return TO_INT(x.high) < 0; }
FUNCTION bool is_zero(Long x) { return (x.low | x.high) == 0u; }
FUNCTION bool are_equal(Long a, Long b) { return a.low == b.low && a.high == b.high; }
FUNCTION bool is_less(Long a, Long b) { return a.high != b.high ? TO_INT(a.high) < TO_INT(b.high) : a.low < b.low; }
FUNCTION Long either(bool condition, Long yes, Long no) { return long_of(condition ? yes.low : no.low, condition ? yes.high : no.high); }
FUNCTION Long lesser(Long a, Long b) { return either(is_less(b, a), b, a); }
FUNCTION Long greater(Long a, Long b) { return either(is_less(a, b), b, a); }

// These wrap.
FUNCTION Long plus(Long a, Long b) { return long_of(a.low + b.low, a.high + b.high + (a.low + b.low < a.low ? 1u : 0u)); }
FUNCTION Long negated(Long x) { return plus(long_of(~x.low, ~x.high), from_int(1)); }
FUNCTION Long magnitude_of(Long x) { return either(is_negative(x), negated(x), x); }
FUNCTION Long times(Long a, Long b) { return long_of(a.low * b.low, HIGH_WORD(a.low, b.low) + a.low * b.high + a.high * b.low); }

// Cut towards zero, and 0 where the divisor is.
FUNCTION Long quotient(Long a, Long b) {
  if (is_zero(b)) return b;
  const Long divisor = magnitude_of(b);
  Long digits = magnitude_of(a), rest = from_int(0);
  if ((digits.high | divisor.high) == 0u) {
    digits.low /= divisor.low;
  } else {
    for (int bit = 0; bit < 64; ++bit) {  // the dividend leaves `digits` at the top as the quotient enters below
      rest = plus(plus(rest, rest), long_of(digits.high >> 31, 0u));
      const bool fits = rest.high != divisor.high ? rest.high > divisor.high : rest.low >= divisor.low;
      if (fits) rest = plus(rest, negated(divisor));
      digits = plus(plus(digits, digits), from_int(fits ? 1 : 0));
    }
  }
  return either(is_negative(a) != is_negative(b), negated(digits), digits);
}

FUNCTION float to_real(Long x) {
  Long rest = magnitude_of(x);
  float unit = is_negative(x) ? -1.0f : 1.0f;
  for (; rest.high != 0u; unit *= 2.0f)  // the last bit remembers those that leave, so that there is only one rounding
    rest = long_of(rest.low >> 1 | rest.high << 31 | (rest.low & 1u), rest.high >> 1);
  return TO_FLOAT(rest.low) * unit;
}

// It saturates, and NaN becomes 0.
FUNCTION Long from_real(float x, int type, bool rounds) {
  if (is_nan(x) || (x < 0.0f && type > 0)) return from_int(0);
  const int bits = type < 0 ? -8 * type - 1 : 8 * type;
  const Long limit = bits < 32 ? long_of(1u << bits, 0u) : long_of(0u, 0x80000000u);
  const float below = floor(fabs(x)), whole = rounds && fabs(x) - below >= 0.5f ? below + 1.0f : below;
  if (whole >= FROM_BITS((127 + bits) << 23)) return either(x < 0.0f, negated(limit), plus(limit, from_int(-1)));
  const float high = floor(whole * (1.0f / 4294967296.0f));
  const Long magnitude = long_of(TO_UINT(whole - high * 4294967296.0f), TO_UINT(high));
  return either(x < 0.0f, negated(magnitude), magnitude);
}

FUNCTION Long integer_in(int word, int next_word, int at, int type) {
  if (type == -8) return long_of(TO_UINT(word), TO_UINT(next_word));
  const int bytes = max(type, -type), spare = 32 - 8 * bytes;
  const uint at_top = TO_UINT(word) << (spare - (at * bytes & 3) * 8);
  return from_int(type < 0 ? TO_INT(at_top) >> spare : TO_INT(at_top >> spare));
}
#define LOAD_INTEGER(buffer, at, type) \
  integer_in(LOAD_INT(buffer, (at) * max(type, -type) >> 2), type == -8 ? LOAD_INT(buffer, (at) * 2 + 1) : 0, at, type)

#define STORE_INTEGER(at, x, type)              \
  if (type == -8) {                             \
    STORE_INT((at) * 2, TO_INT((x).low));       \
    STORE_INT((at) * 2 + 1, TO_INT((x).high));  \
  } else if (type == -4) {                      \
    STORE_INT(at, TO_INT((x).low));             \
  } else if (type == -2 || type == 2) {         \
    STORE_SHORT(at, (x).low);                   \
  } else {                                      \
    STORE_BYTE(at, (x).low);                    \
  }

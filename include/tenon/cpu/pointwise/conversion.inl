// Conversions, each in one pass that compilers vectorise. They give what convert_elements() does.
//
// They choose by masks of bits, since a comparison of floats could trap, which keeps a compiler from vectorising it.

TENON_INLINE std::int32_t mask_if(bool holds) { return holds ? -1 : 0; }
TENON_INLINE std::int32_t chosen_by(std::int32_t mask, std::int32_t yes, std::int32_t no) {
  return (yes & mask) | (no & ~mask);
}

/// Truncates and saturates like narrow().
TENON_INLINE std::int32_t saturated_int32(float x) {
  constexpr std::int32_t two_to_the_31 = 0x4F000000, infinity = 0x7F800000;
  const auto bits = bit_cast<std::int32_t>(x), magnitude = bits & INT32_MAX;
  const std::int32_t fits = mask_if(magnitude < two_to_the_31), is_number = mask_if(magnitude <= infinity);
  const std::int32_t end = bits < 0 ? INT32_MIN : INT32_MAX;
  return static_cast<std::int32_t>(bit_cast<float>(bits & fits)) | (end & ~fits & is_number);
}

TENON_INLINE std::int32_t saturated_int32(double x) {
  constexpr std::int64_t two_to_the_31 = 0x41E0000000000000, infinity = 0x7FF0000000000000;
  const auto bits = bit_cast<std::int64_t>(x), magnitude = bits & INT64_MAX;
  const std::int64_t fits = magnitude < two_to_the_31 ? -1 : 0, is_number = magnitude <= infinity ? -1 : 0;
  const std::int64_t end = bits < 0 ? INT32_MIN : INT32_MAX;
  return static_cast<std::int32_t>(bit_cast<double>(bits & fits)) | static_cast<std::int32_t>(end & ~fits & is_number);
}

/// What moves an exponent from a half's bias to a float's.
constexpr std::int32_t half_bias_gap = (127 - 15) << 23;

/// A denormal half counts units of 2^-24.
TENON_INLINE float float_from(half x) {
  const std::int32_t magnitude = x.bits() & 0x7FFF, sign = mask_if(x.bits() != magnitude) & INT32_MIN;
  const std::int32_t normal = (magnitude << 13) + half_bias_gap + (mask_if(magnitude >= 0x7C00) & half_bias_gap);
  const auto denormal = bit_cast<std::int32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return bit_cast<float>(sign | chosen_by(mask_if(magnitude < 0x400), denormal, normal));
}

/// Next to a half, floats are 2^-24 apart. So adding that rounds a denormal, and leaves it in the low bits.
TENON_INLINE std::uint16_t half_bits_from(float x) {
  constexpr std::int32_t least_normal = 0x38800000, too_large = 0x47800000, infinity = 0x7F800000, a_half = 0x3F000000;
  const auto bits = bit_cast<std::int32_t>(x), magnitude = bits & INT32_MAX, capped = std::min(magnitude, too_large);
  const std::int32_t normal = (capped - half_bias_gap + 0xFFF + (capped >> 13 & 1)) >> 13;
  const std::int32_t denormal = bit_cast<std::int32_t>(bit_cast<float>(capped) + 0.5F) - a_half;
  const std::int32_t number = chosen_by(mask_if(capped < least_normal), denormal, normal);
  return static_cast<std::uint16_t>((bits >> 16 & 0x8000) | number | (mask_if(magnitude > infinity) & 0x200));
}

template <class To, Fraction Rest, class From>
TENON_INLINE To converted(From x) {
  if constexpr (std::is_same_v<From, half>) {
    return float_from(x);
  } else if constexpr (std::is_same_v<To, half>) {
    return half::from_bits(half_bits_from(x));
  } else if constexpr (std::is_integral_v<From> || !std::is_integral_v<To>) {
    return static_cast<To>(x);
  } else if constexpr (Rest == Fraction::round) {
    return converted<To, Fraction::truncate>(x + std::copysign(0.49999997F, x));  // a whole half would round that up
  } else if constexpr (sizeof(To) == 8) {
    return is_finite(x) && std::abs(x) < 0x1p63F ? static_cast<To>(x) : narrow<To>(x);
  } else {
    constexpr std::int32_t high = std::numeric_limits<To>::max(), low = std::is_signed_v<To> ? -high - 1 : 0;
    return static_cast<To>(std::min(std::max(saturated_int32(x), low), high));
  }
}

template <class To, class From, Fraction Rest = Fraction::truncate>
void convert_run(const void* source, Index source_step, void* target, Index target_step, Index count) {
  const auto* const from = static_cast<const From*>(source);
  auto* const to = static_cast<To*>(target);
  Index at = 0;
  for (; source_step == 1 && target_step == 1 && at + plain_run <= count; at += plain_run) {
    TENON_INDEPENDENT_TURNS
    for (Index i = 0; i < plain_run; ++i) to[at + i] = converted<To, Rest>(from[at + i]);
  }
  for (; at < count; ++at) to[at * target_step] = converted<To, Rest>(from[at * source_step]);
}

/// From `Common` to each of the `Others`, and back.
template <Fraction Rest, class Common, class... Others>
ConvertRun conversion_among(DataType from, DataType to) {
  ConvertRun found = nullptr;
  const auto is = [&](DataType source, DataType target) { return from == source && to == target; };
  ((found = is(data_type_of<Common>(), data_type_of<Others>()) ? convert_run<Others, Common, Rest> : found), ...);
  ((found = is(data_type_of<Others>(), data_type_of<Common>()) ? convert_run<Common, Others> : found), ...);
  return found;
}

/// Between float and the narrower types, which borrow its kernels. It rounds. Null for any others.
TENON_LAZY ConvertRun staging_conversion(DataType from, DataType to) {
  if (const ConvertRun found = conversion_among<Fraction::truncate, float, half>(from, to)) return found;
  return conversion_among<Fraction::round, float, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t>(from, to);
}

/// Those that networks spend time on. Null for the rest.
TENON_LAZY ConvertRun direct_conversion(DataType from, DataType to, Fraction fraction) {
  constexpr Fraction cut = Fraction::truncate;
  if (fraction == Fraction::round && is_floating(from) && !is_floating(to)) return staging_conversion(from, to);
  if (const ConvertRun found = conversion_among<cut, std::int64_t, std::int32_t>(from, to)) return found;
  return conversion_among<cut, float, double, half, std::int8_t, std::uint8_t, std::int32_t, std::int64_t>(from, to);
}

/// With these too, any pair takes at most two steps: see CastOp.
TENON_LAZY ConvertRun any_direct_conversion(DataType from, DataType to) {
  constexpr Fraction cut = Fraction::truncate;
  using std::int16_t, std::int32_t, std::int64_t, std::int8_t, std::uint16_t, std::uint8_t;
  for (const ConvertRun found :
       {direct_conversion(from, to, cut), conversion_among<cut, float, int16_t, uint16_t>(from, to),
        conversion_among<cut, int32_t, int8_t, uint8_t, int16_t, uint16_t>(from, to),
        conversion_among<cut, double, int8_t, uint8_t, int16_t, uint16_t, int32_t, int64_t>(from, to)})
    if (found) return found;
  return nullptr;
}

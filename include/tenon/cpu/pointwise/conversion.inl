// The conversions that networks spend time on, each in one pass. They give what convert_elements() does.

/// Truncates and saturates like narrow(). It tests the bits, since a comparison of floats could trap, which keeps a
/// compiler from vectorising it.
TENON_INLINE std::int32_t saturated_int32(float x) {
  constexpr std::int32_t two_to_the_31 = 0x4F000000, infinity = 0x7F800000;
  const auto bits = bit_cast<std::int32_t>(x), magnitude = bits & INT32_MAX;
  const std::int32_t fits = magnitude < two_to_the_31 ? -1 : 0, is_number = magnitude <= infinity ? -1 : 0;
  const std::int32_t end = bits < 0 ? INT32_MIN : INT32_MAX;
  return static_cast<std::int32_t>(bit_cast<float>(bits & fits)) | (end & ~fits & is_number);
}

template <class To, class From>
TENON_INLINE To converted(From x) {
  if constexpr (!std::is_same_v<From, float> || !std::is_integral_v<To>) {
    return static_cast<To>(x);
  } else if constexpr (sizeof(To) == 8) {
    constexpr std::uint32_t two_to_the_63 = 0x5F000000;
    return (bit_cast<std::uint32_t>(x) << 1) < (two_to_the_63 << 1) ? static_cast<To>(x) : narrow<To>(x);
  } else {
    const std::int32_t whole = saturated_int32(x), low = sizeof(To) == 4 ? INT32_MIN : std::is_signed_v<To> ? -128 : 0;
    const std::int32_t high = std::numeric_limits<To>::max(), raised = whole < low ? low : whole;
    return static_cast<To>(raised > high ? high : raised);
  }
}

template <class To, class From>
void convert_run(const void* source, Index source_step, void* target, Index target_step, Index count) {
  const auto* const from = static_cast<const From*>(source);
  auto* const to = static_cast<To*>(target);
  Index at = 0;
  for (; source_step == 1 && target_step == 1 && at + plain_run <= count; at += plain_run) {
    TENON_INDEPENDENT_TURNS
    for (Index i = 0; i < plain_run; ++i) to[at + i] = converted<To>(from[at + i]);
  }
  for (; at < count; ++at) to[at * target_step] = converted<To>(from[at * source_step]);
}

/// Between `Common` and each of the `Others`, either way.
template <class Common, class... Others>
ConvertRun conversion_among(DataType from, DataType to) {
  ConvertRun found = nullptr;
  ((found = from == data_type_of<Common>() && to == data_type_of<Others>() ? convert_run<Others, Common> : found), ...);
  ((found = to == data_type_of<Common>() && from == data_type_of<Others>() ? convert_run<Common, Others> : found), ...);
  return found;
}

/// Null for the rare ones.
TENON_LAZY ConvertRun direct_conversion(DataType from, DataType to, Fraction fraction) {
  if (fraction == Fraction::round && is_floating(from) && !is_floating(to)) return nullptr;
  if (const ConvertRun found = conversion_among<std::int64_t, std::int32_t>(from, to)) return found;
  return conversion_among<float, double, std::int8_t, std::uint8_t, std::int32_t, std::int64_t>(from, to);
}

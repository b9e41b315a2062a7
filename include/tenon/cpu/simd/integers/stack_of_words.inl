// The Stack of the wide x86 sets, where each channel is one of the including namespace's Int8Groups.

struct Stack {
  static constexpr int slots = Int8Groups::depth, rows = std::min(slots, 3), value_bytes = 4 / slots;
  static constexpr bool signed_bytes = false;
  Ints value;

  static TENON_INLINE Stack load(const std::int32_t* weights) { return {Ints::load(weights)}; }
  static TENON_INLINE Ints flip_for(int bits) { return Ints::broadcast(bits * (slots == 2 ? 0x10001 : 0x10101)); }
  static TENON_INLINE Stack of(const ByteVec* quantized, Ints flip) {
    return {flipped(stacked(quantized, std::integral_constant<int, rows>()), flip)};
  }
  TENON_INLINE void add_to(Ints* sums, Stack weights) const {
    sums[0] = Int8Groups::add(value, weights.value, sums[0]);
  }
};

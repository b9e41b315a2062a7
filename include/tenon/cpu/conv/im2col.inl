// The loops of a Im2colRows.

/// Calls `move(from, to)` for `Step` elements at a time, which become `Width` bytes each. Whole vectors are far cheaper
/// than exact ends, so each run spills over into the place of the next. Only at the image's end does it take care.
template <int Step, int Width, class T, class Move>
TENON_INLINE void im2col(const Im2colRows<T>& given, const Move& move) {
  Im2colRows<T> copy = given;  // which the compiler then knows that no store changes
  std::ptrdiff_t run = to_native(copy.run), last_step = (run - 1) / Step * Step;
  const auto move_last = [&](const T* from, std::uint8_t* to) TENON_INLINE_LAMBDA {
    if (reinterpret_cast<std::uintptr_t>(copy.image_end) - reinterpret_cast<std::uintptr_t>(from) >= Step * sizeof(T))
      return move(from, to);
    T spare[to_size(Step)] = {};
    std::copy_n(from, run - last_step, spare);
    move(spare, to);
  };
  const std::ptrdiff_t rows = to_native(copy.rows), entries = rows * to_native(copy.taps);
  std::uint8_t* start = copy.out;
  if (last_step == 0 && copy.groups == 1) {  // as in a first layer, where the loops would cost more than the moves
    for (std::ptrdiff_t row = 0; row < rows; ++row, start += copy.group_bytes) {
      std::uint8_t* to = start;
      for (std::ptrdiff_t entry = row; entry < entries; entry += rows, to += run * Width)
        move_last(copy.table[entry], to);
    }
    return;
  }
  for (std::ptrdiff_t row = 0; row < rows; ++row) {
    for (Index group = 0; group < copy.groups; ++group, start += copy.group_bytes) {
      std::uint8_t* to = start;
      for (std::ptrdiff_t entry = row; entry < entries; entry += rows, to += run * Width) {
        const T* const from = copy.table[entry] + group * run;
        for (std::ptrdiff_t at = 0; at < last_step; at += Step) move(from + at, to + at * Width);
        move_last(from + last_step, to + last_step * Width);
      }
    }
  }
}

// The loops of a WindowCopy.

/// Calls `move(from, to)` for `Step` elements at a time, which become `Width` bytes each. Whole vectors are far cheaper
/// than exact ends, so each run spills over into the place of the next. Only at the image's end does it take care.
template <int Step, int Width, class T, class Move>
TENON_INLINE void copy_windows(const WindowCopy<T>& given, const Move& move) {
  const WindowCopy<T> copy = given;  // which the compiler then knows that no store changes
  const std::ptrdiff_t run = to_native(copy.run), last_step = (run - 1) / Step * Step;
  std::uint8_t* start = copy.out;
  for (Index row = 0; row < copy.rows; ++row) {
    for (Index group = 0; group < copy.groups; ++group, start += copy.group_bytes) {
      std::uint8_t* to = start;
      for (Index tap = 0; tap < copy.taps; ++tap, to += run * Width) {
        const T* const from = copy.table[tap * copy.rows + row] + group * run;
        for (std::ptrdiff_t at = 0; at < last_step; at += Step) move(from + at, to + at * Width);
        const T* const last = from + last_step;
        if (reinterpret_cast<std::uintptr_t>(copy.image_end) - reinterpret_cast<std::uintptr_t>(last) >=
            Step * sizeof(T)) {
          move(last, to + last_step * Width);
        } else {
          T spare[to_size(Step)] = {};
          std::copy_n(last, run - last_step, spare);
          move(spare, to + last_step * Width);
        }
      }
    }
  }
}

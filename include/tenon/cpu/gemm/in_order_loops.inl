// ByLaneLoop's products, in the same order, scheduled for the Cortex-A53 and A55. See RankOneLoop for the contract.
//
// These cores issue two instructions a cycle, in order, and only one of them may be a multiply-add of 128 bits. A load
// of 128 bits takes two cycles and pairs with none. So a step of ByLaneLoop, with 20 multiply-adds and 5.25 such loads,
// takes 30 cycles at best. Loads of 64 bits do pair. Here a vector of B comes as a "fetch" of three instructions:
// `ldr d` for its low half, `ldr x` for its high half, and later `ins` to move that across. Of A, half a vector at a
// time is enough. Each fetch fills a register whose last use has passed, several cycles before its next.
//
// llvm-mca does not know these rules, so the cycles below follow from counting issue slots. None has been measured.

/// Runs a `Schedule` over the whole vectors of a tap. Each of its turns fetches the start of the next, unless it is the
/// last. Only full tiles are worth a schedule.
template <class Schedule>
struct InOrderLoop : ByLaneLoop {
  template <class Self, int Rows, int Vectors>
  using For = std::conditional_t<Rows >= 4 && Vectors == 4, Self, ByLaneLoop>;

  template <class Tile, class T>
  static TENON_INLINE void add_tap(Tile& tile, const T* const* a, std::ptrdiff_t k, std::ptrdiff_t end_k, const T*& b,
                                   std::ptrdiff_t b_stride, Prefetch& upcoming) {
    constexpr std::ptrdiff_t size = sizeof(T), turn = sizeof(Vec<T>);
    using Register = typename Vec<T>::Register;
    const std::ptrdiff_t last = end_k * size - turn;
    std::ptrdiff_t at = k * size;
    if (at <= last) {
      Register a_halves[Tile::rows], b_row[4];
      unroll<Tile::rows>([&](int r) TENON_INLINE_LAMBDA { a_halves[r] = arm::load_low<Register>(a[r], at); });
      unroll<Schedule::fetched_ahead>(
          [&](int v) TENON_INLINE_LAMBDA { b_row[v] = Vec<T>::load(b + v * Vec<T>::lanes).value; });
      for (const std::ptrdiff_t last_but_one = last - turn; at <= last_but_one; at = opaque(at + turn)) {
        Schedule::template add_turn<false>(tile, a, at, a_halves, b, b_stride, b_row);
        prefetch(upcoming.address = opaque(upcoming.address + upcoming.pace * Vec<T>::lanes));
      }
      Schedule::template add_turn<true>(tile, a, at, a_halves, b, b_stride, b_row);
      at += turn;
    }
    add_last_steps(tile, a, at, end_k * size, b, b_stride);
  }
};

/// On the A55, each of a fetch's instructions issues beside a multiply-add. While a column of five multiplies by one
/// vector of B, it fetches the one that is needed three columns later. That leaves two slots in each column for the
/// addresses. The column that uses up the halves of A also loads the next five, which overfills it by two cycles. So 40
/// multiply-adds take 42 cycles.
struct A55Loop : InOrderLoop<A55Loop> {
  static constexpr int fetched_ahead = 3;

  template <bool IsLast, class Tile, class T, class Register>
  static TENON_INLINE void add_turn(Tile& tile, const T* const* a, std::ptrdiff_t at, Register* a_halves, const T*& b,
                                    std::ptrdiff_t b_stride, Register* b_row) {
    constexpr int lanes = Vec<T>::lanes, half_lanes = lanes / 2, columns = 4 * lanes;
    std::uint64_t high_halves[2];
    for_each_constant(std::make_integer_sequence<int, columns>(), [&](auto position) TENON_INLINE_LAMBDA {
      constexpr int step = position / 4, column = position % 4, wanted = (column + 3) % 4;
      constexpr bool ends_half = column == 3 && step % half_lanes == half_lanes - 1,
                     ends_turn = position == columns - 1;
      const auto fetches = [&](int during) { return during >= 0 && (!IsLast || during + 3 < columns); };
      const auto complete_fetch = [&](int during) TENON_INLINE_LAMBDA {
        if (fetches(during))
          b_row[(during + 3) % 4] = arm::with_high_half(b_row[(during + 3) % 4], high_halves[during % 2]);
      };
      if (column == 1) b = opaque(b + b_stride);
      unroll<Tile::rows>([&](int r) TENON_INLINE_LAMBDA {
        Vec<T>& sum = tile.sums[r * 4 + column];
        sum = Products<T>::add_by_lane({a_halves[r]}, std::integral_constant<int, step % half_lanes>(), {b_row[column]},
                                       sum);
        if (r == 0 && fetches(position)) high_halves[position % 2] = arm::load_word<16 * wanted + 8>(b);
        if (r == 1 && fetches(position)) b_row[wanted] = arm::load_low_half<Register, 16 * wanted>(b);
        if (r == 2) complete_fetch(position - 1);
        if (ends_half && !(ends_turn && IsLast)) a_halves[r] = arm::load_low<Register>(a[r], at + (ends_turn ? 16 : 8));
      });
      if (ends_turn) complete_fetch(position);
    });
  }
};

/// On the A53, only `ldr x` issues beside a multiply-add. `ldr d` takes a cycle, which it shares with the `ins` of the
/// fetch before. That must not be the fourth cycle after a multiply-add, so exactly three of those go between two
/// loads. Two rows of A make one fetch, with `fmov` for `ins`, so a tile has four. Two of its steps then have 32
/// multiply-adds and ten fetches in eleven such groups. That is 44 cycles, where ByLaneLoop needs at least 48.
struct A53Loop : InOrderLoop<A53Loop> {
  static constexpr int tallest = 4, shorter = 4, fetched_ahead = 2;

  template <bool IsLast, class Tile, class T, class Register>
  static TENON_INLINE void add_turn(Tile& tile, const T* const* a, std::ptrdiff_t at, Register* a_halves, const T*& b,
                                    std::ptrdiff_t b_stride, Register* b_row) {
    Register other_halves[4];
    add_two_steps<true>(tile, a, at + 8, a_halves, other_halves, b, b_stride, b_row);
    add_two_steps<!IsLast>(tile, a, at + 16, other_halves, a_halves, b, b_stride, b_row);
  }

 private:
  /// What each group fetches: a vector of B, counted from the first step's first, or two rows of A, or nothing.
  enum { upper_rows = -1, lower_rows = -2, nothing = -3 };
  static constexpr int fetch_in(int group, bool goes_on) {
    constexpr int plan[] = {2, 3, 4, 5, 6, upper_rows, 7, 8, 9, lower_rows, nothing};
    const bool is_for_later = group < 0 || plan[group] < 0 || plan[group] >= 8;
    return group < 0 || (is_for_later && !goes_on) ? nothing : plan[group];
  }

  template <bool GoesOn, class Tile, class T, class Register>
  static TENON_INLINE void add_two_steps(Tile& tile, const T* const* a, std::ptrdiff_t next_at,
                                         const Register* a_halves, Register* next_halves, const T*& b,
                                         std::ptrdiff_t b_stride, Register* b_row) {
    std::uint64_t word = 0;
    for_each_constant(std::make_integer_sequence<int, 32>(), [&](auto i) TENON_INLINE_LAMBDA {
      constexpr int fetch = fetch_in(i / 3, GoesOn), before = fetch_in(i / 3 - 1, GoesOn);
      constexpr int row = fetch == lower_rows ? 2 : 0, column = fetch & 3;
      constexpr bool is_of_a = fetch == upper_rows || fetch == lower_rows;
      if constexpr (i % 3 == 0) {
        if (fetch >= 0) b_row[column] = arm::load_low_half<Register, 16 * column>(b);
        if (is_of_a) next_halves[row] = arm::load_low<Register>(a[row], next_at);
        if (before >= 0) b_row[before & 3] = arm::with_high_half(b_row[before & 3], word);
        if (before == upper_rows || before == lower_rows)
          next_halves[before == lower_rows ? 3 : 1] = arm::as_low_half<Register>(word);
      }
      Vec<T>& sum = tile.sums[i % 4 * 4 + i / 4 % 4];
      sum = Products<T>::add_by_lane({a_halves[i % 4]}, std::integral_constant<int, i / 16>(), {b_row[i / 4 % 4]}, sum);
      if (i % 3 == 0 && fetch != nothing)
        word = is_of_a ? arm::load_word(a[row + 1], next_at) : arm::load_word<16 * column + 8>(b);
      if (i % 3 == 1 && fetch >= 0 && column == 3) b = opaque(b + b_stride);
    });
  }
};

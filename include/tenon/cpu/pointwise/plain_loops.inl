// Element-wise functions in loops that compilers vectorise: all those of integers, and the comparisons of any type.

template <class T, class Out, class Function>
void zip_plainly(const ElementRows<T, Out>& block, const Function& function) {
  T a_copies[plain_run], b_copies[plain_run];
  for (Index row = 0; row < block.rows; ++row) {
    const T *a = block.a.first + row * block.a.row_stride, *b = block.b.first + row * block.b.row_stride;
    Out* const out = block.out + row * block.out_stride;
    const auto repeated = [](T* copies, T value) { return std::fill_n(copies, plain_run, value) - plain_run; };
    if (block.a.repeats) a = repeated(a_copies, *a);
    if (block.b.repeats) b = repeated(b_copies, *b);
    const Index a_step = block.a.repeats ? 0 : plain_run, b_step = block.b.repeats ? 0 : plain_run;
    Index col = 0;
    for (const Index end = block.cols; col + plain_run <= end; col += plain_run, a += a_step, b += b_step) {
      TENON_INDEPENDENT_TURNS
      for (Index i = 0; i < plain_run; ++i) out[col + i] = function(a[i], b[i]);
    }
    for (Index i = 0; col + i < block.cols; ++i) out[col + i] = function(a[i], b[i]);
  }
}

#define TENON_OF_A_B(expression) zip_plainly(block, [&](T a, T b) { return static_cast<Out>(expression); })

template <class T, class Out>
void compare_rows(Binary kind, const ElementRows<T, Out>& block) {
  if (kind == Binary::less) return TENON_OF_A_B(a < b);
  if (kind == Binary::less_equal) return TENON_OF_A_B(a <= b);
  TENON_OF_A_B((a == b) == (kind == Binary::equal));
}

/// As quotient(). No processor divides vectors of integers, but a double holds up to 32 bits of a quotient exactly.
template <class T>
TENON_INLINE T integer_quotient(T a, T b) {
  if constexpr (sizeof(T) == 8) {
    return quotient(a, b);
  } else {
    const std::int32_t negates = b + 1LL == 0 ? -1 : 0, keeps = b == 0 ? 0 : -1;
    const std::int32_t divisor = (b & keeps & ~negates) | (1 & (negates | ~keeps));
    const auto whole = static_cast<std::uint32_t>(static_cast<std::int32_t>(double(a) / divisor) ^ negates);
    return static_cast<T>(static_cast<std::int32_t>(whole - static_cast<std::uint32_t>(negates)) & keeps);
  }
}

/// As combine() defines it.
template <class T, class Out = T>
void combine_integers(Binary kind, const ElementRows<T>& block) {
  using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;  // whose arithmetic wraps
  if (compares(kind)) return compare_rows(kind, block);
  switch (kind) {
    case Binary::add: return TENON_OF_A_B(static_cast<Bits>(a) + static_cast<Bits>(b));
    case Binary::subtract: return TENON_OF_A_B(static_cast<Bits>(a) - static_cast<Bits>(b));
    case Binary::multiply: return TENON_OF_A_B(static_cast<Bits>(a) * static_cast<Bits>(b));
    case Binary::divide: return TENON_OF_A_B(integer_quotient(a, b));
    case Binary::minimum: return TENON_OF_A_B(a < b ? a : b);
    case Binary::maximum: return TENON_OF_A_B(a < b ? b : a);
    case Binary::masked: return TENON_OF_A_B(b == 0 ? 0 : a);
    default: return TENON_OF_A_B(detail::combine<Index>(kind, a, b));
  }
}

#undef TENON_OF_A_B

/// For integers and doubles.
template <class T>
void map_plainly(const UnaryFunction& function, ElementRows<T> block) {
  block.b = block.a;
  if (function.kind == Unary::clamp) {
    const T low = narrow<T>(std::is_integral_v<T> ? function.alpha : function.lowest<double>());
    const T high = narrow<T>(std::is_integral_v<T> ? function.beta : function.highest<double>());
    return zip_plainly(block, [=](T x, T) { return std::min(std::max(x, low), high); });  // which keep a NaN in x
  }
  if (function.kind == Unary::negate || function.kind == Unary::abs) {
    const bool always = function.kind == Unary::negate;
    return zip_plainly(block, [=](T x, T) {
      if constexpr (std::is_integral_v<T>) {
        return always || x < 1 ? static_cast<T>(0U - static_cast<std::make_unsigned_t<T>>(x)) : x;
      } else {
        return always ? -x : std::abs(x);
      }
    });
  }
  using Wide = std::conditional_t<std::is_integral_v<T>, Index, double>;
  zip_plainly(block, [&](T x, T) { return static_cast<T>(function(Wide{x})); });
}

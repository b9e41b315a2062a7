// Element-wise arithmetic on 32-bit and 64-bit integers, in loops that compilers vectorise.

template <class T, class Function>
void zip_integers(const ElementRows<T>& block, const Function& function) {
  T a_copies[plain_run], b_copies[plain_run];
  for (Index row = 0; row < block.rows; ++row) {
    const T *a = block.a.first + row * block.a.row_stride, *b = block.b.first + row * block.b.row_stride;
    T* const out = block.out + row * block.out_stride;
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

/// As combine() defines it.
template <class T>
void combine_integers(Binary kind, const ElementRows<T>& block) {
  using Bits = std::make_unsigned_t<T>;  // whose arithmetic wraps
  const auto is_usual_divisor = [](T b) { return b != 0 && b != -1; };
#define TENON_OF_A_B(expression) zip_integers(block, [&](T a, T b) { return static_cast<T>(expression); })
  switch (kind) {
    case Binary::add: return TENON_OF_A_B(static_cast<Bits>(a) + static_cast<Bits>(b));
    case Binary::subtract: return TENON_OF_A_B(static_cast<Bits>(a) - static_cast<Bits>(b));
    case Binary::multiply: return TENON_OF_A_B(static_cast<Bits>(a) * static_cast<Bits>(b));
    case Binary::divide: return TENON_OF_A_B(is_usual_divisor(b) ? a / b : quotient(Index{a}, Index{b}));
    case Binary::minimum: return TENON_OF_A_B(a < b ? a : b);
    case Binary::maximum: return TENON_OF_A_B(a < b ? b : a);
    case Binary::less: return TENON_OF_A_B(a < b);
    case Binary::equal: return TENON_OF_A_B(a == b);
    case Binary::masked: return TENON_OF_A_B(b == 0 ? 0 : a);
    default: return TENON_OF_A_B(detail::combine<Index>(kind, a, b));
  }
#undef TENON_OF_A_B
}

template <class T>
void map_integers(const UnaryFunction& function, ElementRows<T> block) {
  block.b = block.a;
  if (function.kind == Unary::clamp) {
    const T low = narrow<T>(function.alpha), high = narrow<T>(function.beta);
    return zip_integers(block, [=](T x, T) { return std::min(std::max(x, low), high); });
  }
  zip_integers(block, [&](T x, T) { return static_cast<T>(function(Index{x})); });
}

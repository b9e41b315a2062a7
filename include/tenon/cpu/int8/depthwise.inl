// One span of a quantised depthwise convolution. See QuantizedDepthwiseRow for the contract.

template <int... R, class... Count>
TENON_INLINE void load_stack(Stack& stack, const std::uint8_t* const* const* inputs, Index column, Index channel,
                             Ints flip, std::integer_sequence<int, R...>, [[maybe_unused]] std::tuple<Count...> count) {
  ByteVec quantized[] = {ByteVec::load(inputs[R][column] + channel, std::get<Count>(count)...)...};
  stack = Stack::of(quantized, flip);
}

/// From channel `begin` of the span to `end`, in whole ByteVec unless there is a `count`. As in depthwise.inl, a known
/// `Width` and `Stride` let each input serve all the outputs that use it. A size of 0 takes any.
/// Of each depthwise_pixels, it takes `Pixels` from `First` on.
template <int Height, int Width, int Stride, int First, int Pixels, class... Count>
void convolve_some(const QuantizedDepthwiseRow& given, Index begin, Index end, Count... count) {
  QuantizedDepthwiseRow row = given;  // a copy, which the compiler knows that no store changes
  constexpr int pixels = Pixels, vectors = ByteVec::vectors,
                words = ByteVec::lanes * Stack::slots * Stack::value_bytes / 4;
  std::tuple<Count...> counts(count...);  // GCC 7 crashes on a pack that a lambda captures
  const Requantizer writer(*row.target);
  const Ints flip = Stack::flip_for(row.flip);
  Index tap_columns = Width > 0 ? Width : row.columns.size, stride = Width > 0 ? Stride : row.columns.stride;
  Index tap_rows = Height > 0 ? Height : row.tap_rows,
        channel_words = ceil_div(tap_rows, Stack::rows) * tap_columns * words;
  for (Index x = First; x < row.width; x += depthwise_pixels) {
    for (Index at = begin; at < end; at += ByteVec::lanes) {
      Index channel = row.first_channel + at;
      Ints sums[pixels * vectors];
      unroll<pixels * vectors>(
          [&](int i) TENON_INLINE_LAMBDA { sums[i] = Ints::load(row.starts + channel + i % vectors * Ints::lanes); });

      const std::int32_t* weights = row.weights + to_index(to_size(channel) / ByteVec::lanes) * channel_words;
      const auto add_rows = [&](Index tap_y) TENON_INLINE_LAMBDA {
        const std::uint8_t* const* inputs[Stack::rows];  // past the window the last repeats, with weights of 0
        unroll<Stack::rows>([&](int r) TENON_INLINE_LAMBDA {
          inputs[r] = row.inputs + std::min(tap_y + r, tap_rows - 1) * row.inputs_stride + x * stride;
        });
        const auto stack_at = [&](Index column) TENON_INLINE_LAMBDA {
          Stack stack;
          load_stack(stack, inputs, column, channel, flip, std::make_integer_sequence<int, Stack::rows>(), counts);
          return stack;
        };
        if constexpr (Width > 0) {
          Stack taps[to_size(Width)];
          unroll<Width>([&](int t) TENON_INLINE_LAMBDA { taps[t] = Stack::load(weights + t * words); });
          unroll<(pixels - 1) * Stride + Width>([&](int column) TENON_INLINE_LAMBDA {
            const Stack values = stack_at(column);
            unroll<Width>([&](int t) TENON_INLINE_LAMBDA {
              const int p = (column - t) / Stride;
              if (column >= t && p * Stride == column - t && p < pixels) values.add_to(sums + p * vectors, taps[t]);
            });
            if constexpr (Stack::rows == 1)
              unroll<pixels * vectors>([&](int i) TENON_INLINE_LAMBDA { settle(sums[i]); });
          });
        } else {
          for (Index t = 0; t < tap_columns; ++t)
            unroll<pixels>([&](int p) TENON_INLINE_LAMBDA {
              stack_at(p * stride + t * row.columns.dilation)
                  .add_to(sums + p * vectors, Stack::load(weights + t * words));
            });
        }
        weights += tap_columns * words;
      };
      if constexpr (Height > 0 && Stack::rows > 1) {
        unroll<ceil_div(Height, Stack::rows)>([&](int stack) TENON_INLINE_LAMBDA { add_rows(stack * Stack::rows); });
      } else {
        for (Index tap_y = 0; tap_y < tap_rows; tap_y += Stack::rows) add_rows(tap_y);
      }

      Ints steps[round_up(pixels * vectors, 4)];
      unroll<round_up(pixels * vectors, 4)>([&](int i) TENON_INLINE_LAMBDA {
        steps[i] =
            i < pixels * vectors
                ? writer.whole_steps(sums[i], Floats::load(row.multipliers + channel + i % vectors * Ints::lanes))
                : steps[i - 1];
      });
      writer.write_fours(steps, std::min<Index>(row.width - x, pixels), row.out + x * row.out_stride + at,
                         row.out_stride, std::make_integer_sequence<int, ceil_div(pixels, Requantizer::runs)>(),
                         count...);
    }
  }
}

template <int Height, int Width, int Stride, class... Count>
TENON_INLINE void convolve_quantized(const QuantizedDepthwiseRow& row, Index begin, Index end, Count... count) {
  if constexpr (is_neon && TENON_NEON == 32) {  // two vectors of sums for each of seven pixels would leave no registers
    convolve_some<Height, Width, Stride, 0, 4>(row, begin, end, count...);
    convolve_some<Height, Width, Stride, 4, depthwise_pixels - 4>(row, begin, end, count...);
  } else {
    convolve_some<Height, Width, Stride, 0, depthwise_pixels>(row, begin, end, count...);
  }
}

#include "tenon/cpu/int8/depthwise_sliding.inl"

constexpr bool slides_windows = is_neon && TENON_NEON == 64;

template <class Group, int Height, int Width, int Stride>
void quantized_depthwise_row(const QuantizedDepthwiseRow& row) {
  const Index whole = row.channels / ByteVec::lanes * ByteVec::lanes;
  if constexpr (slides_windows && Height > 0) {
    slide_quantized<Height, Stride>(row, whole);
  } else {
    convolve_quantized<Height, Width, Stride>(row, 0, whole);
  }
  if constexpr (ByteVec::lanes > 1) {
    if (whole < row.channels)
      convolve_quantized<0, 0, 0>(row, whole, row.channels, static_cast<int>(row.channels - whole));
  }
}

template <class Group>
StackKernel stack_kernel(const Window& window) {
  StackKernel kernel{ByteVec::lanes,     Stack::rows,         Stack::slots,
                     Stack::value_bytes, Stack::signed_bytes, quantized_depthwise_row<Group, 0, 0, 0>};
  if constexpr (ByteVec::lanes > 1) {
    const auto is = [&](Index size, Index stride) {
      const bool takes_dilation = slides_windows && window.rows.size == size && stride == 1;
      return window.columns.size == size && window.columns.stride == stride &&
             (window.columns.dilation == 1 || takes_dilation);
    };
    if (is(3, 1) && window.rows.size == 3) kernel.convolve = quantized_depthwise_row<Group, 3, 3, 1>;
    if (is(3, 2) && window.rows.size == 3) kernel.convolve = quantized_depthwise_row<Group, 3, 3, 2>;
    if constexpr (!slides_windows) {
      if (is(5, 1)) kernel.convolve = quantized_depthwise_row<Group, 0, 5, 1>;
    } else {
      if (is(5, 1) && window.rows.size == 5) kernel.convolve = quantized_depthwise_row<Group, 5, 5, 1>;
      if (is(5, 2) && window.rows.size == 5) kernel.convolve = quantized_depthwise_row<Group, 5, 5, 2>;
      kernel.takes_modest_sums = window.rows.size == 3 && (is(3, 1) || is(3, 2));
      kernel.span_pixels = 4 * depthwise_pixels * window.columns.dilation;
    }
  }
  return kernel;
}

// The passes from a frame to a network's input. See frame.hpp for the contracts.

/// As the rows of a gapless square. NEON has a store for just that.
template <int Lanes, class V>
TENON_INLINE void store_transposed(V* square, float* to) {
  if constexpr (is_neon) {
    store_interleaved(square, to);
  } else {
    transpose_square<Lanes>(square);
    unroll<Lanes>([&](int i) TENON_INLINE_LAMBDA { square[i].store(to + i * Lanes); });
  }
}

/// The words only pass through shuffles, so it does not matter that they are no floats.
TENON_LAZY void transpose_words(const std::uint8_t* const* rows, Index bytes, float* words) {
  constexpr int lanes = Floats::lanes;
  if constexpr (lanes == 1) {
    std::memcpy(words, rows[0], to_size(bytes));
  } else {
    for (Index at = 0; at < bytes; at += 4 * lanes) {
      Floats square[lanes];
      unroll<lanes>([&](int i) TENON_INLINE_LAMBDA {
        std::memcpy(&square[i].value, rows[i] + at, sizeof(Floats));
        // The processor follows fewer streams than there are rows here.
        prefetch<true>(reinterpret_cast<std::uintptr_t>(rows[i] + at) + 3 * memory_alignment);
      });
      store_transposed<lanes>(square, words + at / 4 * lanes);
    }
  }
}

TENON_LAZY void blend_rows(const WordRows& given) {
  constexpr int lanes = Floats::lanes;
  const WordRows rows = given;  // a copy, which the compiler knows that no store changes
  for (Index i = 0; i < rows.count; ++i) {
    const float* word = rows.words + rows.needed[i] * lanes;
    float* out = rows.out + 4 * rows.needed[i] * lanes;
    Floats totals[4];
    unroll<4>([&](int b) TENON_INLINE_LAMBDA {
      totals[b] = rows.adds ? Floats::load(out + b * lanes) : Floats::broadcast(0);
    });
    for (Index t = 0; t < rows.taps; ++t, word += rows.tap_stride) {
      const Floats weights = Floats::load(rows.weights + t * lanes);
      for_each_constant(std::make_integer_sequence<int, 4>(), [&](auto b) TENON_INLINE_LAMBDA {
        totals[b] = fma(load_byte<decltype(b)::value>(word), weights, totals[b]);
      });
    }
    unroll<4>([&](int b) TENON_INLINE_LAMBDA { totals[b].store(out + b * lanes); });
  }
}

template <int Components>
TENON_INLINE void blend_columns(const ByteColumns& given) {
  constexpr int lanes = Floats::lanes;
  const ByteColumns columns = given;
  for (Index x = 0; x < columns.pixels; ++x) {
    const AxisFilter::Taps& taps = columns.taps[x];
    const float *tap = columns.values + taps.first * lanes, *weights = columns.weights + taps.weights;
    Floats totals[to_size(Components)];
    unroll<Components>([&](int c) TENON_INLINE_LAMBDA {
      totals[c] = Floats::load(tap + c * columns.spacing * lanes) * Floats::broadcast(weights[0]);
    });
    for (Index t = 1; t < taps.count; ++t) {
      tap += columns.pixel_bytes * lanes;
      unroll<Components>([&](int c) TENON_INLINE_LAMBDA {
        totals[c] = fma(Floats::load(tap + c * columns.spacing * lanes), Floats::broadcast(weights[t]), totals[c]);
      });
    }
    unroll<Components>([&](int c) TENON_INLINE_LAMBDA { totals[c].store(columns.out + (3 * x + c) * lanes); });
  }
}

TENON_LAZY void blend_columns(const ByteColumns& columns, int components) {
  if (components == 1) return blend_columns<1>(columns);
  components == 2 ? blend_columns<2>(columns) : blend_columns<3>(columns);
}

TENON_LAZY void finish_channel(const ChannelFinish& given) {
  constexpr int lanes = Floats::lanes;
  const ChannelFinish epilogue = given;
  const Floats scale = Floats::broadcast(epilogue.scale), offset = Floats::broadcast(-epilogue.mean * epilogue.scale);
  const auto write_each = [&](const auto& level_of) TENON_INLINE_LAMBDA {
    for (Index x = 0; x < epilogue.pixels; ++x)
      fma(level_of(epilogue.components + 3 * x * lanes), scale, offset)
          .store(epilogue.out + x * epilogue.out_step * lanes);
  };
  if (epilogue.only >= 0)
    return write_each([&](const float* pixel)
                          TENON_INLINE_LAMBDA { return Floats::load(pixel + epilogue.only * lanes); });
  write_each([&](const float* pixel) TENON_INLINE_LAMBDA {
    Floats level = Floats::broadcast(epilogue.color[3]);
    unroll<3>([&](int c) TENON_INLINE_LAMBDA {
      level = fma(Floats::load(pixel + c * lanes), Floats::broadcast(epilogue.color[to_size(c)]), level);
    });
    return at_most(at_least(level, Floats::broadcast(0)), Floats::broadcast(255));
  });
}

/// Transposes `count` vectors into the rows that their lanes stand for.
TENON_LAZY void store_rows(const float* vectors, Index count, float* first_row, Index row_stride, Index rows) {
  constexpr int lanes = Floats::lanes;
  for_each_vector<float>(count, [&](Index at, auto access) TENON_INLINE_LAMBDA {
    Floats square[lanes];
    unroll<lanes>([&](int i) TENON_INLINE_LAMBDA { square[i] = Floats::load(vectors + (at + i) * lanes); });
    transpose_square<lanes>(square);
    unroll<lanes>([&](int i) TENON_INLINE_LAMBDA {
      if (i >= rows) return;
      access.store(square[i], first_row + i * row_stride + at);
      prefetch(reinterpret_cast<std::uintptr_t>(first_row + i * row_stride + at) + to_size(4 * count));
    });
  });
}

TENON_LAZY void scale_and_shift(float* values, Index count, float factor, float addend) {
  for_each_vector<float>(count, [&](Index at, auto access) TENON_INLINE_LAMBDA {
    access.store(fma(access.load(values + at), Floats::broadcast(factor), Floats::broadcast(addend)), values + at);
  });
}

TENON_LAZY FrameKernels frame_kernels() {
  return {transpose_words, blend_rows, blend_columns, finish_channel, store_rows};
}

// The GEMM microkernel's contract, and the table of each instruction set's kernels.
#pragma once

#include "tenon/cpu/gemm/packing.hpp"
#include "tenon/ops/activation.hpp"

namespace tenon::detail {

/// Memory to fetch at an even pace during a call. Late layers use each weight only a few times, so one tile would
/// otherwise wait for memory while the rest leave it idle.
struct Prefetch {
  /// Over this many steps of depth, of all tiles together. Some cores take three times as long to divide 64 bits.
  static std::uintptr_t pace_for(Index bytes, Index steps) {
    return static_cast<std::uint32_t>(bytes + steps - 1) / static_cast<std::uint32_t>(steps);
  }

  std::uintptr_t address = 0;
  std::uintptr_t pace = 0;  ///< bytes for each step
};

/// What a kernel on T takes its constants as.
template <class T>
using Scalar = std::conditional_t<std::is_same_v<T, half>, float, T>;

struct QuantizedTiles;

/// As wide as a tile on NEON.
template <class T>
inline constexpr T no_bias[64 / sizeof(T)] = {};

/// The contract of the microkernel, for some rows and one panel:
///
///   c = clamp(alpha * (bias + sum over taps and depth of a * b) + beta * addend)
///
/// - `rows` is at least 1, and `cols` between 1 and the microkernel's width. The kernel handles both edges.
/// - Of a, bias, addend and c it touches only the elements named. Rows of b are read in whole vectors.
/// - c is not read, unless the addend points to it.
/// - Each sum runs in order of tap and depth, so how rows and columns are cut changes no bit.
///
/// T may also be int32_t, for words of quantised values. There is then no alpha, beta or clamp, and the bias, the
/// addend and c have room for whole vectors.
template <class T>
struct MicrokernelArgs {
  Index rows = 0, cols = 0, taps = 1, depth = 0;
  const T* const* a = nullptr;  ///< a[tap * tap_stride + row] + a_offset starts `depth` elements
  Index tap_stride = 0, a_offset = 0;
  const T* b = nullptr;  ///< taps * depth rows
  Index b_stride = 0;
  T* c = nullptr;
  Index c_stride = 0;
  const T* bias = nullptr;    ///< optional: one for each column
  const T* addend = nullptr;  ///< optional
  Index addend_stride = 0;
  Scalar<T> alpha = 1, beta = 1;
  Scalar<T> low = -unbounded<Scalar<T>>(), high = unbounded<Scalar<T>>();
  Prefetch upcoming = {};
  /// Optional, in place of c. Only on NEON, whose stores hold up its multipliers, and for whole pairs of vectors.
  const QuantizedTiles* quantized = nullptr;

  void clamp_as(const UnaryFunction& activation) {
    low = activation.lowest<Scalar<T>>();
    high = activation.highest<Scalar<T>>();
  }
};

template <class T>
struct GemmKernels {
  Index mr, nr_vectors, lanes;
  void (*multiply)(const MicrokernelArgs<T>&);
  /// results[i] = dot(x, rows + i * stride), for i below `count`
  void (*dots)(const T* x, const T* rows, Index stride, Index count, Index depth, T* results);
  /// results[i] = the sum of x[k] * rows[k * stride + i], for i below `count`
  void (*weighted_rows)(const T* x, const T* rows, Index stride, Index count, Index depth, T* results);

  Index vector_unit = 1;  ///< a panel has a multiple of this many vectors
  /// Steps of depth that go together. A tap has a multiple of them, and B holds them side by side for each column.
  Index depth_unit = 1;

  /// Panels of equal width: 96 columns run faster as 48 + 48 than as 64 + 32.
  Panels panels(Index cols, Index depth) const {
    return {cols, depth, round_up(even_part(ceil_div(cols, lanes), nr_vectors), vector_unit) * lanes};
  }
};

/// NEON has no masks, and a test for each row would cost every tile. So a panel that ends in part of a vector goes
/// through copies of its bias, addend and results.
template <class T>
TENON_NOINLINE void multiply_in_whole_vectors(const MicrokernelArgs<T>& args, Index lanes,
                                              void (*multiply)(const MicrokernelArgs<T>&)) {
  constexpr Index max_rows = 20, width = 64 / sizeof(T);
  T bias[width] = {}, c[max_rows * width];
  MicrokernelArgs<T> whole = args;
  whole.cols = round_up(args.cols, lanes);
  whole.c = c;
  whole.c_stride = whole.addend_stride = width;
  if (args.bias) whole.bias = static_cast<const T*>(std::memcpy(bias, args.bias, to_size(args.cols) * sizeof(T)));
  if (args.addend) whole.addend = static_cast<const T*>(std::memset(static_cast<void*>(c), 0, sizeof c));
  for (Index row = 0; row < args.rows; row += whole.rows, whole.a += whole.rows) {
    whole.rows = std::min(max_rows, args.rows - row);
    if (args.addend)
      copy_short_rows<T>(
          {args.addend + row * args.addend_stride, args.addend_stride, 1, c, width, 1, whole.rows, args.cols});
    multiply(whole);
    copy_short_rows<T>({c, width, 1, args.c + row * args.c_stride, args.c_stride, 1, whole.rows, args.cols});
  }
}

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/gemm/microkernel.inl"
#include "tenon/cpu/simd/for_each_real.inl"

namespace tenon::detail {

template <class T>
GemmKernels<T> gemm_kernels(Isa isa) {
  return TENON_FOR_REAL(T, isa, gemm_kernels<T>());
}

}  // namespace tenon::detail

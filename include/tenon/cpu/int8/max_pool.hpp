// Max pooling of quantised values that keep their scale, as nearly all do. They then never need to leave their bytes.
#pragma once

#include "tenon/cpu/conv/pixel_grid.hpp"
#include "tenon/cpu/int8/requantize.hpp"

#if TENON_X86 || TENON_NEON
namespace tenon::detail {

// Sixteen channels at a time suit narrow layers too, and memory sets the pace anyway.
#if TENON_X86
namespace sixteen_bytes = sse2;
#else
namespace sixteen_bytes = neon;
#endif

/// The two passes of separable.hpp. Both images have contiguous channels.
TENON_LAZY class ByteMaxPool final : public Kernel {
 public:
  static bool suits(const Cpu& cpu, const QuantizedPoolOp& op, const Signature& signature) {
    const DataType type = signature.output.type;
    const QuantizedRange& range = op.rescaling.range;
    return cpu.isa != Isa::scalar && op.pool.kind == Pooling::max && signature.output.shape[channel_axis] >= step &&
           signature.inputs[0].type == type && op.rescaling.ratio == 1 && op.rescaling.input_zero == range.zero_point &&
           range.high == quantized_min(type) + 255;
  }

  ByteMaxPool(const Cpu& cpu, const QuantizedPoolOp& op, const Signature& signature)
      : Kernel(signature),
        cpu_(cpu),
        target_(signature.output.type, op.rescaling.range),
        input_(signature.inputs[0]),
        output_(signature.output),
        rows_(op.pool.filter(row_axis, signature)),
        columns_(op.pool.filter(column_axis, signature)),
        threads_(cpu.threads_for((signature.inputs[0].elements() + signature.output.elements()) / step)),
        merged_(scratch_.add<std::uint8_t>(input_.width * input_.channels, threads_)) {}

  Index scratch_bytes() const override { return scratch_.bytes(); }
  std::string algorithm() const override { return "int8 separable, by bytes"; }

 private:
  using Bytes = sixteen_bytes::Ints;
  static constexpr Index step = sizeof(Bytes);

  static Bytes each(int byte) {
    return Bytes::broadcast(static_cast<std::int32_t>(0x01010101U * static_cast<unsigned>(byte)));
  }

  /// out[i] = the largest of `low` and first[t * stride + i], for `count` taps and i below `length`. The first pass
  /// makes its values unsigned, and the second flips them back. The last vectors overlap those before.
  template <bool IsFirstPass>
  static TENON_INLINE void largest(const std::uint8_t* first, Index stride, Index count, Index length, Bytes low,
                                   Bytes flip, std::uint8_t* out) {
    const auto in_pieces = [&](auto vectors) TENON_INLINE_LAMBDA {
      for (Index next = 0; next < length; next += vectors * step) {
        const Index at = std::min(next, length - vectors * step);
        Bytes peaks[vectors];
        sixteen_bytes::unroll<vectors>([&](int v) TENON_INLINE_LAMBDA { peaks[v] = low; });
        for (Index t = 0; t < count; ++t)
          sixteen_bytes::unroll<vectors>([&](int v) TENON_INLINE_LAMBDA {
            const Bytes values = sixteen_bytes::load_bytes(first + t * stride + at + v * step);
            peaks[v] = larger_bytes(peaks[v], IsFirstPass ? flipped(values, flip) : values);
          });
        sixteen_bytes::unroll<vectors>([&](int v) TENON_INLINE_LAMBDA {
          store_bytes(IsFirstPass ? peaks[v] : flipped(peaks[v], flip), out + at + v * step);
        });
      }
    };
    length >= 4 * step ? in_pieces(std::integral_constant<int, 4>()) : in_pieces(std::integral_constant<int, 1>());
  }

  void pool_row(const std::uint8_t* image, Index y, std::uint8_t* merged, std::uint8_t* out) const {
    const Bytes low = each(target_.low), flip = each(target_.flip);
    const Index channels = input_.channels, at_once = input_.pixel_stride == channels ? input_.width : 1;
    const AxisFilter::Taps down = rows_.outputs[to_size(y)];
    for (Index x = 0; x < input_.width; x += at_once)
      largest<true>(image + input_.offset(0, down.first, x), rows_.step * input_.row_stride, down.count,
                    at_once * channels, low, flip, merged + x * channels);
    const Index stride = columns_.step * channels, out_stride = output_.pixel_stride;
    for (const AxisFilter::Taps& across : columns_.outputs) {
      largest<false>(merged + across.first * channels, stride, across.count, channels, low, flip, out);
      out += out_stride;
    }
  }

  void execute(const Arguments& arguments) const override {
    for_row_ranges(cpu_, threads_, output_, 1, [&](const RowRange& range, int worker) {
      pool_row(arguments.input<std::uint8_t>(0) + input_.offset(range.n, 0, 0), range.first_row,
               merged_.in(arguments.scratch, worker),
               static_cast<std::uint8_t*>(arguments.output) + output_.offset(range.n, range.first_row, 0));
    });
  }

  const Cpu& cpu_;
  Requantization target_;
  PixelGrid input_, output_;
  AxisFilter rows_, columns_;
  int threads_;
  ScratchLayout scratch_;
  ScratchLayout::Place<std::uint8_t> merged_;
};

}  // namespace tenon::detail
#endif

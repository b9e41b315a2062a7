// Affine warping on the CPU.
#pragma once

#include "tenon/cpu/resample/byte_pairs.hpp"

namespace tenon::detail {

/// For any type and arrangement. The taps of a pixel serve all its channels.
template <class T>
class PixelWarp final : public Kernel {
 public:
  PixelWarp(const Cpu& cpu, const WarpOp& op, const Signature& signature)
      : Kernel(signature), cpu_(cpu), op_(op), input_(signature.inputs[0]), output_(signature.output) {}

  std::string algorithm() const override { return "pixel by pixel"; }

 private:
  void warp_pixel(const T* image, Index y, Index x, T* out) const {
    const T* taps[4];
    double weights[4];
    int count = 0;
    const double outside = op_.for_each_tap(y, x, input_.shape, [&](Index row, Index column, double weight) {
      taps[count] = image + row * input_.strides[row_axis] + column * input_.strides[column_axis];
      weights[count++] = weight;
    });
    const double border = outside == 0 ? 0 : outside * op_.options.fill;
    for (Index c = 0, from = 0; c < input_.shape[channel_axis]; ++c, from += input_.strides[channel_axis]) {
      double total = border;
      for (int tap = 0; tap < count; ++tap) total += weights[tap] * static_cast<double>(+taps[tap][from]);
      const bool is_copy = count == 1 && outside == 0;  // which keeps all digits of an int64
      out[c * output_.strides[channel_axis]] = is_copy ? taps[0][from] : narrow<T>(total, Fraction::round);
    }
  }

  void execute(const Arguments& arguments) const override {
    const Index height = output_.shape[row_axis], rows = output_.shape[batch_axis] * height;
    cpu_.for_ranges(rows, cpu_.threads_for(8 * output_.elements()), [&](Index begin, Index end, int) {
      for (Index row = begin; row < end; ++row) {
        const Index n = row / height, y = row % height;
        T* const out =
            static_cast<T*>(arguments.output) + n * output_.strides[batch_axis] + y * output_.strides[row_axis];
        for (Index x = 0; x < output_.shape[column_axis]; ++x)
          warp_pixel(arguments.input<T>(0) + n * input_.strides[batch_axis], y, x,
                     out + x * output_.strides[column_axis]);
      }
    });
  }

  const Cpu& cpu_;
  WarpOp op_;
  TensorDesc input_, output_;
};

/// Bilinear, for bytes that lie as PixelPlanes wants.
TENON_LAZY class ByteWarp final : public Kernel {
 public:
  ByteWarp(const Cpu& cpu, const WarpOp& op, const Signature& signature, const PixelPlanes& images)
      : Kernel(signature),
        cpu_(cpu),
        op_(op),
        images_(images),
        sampler_(TENON_FOR_ISA(cpu.isa, pair_line_kernel(images.channels)),
                 {0, 0, images.channels, static_cast<int>(images.channels), 1},
                 {images.input.shape[row_axis], images.input.shape[column_axis]},
                 images.input.shape[column_axis] * images.channels, op.options.border),
        pack_(TENON_FOR_ISA(cpu.isa, packing_kernel(images.channels))) {}

  std::string algorithm() const override { return "bilinear, by pairs of pixels"; }

 private:
  void warp_run(const std::uint8_t* plane, Index y, Index first, Index count, std::uint8_t* out) const {
    const Affine& map = op_.source;
    const auto down = static_cast<double>(y), across = static_cast<double>(first);
    alignas(memory_alignment) float sums[4 * pair_run] = {}, outside[pair_run] = {};
    if (sampler_.add(plane, images_.input.strides[row_axis], map.xx * across + map.xy * down + map.x0,
                     map.yx * across + map.yy * down + map.y0, map.xx, map.yx, count, sums, outside))
      for (Index i = 0; i < images_.channels * pair_run; ++i)
        sums[i] += outside[i % pair_run] * static_cast<float>(op_.options.fill);
    pack_({sums, sums, pair_run, 0, count, out});
  }

  void execute(const Arguments& arguments) const override {
    const Index height = images_.output.shape[row_axis], width = images_.output.shape[column_axis];
    cpu_.for_ranges(images_.rows(), cpu_.threads_for(4 * images_.rows() * width), [&](Index begin, Index end, int) {
      for (Index row = begin; row < end; ++row) {
        const std::uint8_t* const plane = arguments.input<std::uint8_t>(0) + images_.plane_start(images_.input, row);
        std::uint8_t* const out = static_cast<std::uint8_t*>(arguments.output) + images_.output_start(row);
        for (Index x = 0; x < width; x += pair_run)
          warp_run(plane, row % height, x, std::min(pair_run, width - x), out + x * images_.channels);
      }
    });
  }

  const Cpu& cpu_;
  WarpOp op_;
  PixelPlanes images_;
  LineSampler<> sampler_;
  void (*pack_)(const PackedRow&);
};

template <class T>
KernelPtr prepare_cpu(const Cpu& cpu, const WarpOf<T>& op, const Signature& signature) {
  if constexpr (std::is_same_v<T, AnyElement>) {
    return visit_type(signature.output.type,
                      [&](auto zero) { return prepare_cpu(cpu, WarpOf<decltype(zero)>{op}, signature); });
  } else {
    if constexpr (std::is_same_v<T, std::uint8_t>) {
      // An input that would need a copy is often a large frame, of which a crop reads little.
      const PixelPlanes images(signature, 4);
      if (const Staging staging = images.staging();
          op.options.interpolation == Interpolation::bilinear && !staging.inputs[0])
        return staging.output ? prepare_staged(cpu, op, signature, staging)
                              : make_kernel<ByteWarp<>>(cpu, op, signature, images);
    }
    return make_kernel<PixelWarp<T>>(cpu, op, signature);
  }
}

}  // namespace tenon::detail

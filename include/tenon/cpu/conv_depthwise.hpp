// Depthwise convolution: one filter for each channel, so vectors run along the channels.
#pragma once

#include "tenon/cpu/elementwise.hpp"
#include "tenon/cpu/image.hpp"

namespace tenon::detail {

/// Neighbouring outputs that are summed at once. With seven taps and an input, they fit in 16 registers.
constexpr int depthwise_pixels = 7;

/// The contract of the depthwise kernel: `width` output pixels of `channels` each, clamped.
struct DepthwiseRow {
  WindowAxis columns;
  Index width = 0, channels = 0;
  /// For each of `tap_rows` rows, a pointer to each pixel of the padded input row. Padding points to zeros,
  /// and goes on as if `width` were a multiple of depthwise_pixels.
  const float* const* inputs = nullptr;
  Index inputs_stride = 0, tap_rows = 0;
  const float* weights = nullptr;  ///< panels one vector wide and `all_taps` deep, from the first tap row on
  Index all_taps = 0;
  const float* bias = nullptr;  ///< optional
  float low = 0, high = 0;
  float* out = nullptr;
  Index out_stride = 0;
};

using DepthwiseKernel = void (*)(const DepthwiseRow&);

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/kernels/depthwise.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

namespace tenon::detail {

/// Each group has one input and one output. There is no residual.
class DepthwiseConv final : public Kernel {
 public:
  DepthwiseConv(const Cpu& cpu, const ConvOp& op, const Signature& signature)
      : Kernel(signature),
        cpu_(cpu),
        op_(op),
        kernel_(TENON_FOR_ISA(cpu.isa, depthwise_kernel(op.window.columns))),
        image_(signature.inputs[ConvOp::image]),
        output_(signature.output),
        has_bias_(is_present(signature.inputs[ConvOp::bias])),
        lanes_(lanes_of<float>(cpu.isa)),
        table_width_((round_up(output_.width, depthwise_pixels) - 1) * op.window.columns.stride +
                     op.window.columns.span()),
        threads_(cpu.threads_for(2 * macs(op, signature) / lanes_)),
        zeros_(to_size(image_.channels)) {
    const Index table_rows = (band_rows - 1) * op.window.rows.stride + op.window.rows.span();
    tables_ = scratch_.add<const float*>(std::min(table_rows, image_.height) * table_width_, threads_);
    const TensorDesc& weights = signature.inputs[ConvOp::weights];
    TensorDesc by_tap = permuted(weights, {output_axis, input_axis, tap_row_axis, tap_column_axis, group_axis});
    weights_ = {cpu, signature, ConvOp::weights,
                panel_recipe<float>(cpu.isa, by_tap, {image_.channels, op.window.taps(), lanes_}, 1, 0), scratch_};
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  std::string algorithm() const override { return "depthwise"; }

 private:
  static constexpr Index band_rows = 16;  ///< output rows that share a table of pointers

  void execute(const Arguments& arguments) const override {
    const float* weights = weights_.get(arguments);
    cpu_.for_ranges(output_.batch * output_.height, threads_, [&](Index begin, Index end, int worker) {
      for (Index rows = 0; begin < end; begin += rows) {
        const Index y = begin % output_.height;
        rows = std::min({band_rows, end - begin, output_.height - y});
        convolve_band(arguments, weights, begin / output_.height, y, rows, tables_.in(arguments.scratch, worker));
      }
    });
  }

  void convolve_band(const Arguments& arguments, const float* weights, Index n, Index first_row, Index rows,
                     const float** table) const {
    const WindowAxis &down = op_.window.rows, &across = op_.window.columns;
    const Index top = std::max<Index>(down.position(first_row, 0), 0);
    const Index bottom = std::min(down.position(first_row + rows - 1, down.size - 1) + 1, image_.height);
    for (Index y = top; y < bottom; ++y) {
      const float** entry = table + (y - top) * table_width_;
      const float* const pixels = arguments.input<float>(ConvOp::image) + image_.offset(n, y, 0);
      for (Index x = -across.before; x < table_width_ - across.before; ++x)
        *entry++ = image_.has_column(x) ? pixels + x * image_.pixel_stride : zeros_.data();
    }

    DepthwiseRow row{across, output_.width, output_.channels};
    row.inputs_stride = down.dilation * table_width_;
    row.all_taps = op_.window.taps();
    row.bias = optional_input(arguments, ConvOp::bias, has_bias_);
    row.low = op_.activation.lowest<float>();
    row.high = op_.activation.highest<float>();
    row.out_stride = output_.pixel_stride;
    for (Index y = first_row; y < first_row + rows; ++y) {
      const Index first_tap = down.first_tap_from(y, 0);  // rows of padding are skipped
      row.tap_rows = down.first_tap_from(y, image_.height) - first_tap;
      row.inputs = row.tap_rows > 0 ? table + (down.position(y, first_tap) - top) * table_width_ : nullptr;
      row.weights = weights + first_tap * across.size * lanes_;
      row.out = static_cast<float*>(arguments.output) + output_.offset(n, y, 0);
      kernel_(row);
      if (!op_.activation.only_clamps())
        activate_rows(cpu_.isa, op_.activation, row.out, row.out_stride, row.width, row.channels);
    }
  }

  const Cpu& cpu_;
  ConvOp op_;
  DepthwiseKernel kernel_;
  PixelGrid image_, output_;
  bool has_bias_;
  Index lanes_, table_width_;
  int threads_;
  std::vector<float> zeros_;
  ScratchLayout scratch_;
  ScratchLayout::Place<const float*> tables_;
  PackedInput<float> weights_;
};

}  // namespace tenon::detail

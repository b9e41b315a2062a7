// Depthwise convolution: one filter for each channel, so vectors run along the channels.
// Groups so small that several fit a vector work the same way, with each input shuffled to its group's lanes.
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
  Index inputs_stride = 0, inputs_offset = 0, tap_rows = 0;
  Index group_size = 1;
  const std::int32_t* shuffles = nullptr;  ///< for each input of a group: the lane that each lane finds it in
  /// Panels one vector wide and `depth` deep, as [tap row, input, tap column], from the first tap row on.
  const float* weights = nullptr;
  Index depth = 0;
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

/// Each group has as many outputs as inputs. There is no residual.
class DepthwiseConv final : public Kernel {
 public:
  /// Whether it also takes these groups of several channels.
  static bool suits_groups(const Cpu& cpu, const ConvOp& op, const TensorDesc& weights) {
    const Index size = weights.shape[input_axis], lanes = lanes_of<float>(cpu.isa);
    return weights.shape[group_axis] > 1 && weights.shape[output_axis] == size && size < lanes && lanes % size == 0 &&
           weights.strides[group_axis] == size * weights.strides[output_axis] &&
           TENON_FOR_ISA(cpu.isa, depthwise_kernel(op.window.columns, size)) != nullptr;
  }

  DepthwiseConv(const Cpu& cpu, const ConvOp& op, const Signature& signature)
      : Kernel(signature),
        cpu_(cpu),
        op_(op),
        group_size_(signature.inputs[ConvOp::weights].shape[input_axis]),
        kernel_(TENON_FOR_ISA(cpu.isa, depthwise_kernel(op.window.columns, group_size_))),
        image_(signature.inputs[ConvOp::image]),
        output_(signature.output),
        has_bias_(is_present(signature.inputs[ConvOp::bias])),
        lanes_(lanes_of<float>(cpu.isa)),
        table_width_(op.window.columns.reach(round_up(output_.width, depthwise_pixels))),
        threads_(cpu.threads_for(2 * macs(op, signature) / lanes_)),
        zeros_(to_size(image_.channels)) {
    const WindowAxis &down = op.window.rows, &across = op.window.columns;
    tables_ = scratch_.add<const float*>(std::min(down.reach(band_rows), image_.height) * table_width_, threads_);
    for (Index y = 0; y < output_.height; ++y)
      taps_inside_.emplace_back(down.first_tap_from(y, 0), down.first_tap_from(y, image_.height));
    for (Index i = 0; i < group_size_ * lanes_; ++i)
      shuffles_.push_back(static_cast<std::int32_t>(i % lanes_ / group_size_ * group_size_ + i / lanes_));

    // Neighbouring output rows share input rows, which should stay in the nearest cache from one to the next.
    const Index room = cpu.l1_bytes * 3 / 4 / to_index(sizeof(float)) / (down.span() + 1);
    const Index narrowest = across.reach(depthwise_pixels);
    slab_channels_ = even_part(ceil_div(output_.channels, 16), std::max<Index>(room / narrowest / 16, 4)) * 16;
    slab_width_ = std::max<Index>(room / narrowest / slab_channels_, 1) * depthwise_pixels;

    TensorDesc by_tap = permuted(signature.inputs[ConvOp::weights],
                                 {output_axis, tap_row_axis, input_axis, tap_column_axis, group_axis});
    by_tap.shape[4] = output_.channels;
    if (group_size_ > 1) by_tap.strides[4] = by_tap.strides[0];
    const Panels panels{output_.channels, op.window.taps() * group_size_, lanes_};
    auto recipe = panel_recipe<float>(cpu.isa, without_axis(by_tap, 0), panels, 1, 0);
    recipe.key.push_back(0);  // unlike the panels of a product
    weights_ = {cpu, signature, ConvOp::weights, std::move(recipe), scratch_};
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  std::string algorithm() const override { return group_size_ == 1 ? "depthwise" : "small groups"; }

 private:
  static constexpr Index band_rows = 16;  ///< output rows that share a table of pointers

  void execute(const Arguments& arguments) const override {
    const float* weights = weights_.get(arguments);
    for_bands(cpu_, threads_, output_, band_rows, [&](const Band& band, int worker) {
      const float** table = tables_.in(arguments.scratch, worker);
      fill_table(arguments.input<float>(ConvOp::image), band, table);
      for (Index x = 0; x < output_.width; x += slab_width_)
        for (Index channel = 0; channel < output_.channels; channel += slab_channels_)
          convolve_slab(arguments, weights, band, table, x, channel);
    });
  }

  Index top_of(const Band& band) const { return std::max<Index>(op_.window.rows.position(band.first_row, 0), 0); }

  void fill_table(const float* image, const Band& band, const float** entry) const {
    const WindowAxis& down = op_.window.rows;
    const Index bottom = std::min(down.position(band.first_row, 0) + down.reach(band.rows), image_.height);
    const Index before = op_.window.columns.before, stride = image_.pixel_stride, end = table_width_ - before;
    const std::size_t width = to_size(image_.width);
    const float* const zeros = zeros_.data();
    for (Index y = top_of(band); y < bottom; ++y) {
      const float* const pixels = image + image_.offset(band.n, y, 0);
      for (Index x = -before; x < end; ++x) *entry++ = to_size(x) < width ? pixels + x * stride : zeros;
    }
  }

  void convolve_slab(const Arguments& arguments, const float* weights, const Band& band, const float* const* table,
                     Index x, Index channel) const {
    const WindowAxis &down = op_.window.rows, &across = op_.window.columns;
    DepthwiseRow row{across, std::min(slab_width_, output_.width - x),
                     std::min(slab_channels_, output_.channels - channel)};
    row.inputs_stride = down.dilation * table_width_;
    row.inputs_offset = channel;
    row.group_size = group_size_;
    row.shuffles = shuffles_.data();
    row.depth = op_.window.taps() * group_size_;
    if (has_bias_) row.bias = arguments.input<float>(ConvOp::bias) + channel;
    row.low = op_.activation.lowest<float>();
    row.high = op_.activation.highest<float>();
    row.out_stride = output_.pixel_stride;
    for (Index y = band.first_row; y < band.first_row + band.rows; ++y) {
      const auto [first_tap, end_tap] = taps_inside_[to_size(y)];
      row.tap_rows = end_tap - first_tap;
      if (row.tap_rows > 0)
        row.inputs = table + (down.position(y, first_tap) - top_of(band)) * table_width_ + x * across.stride;
      row.weights = weights + channel * row.depth + first_tap * group_size_ * across.size * lanes_;
      row.out = static_cast<float*>(arguments.output) + output_.offset(band.n, y, x) + channel;
      kernel_(row);
      if (!op_.activation.only_clamps())
        activate_rows(cpu_.isa, op_.activation, row.out, row.out_stride, row.width, row.channels);
    }
  }

  const Cpu& cpu_;
  ConvOp op_;
  Index group_size_;
  DepthwiseKernel kernel_;
  PixelGrid image_, output_;
  bool has_bias_;
  Index lanes_, table_width_, slab_channels_ = 0, slab_width_ = 0;
  int threads_;
  std::vector<float> zeros_;
  std::vector<std::pair<Index, Index>> taps_inside_;  ///< for each output row, since rows of padding are skipped
  std::vector<std::int32_t> shuffles_;
  ScratchLayout scratch_;
  ScratchLayout::Place<const float*> tables_;
  PackedInput<float> weights_;
};

}  // namespace tenon::detail

// Convolution of an image with very few channels, such as a photo.
//
// Its windows are too shallow for the microkernel. Instead, a range of it is copied into padded planes. Neighbouring
// windows then lie a fixed distance apart, so that one pointer serves a long row of sums.
#pragma once

#include "tenon/cpu/conv/pixel_grid.hpp"
#include "tenon/cpu/pointwise/elementwise.hpp"

namespace tenon::detail {

/// The contract of the direct kernel: `width` output pixels of one or two vectors of channels each, clamped.
template <class T>
struct DirectRow {
  const T* input = nullptr;  ///< readable as if `width` were a multiple of DirectKernels::pixels, and a vector further
  const Index* offsets = nullptr;  ///< of each of the `depth` elements of the first window
  Index depth = 0, width = 0, channels = 0;
  const T* weights = nullptr;  ///< a panel two vectors wide
  const T* bias = nullptr;     ///< optional
  float low = 0, high = 0;
  T* out = nullptr;
  Index out_stride = 0;
};

template <class T>
struct DirectKernels {
  Index pixels;
  void (*one_vector)(const DirectRow<T>&);
  void (*two_vectors)(const DirectRow<T>&);
};

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/conv/direct.inl"
#include "tenon/cpu/simd/for_each_real.inl"

namespace tenon::detail {

/// The image is float, and may have any strides. There is no residual.
template <class T>
class DirectConv final : public Kernel {
 public:
  static bool suits(const ConvOp& op, const Signature& signature) {
    const Shape& weights = signature.inputs[ConvOp::weights].shape;
    const Window& window = op.window;
    // Sums run along the rows, and threads share them out, so a mere line of samples does better as a product.
    if (signature.whole_shape()[row_axis] == 1 || signature.output.shape[column_axis] < 4) return false;
    constexpr Index max_channels = 4;  // with more, a row of a window is deep enough for the GEMM microkernel
    return weights[group_axis] == 1 && weights[input_axis] <= max_channels && window.taps() > 1 &&
           window.columns.stride <= 2 && window.rows.stride <= window.rows.size &&
           window.rows.dilation * window.columns.dilation <= 4 && !is_present(signature.inputs[ConvOp::residual]);
  }

  DirectConv(const Cpu& cpu, const ConvOp& op, const Signature& signature)
      : Kernel(signature),
        cpu_(cpu),
        op_(op),
        kernels_(TENON_FOR_REAL(T, cpu.isa, direct_kernels(op.window.columns.stride))),
        image_(signature.inputs[ConvOp::image]),
        output_(signature.output),
        lanes_(lanes_of<T>(cpu.isa)),
        panels_{output_.channels, op.window.taps() * image_.shape[channel_axis], 2 * lanes_},
        padded_width_(op.window.columns.reach(round_up(output_.width, kernels_.pixels)) + 1),
        plane_(op.window.rows.reach(rows_per_pass) * padded_width_),
        threads_(cpu.threads_for(macs(op, signature) / lanes_)),
        planes_(scratch_.add<T>(image_.shape[channel_axis] * plane_ + lanes_, threads_)),
        unrounded_(scratch_.add<float>(is_float ? 0 : image_.shape[channel_axis] * plane_, threads_)),
        bias_(cpu, signature, scratch_) {
    const WindowAxis &down = op.window.rows, &across = op.window.columns;
    for (Index y = 0; y < down.span(); y += down.dilation)
      for (Index x = 0; x < across.span(); x += across.dilation)
        for (Index c = 0; c < image_.shape[channel_axis]; ++c) offsets_.push_back(c * plane_ + y * padded_width_ + x);
    weights_ = {
        cpu, signature, ConvOp::weights,
        rounded_to<T>(panel_recipe<float>(cpu.isa, weights_by_tap(signature.inputs[ConvOp::weights]), panels_, 1, 0)),
        scratch_};
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  ByteRange weights() const override { return weights_.constant_bytes(); }
  std::string algorithm() const override { return text(prefix_for<T>, "direct"); }
  bool uses_16_bits() const override { return !is_float; }

 private:
  static constexpr bool is_float = std::is_same_v<T, float>;
  static constexpr Index rows_per_pass = 8;  ///< that share one padded copy, which stays in the cache

  void execute(const Arguments& arguments) const override {
    const FloatMode mode(Denormals::flush);
    const T *const weights = weights_.get(arguments), *const bias = bias_.get(arguments);
    for_row_ranges(cpu_, threads_, output_, rows_per_pass, [&](const RowRange& range, int worker) {
      T* const planes = planes_.in(arguments.scratch, worker);
      if constexpr (is_float) {
        fill_planes(arguments.input<float>(ConvOp::image), range, planes);
      } else {
        float* const unrounded = unrounded_.in(arguments.scratch, worker);
        fill_planes(arguments.input<float>(ConvOp::image), range, unrounded);
        for (Index at = 0; at < image_.shape[channel_axis] * plane_; at += plane_)
          round_to(unrounded + at, op_.window.rows.reach(range.rows) * padded_width_, planes + at);
      }
      for (Index y = 0; y < range.rows; ++y)
        convolve_row(weights, bias, planes + y * op_.window.rows.stride * padded_width_,
                     static_cast<T*>(arguments.output) + output_.offset(range.n, range.first_row + y, 0));
    });
  }

  void fill_planes(const float* image, const RowRange& range, float* planes) const {
    const Index top = op_.window.rows.position(range.first_row, 0), before = op_.window.columns.before;
    const Index start = std::clamp<Index>(before, 0, padded_width_), channels = image_.shape[channel_axis];
    const Index end = std::clamp<Index>(before + image_.shape[column_axis], start, padded_width_);
    const Strides& strides = image_.strides;
    image += range.n * strides[batch_axis];
    for (Index y = top; y < top + op_.window.rows.reach(range.rows); ++y, planes += padded_width_) {
      const bool inside = y >= 0 && y < image_.shape[row_axis] && start < end;
      for (Index c = 0; c < channels; ++c) {
        float* const row = planes + c * plane_;
        std::fill_n(row, inside ? start : end, 0.0F);
        std::fill(row + end, row + padded_width_, 0.0F);
      }
      if (inside)
        copy_block<float>(
            cpu_.isa, {image + y * strides[row_axis] + (start - before) * strides[column_axis], strides[channel_axis],
                       strides[column_axis], planes + start, plane_, 1, channels, end - start});
    }
  }

  void convolve_row(const T* weights, const T* bias, const T* input, T* out) const {
    DirectRow<T> row{input, offsets_.data(), panels_.depth, output_.width};
    row.low = op_.activation.lowest<float>();
    row.high = op_.activation.highest<float>();
    row.out_stride = output_.pixel_stride;
    for (Index channel = 0; channel < output_.channels; channel += panels_.width) {
      row.channels = std::min(panels_.width, output_.channels - channel);
      row.weights = weights + channel * panels_.depth;
      if (bias) row.bias = bias + channel;
      row.out = out + channel;
      (row.channels > lanes_ ? kernels_.two_vectors : kernels_.one_vector)(row);
    }
    if (!op_.activation.only_clamps())
      activate_rows(cpu_.isa, op_.activation, out, output_.pixel_stride, output_.width, output_.channels);
  }

  const Cpu& cpu_;
  ConvOp op_;
  DirectKernels<T> kernels_;
  TensorDesc image_;
  PixelGrid output_;
  Index lanes_;
  Panels panels_;
  Index padded_width_, plane_;
  int threads_;
  ScratchLayout scratch_;
  ScratchLayout::Place<T> planes_;
  ScratchLayout::Place<float> unrounded_;
  Bias<T> bias_;
  std::vector<Index> offsets_;
  PackedInput<T, float> weights_;
};

}  // namespace tenon::detail

// Any convolution, as a matrix product of output pixels by output channels.
#pragma once

#include "tenon/cpu/elementwise.hpp"
#include "tenon/cpu/image.hpp"
#include "tenon/cpu/product.hpp"

namespace tenon::detail {

/// The output and the residual are matrices of pixels.
class IndirectConv final : public Kernel {
 public:
  IndirectConv(const Cpu& cpu, const ConvOp& op, const Signature& signature)
      : Kernel(signature),
        window_(op.window),
        image_(signature.inputs[ConvOp::image]),
        output_(signature.output),
        groups_(signature.inputs[ConvOp::weights].shape[group_axis]),
        has_bias_(is_present(signature.inputs[ConvOp::bias])),
        has_residual_(is_present(signature.inputs[ConvOp::residual])),
        residual_stride_(has_residual_ ? PixelGrid(signature.inputs[ConvOp::residual]).pixel_stride : 0),
        tap_columns_(rows_are_runs() ? 1 : window_.columns.size),
        depth_(image_.channels / groups_ * window_.columns.size / tap_columns_),
        product_(cpu,
                 {1, output_.pixels(), output_.channels / groups_, window_.rows.size * tap_columns_, depth_, groups_,
                  op.activation, activate_rows},
                 scratch_),
        zeros_(to_size(groups_ * depth_)) {
    const TensorDesc& weights = signature.inputs[ConvOp::weights];
    weights_ = {
        cpu, signature, ConvOp::weights,
        panel_recipe<float>(cpu.isa, weights_by_tap(weights), product_.panels(), groups_, weights.strides[group_axis]),
        scratch_};
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  ByteRange weights() const override { return weights_.constant_bytes(); }
  std::string algorithm() const override { return window_.taps() == 1 ? "1x1 GEMM" : "indirect GEMM"; }

 private:
  /// Whether each row of a window is one run of memory. It then counts as a single, deeper tap, which is
  /// what makes a first layer with three channels fast.
  bool rows_are_runs() const {
    const WindowAxis& columns = window_.columns;
    return groups_ == 1 && columns.dilation == 1 && image_.pixel_stride == image_.channels && columns.before <= 0 &&
           columns.position(output_.width - 1, columns.size) <= image_.width;
  }

  void execute(const Arguments& arguments) const override {
    Strip<float> whole;
    whole.b = weights_.get(arguments);
    whole.c = static_cast<float*>(arguments.output);
    whole.c_stride = output_.pixel_stride;
    whole.bias = optional_input(arguments, ConvOp::bias, has_bias_);
    whole.addend = optional_input(arguments, ConvOp::residual, has_residual_);
    whole.addend_stride = residual_stride_;
    product_.run(
        arguments, [&](Index) { return whole; },
        [&](Index pixel, Index count, const float** table) {
          locate(arguments.input<float>(ConvOp::image), pixel, count, table);
        });
  }

  /// Points each tap of `count` output pixels at its input pixel, or at zeros.
  void locate(const float* image, Index first_pixel, Index count, const float** table) const {
    const Index stride = window_.columns.stride, width = image_.width, pixel_stride = image_.pixel_stride;
    const float* const zeros = zeros_.data();
    if (reads_each_pixel_in_turn()) {
      for (Index i = 0; i < count; ++i) table[i] = image + (first_pixel + i) * pixel_stride;
      return;
    }
    ImageCursor at(first_pixel, output_.height, output_.width);
    for (Index done = 0, run = 0; done < count; done += run, at.advance(run)) {
      run = std::min(count - done, output_.width - at.x);
      const float** entry = table + done;
      for (Index tap_y = 0; tap_y < window_.rows.size; ++tap_y) {
        const Index y = window_.rows.position(at.y, tap_y);
        const Index row = image_.offset(at.n, y, 0), usable = image_.has_row(y) ? width : 0;
        for (Index tap_x = 0; tap_x < tap_columns_; ++tap_x, entry += count)
          for (Index i = 0, x = window_.columns.position(at.x, tap_x); i < run; ++i, x += stride)
            entry[i] = x >= 0 && x < usable ? image + row + x * pixel_stride : zeros;
      }
    }
  }

  bool reads_each_pixel_in_turn() const {
    const auto is_plain = [](const WindowAxis& axis) { return axis.size == 1 && axis.stride == 1 && axis.before == 0; };
    return is_plain(window_.rows) && is_plain(window_.columns) && image_.is_matrix() &&
           image_.height == output_.height && image_.width == output_.width;
  }

  Window window_;
  PixelGrid image_, output_;
  Index groups_;
  bool has_bias_, has_residual_;
  Index residual_stride_, tap_columns_, depth_;
  ScratchLayout scratch_;
  BlockedProduct<float> product_;
  PackedInput<float> weights_;
  std::vector<float> zeros_;
};

}  // namespace tenon::detail

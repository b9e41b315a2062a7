// What the convolution kernels share.
#pragma once

#include "tenon/gpu/lower/product.hpp"
#include "tenon/gpu/lower/weights.hpp"

namespace tenon::detail::gpu {

/// A ConvOp with its tensors. The image and the residual are on the device.
struct Convolution {
  ConvOp op;
  Operand image, weights, bias, residual, output;

  TENON_SETUP Index groups() const { return weights.desc.shape[group_axis]; }
  TENON_SETUP Index inputs() const { return weights.desc.shape[input_axis]; }
  TENON_SETUP Index outputs() const { return weights.desc.shape[output_axis]; }
  TENON_SETUP Index macs() const { return output.desc.elements() * inputs() * op.window.taps(); }
  TENON_SETUP bool ends_in_quads() const {
    return lies_in_quads(output.desc, channel_axis) && (!residual || lies_in_quads(residual.desc, channel_axis));
  }

  /// As [groups, tap rows, tap columns, inputs, outputs].
  TENON_SETUP Operand weights_by_tap() const {
    return weights.viewed_as(
        permuted(weights.desc, {group_axis, tap_row_axis, tap_column_axis, input_axis, output_axis}));
  }

  TENON_SETUP std::string name(const char* kind) const {
    return text(kind, ' ', image.desc.shape, " to ", output.desc.shape, " by ", op.window.rows.size, 'x',
                op.window.columns.size);
  }
};

/// An image as a batch of images, one for each group of its channels.
TENON_SETUP Operand in_groups(const Operand& image, Index groups) {
  if (!image) return image;
  const Shape split = spliced(image.desc.shape, channel_axis, 1, {groups, image.desc.shape[channel_axis] / groups});
  return image.viewed_as(permuted(*reshaped(image.desc, split), {1, 0, 2, 3, 4}));
}

TENON_SETUP Operand image_in_quads(Task& task, const Operand& image) {
  return lies_in_quads(image.desc, channel_axis) ? image : staged(task, image, in_quads(image.desc.shape));
}

}  // namespace tenon::detail::gpu

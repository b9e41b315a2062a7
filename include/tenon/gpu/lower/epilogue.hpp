// Where a product's results go, what happens to them on the way, and the kernels that do that for one which cannot.
#pragma once

#include "tenon/gpu/lower/elementwise.hpp"
#include "tenon/gpu/lower/images.hpp"

namespace tenon::detail::gpu {

/// What a product of quantised values has in place of alpha, beta and an activation.
struct Int8Epilogue {
  QuantizedEnding ending;
  Operand zeros =
      {};  ///< of the weights, like the bias, if the sums still hold them. The next column is then each row's sum.
};

/// The tensors are batches of images, with one more axis in front of those of ImageAxis. A pixel is a row of the
/// product, and a channel a column.
struct Epilogue {
  Operand output, addend;
  Operand bias;  ///< [batches, columns in whole quads]
  float alpha = 1, beta = 1;
  UnaryFunction activation = {};
  Operand scales = {};  ///< like the bias, and in the same memory
  std::optional<Int8Epilogue> int8 = {};

  bool has_row_sums() const { return int8 && int8->zeros; }
  Index batches() const { return output.desc.shape[0]; }
  Index columns() const { return output.desc.shape[1 + channel_axis]; }
  Index quads() const { return ceil_div(columns() + (has_row_sums() ? 1 : 0), 4); }
  Index rows() const { return output.desc.elements() / batches() / columns(); }
};

TENON_SETUP std::int32_t offset_or_none(const Operand& place) { return place ? word(place.desc.offset) : -1; }

TENON_SETUP Index stride_of(const TensorDesc& desc, int axis) {
  return is_present(desc) && desc.shape[axis] > 1 ? desc.strides[axis] : 0;
}

/// A batch of images as [batches, pixels, channels], if their pixels are evenly spaced.
TENON_SETUP std::optional<TensorDesc> as_matrices(const TensorDesc& images) {
  const Shape& shape = images.shape;
  return reshaped(permuted(images, {0, 1, 3, 4, 2}), {shape[0], shape[1] * shape[3] * shape[4], shape[2]});
}

/// The reverse, with each matrix as one row of pixels.
TENON_SETUP TensorDesc as_images(const TensorDesc& matrices) {
  return with_axis(with_axis(permuted(matrices, {0, 2, 1}), 2), 1);
}

TENON_SETUP Specialization finishing_kernel(const Epilogue& epilogue) {
  if (epilogue.int8) return {Source::int8_finish};
  return {Source::finish, {activation_constant(epilogue.activation)}};
}
TENON_SETUP Bindings finishing_places(const Epilogue& epilogue, const Operand& sums) {
  return {sums, epilogue.scales ? epilogue.scales : epilogue.bias, epilogue.addend, epilogue.output};
}

/// `sums` is [splits, batches, rows, columns in whole quads].
TENON_SETUP void launch_epilogue(Task& task, const Epilogue& epilogue, const Operand& sums, Index splits) {
  const auto with_shape = [&](auto p) {
    const auto image_of = [](const Operand& place) {
      return place_of(place ? without_axis(place.desc, 0) : TensorDesc());
    };
    p.result = image_of(epilogue.output);
    p.addend = image_of(epilogue.addend);
    p.result_batch = word(stride_of(epilogue.output.desc, 0));
    p.addend_batch = word(stride_of(epilogue.addend.desc, 0));
    p.adds = bool(epilogue.addend);
    p.bias_offset = offset_or_none(epilogue.bias);
    p.scales_offset = offset_or_none(epilogue.scales);
    p.splits = word(splits);
    p.batches = word(epilogue.batches());
    p.rows = word(epilogue.rows());
    p.quads = word(epilogue.quads());
    p.columns = word(epilogue.columns());
    return Parameters(p);
  };
  FinishParameters of_reals{};
  of_reals.activation = settings_of(epilogue.activation);
  of_reals.alpha = epilogue.alpha;
  of_reals.beta = epilogue.beta;
  Int8FinishParameters of_int8{};
  if (epilogue.int8) {
    of_int8.ending = epilogue.int8->ending;
    of_int8.zeros_offset = offset_or_none(epilogue.int8->zeros);
    of_int8.has_row_sums = epilogue.has_row_sums();
  }
  const Bindings places = finishing_places(epilogue, sums);
  const Index elements = epilogue.output.desc.elements();
  task.launch(task.shader(finishing_kernel(epilogue), places),
              epilogue.int8 ? with_shape(of_int8) : with_shape(of_reals), places, elements, 16 * elements * splits);
}

}  // namespace tenon::detail::gpu

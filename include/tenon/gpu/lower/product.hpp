// The tiled product under GEMM and convolution on the GPU.
#pragma once

#include "tenon/gpu/lower/elementwise.hpp"
#include "tenon/gpu/lower/images.hpp"
#include "tenon/gpu/lower/tiles.hpp"
#include "tenon/gpu/tuner.hpp"

namespace tenon::detail::gpu {

/// Where a product's results go, and what happens to them on the way. The tensors are batches of images, with
/// one more axis in front of those of ImageAxis. A pixel is a row of the product, and a channel a column.
struct Epilogue {
  Operand output, addend;
  Operand bias;  ///< [batches, columns in whole quads]
  float alpha = 1, beta = 1;
  UnaryFunction activation = {};

  Index batches() const { return output.desc.shape[0]; }
  Index columns() const { return output.desc.shape[1 + channel_axis]; }
  Index quads() const { return ceil_div(columns(), 4); }
  Index rows() const { return output.desc.elements() / batches() / columns(); }
  std::int32_t bias_offset() const { return bias ? word(bias.desc.offset) : -1; }
};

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

/// `sums` is [splits, batches, rows, columns in whole quads].
TENON_SETUP void launch_epilogue(Task& task, const Epilogue& epilogue, const Operand& sums, Index splits) {
  const auto image_of = [](const Operand& place) {
    return place_of(place ? without_axis(place.desc, 0) : TensorDesc());
  };
  const FinishParameters p{image_of(epilogue.output),
                           image_of(epilogue.addend),
                           settings_of(epilogue.activation),
                           word(stride_of(epilogue.output.desc, 0)),
                           word(stride_of(epilogue.addend.desc, 0)),
                           bool(epilogue.addend),
                           epilogue.bias_offset(),
                           word(splits),
                           word(epilogue.batches()),
                           word(epilogue.rows()),
                           word(epilogue.quads()),
                           word(epilogue.columns()),
                           0,
                           epilogue.alpha,
                           epilogue.beta};
  const Index elements = epilogue.output.desc.elements();
  task.launch(Source::finish, {activation_constant(epilogue.activation)}, p,
              {sums, epilogue.bias, epilogue.addend, epilogue.output}, elements, 16 * elements * splits);
}

struct Product {
  Operand a;  ///< a batch of images like the output, with its channels in quads
  Window window;
  Operand b;  ///< [batches, taps * channels of a, columns in quads], in one memory with the bias
  Epilogue epilogue;

  Index tap_depth() const { return a.desc.shape[1 + channel_axis] / 4; }
  ProductSize size() const {
    return {epilogue.batches(), epilogue.rows(), epilogue.quads(), window.taps() * tap_depth()};
  }

  bool is_windowed() const {
    const auto is_plain = [&](const WindowAxis& axis, int which) {
      return axis.size == 1 && axis.stride == 1 && axis.before == 0 &&
             a.desc.shape[1 + which] == epilogue.output.desc.shape[1 + which];
    };
    return !is_plain(window.rows, row_axis) || !is_plain(window.columns, column_axis) || !as_matrices(a.desc);
  }
};

TENON_SETUP bool launch_tiles(Task& task, const Product& product, const Tiling& tiling) {
  const Tile& tile = tiling.tile;
  const ProductSize size = product.size();
  const auto takes_quads = [](const Operand& place) {
    return lies_in_quads(place.desc, 1 + channel_axis) && as_matrices(place.desc);
  };
  const bool fuses_epilogue = tiling.splits == 1 && takes_quads(product.epilogue.output) &&
                              (!product.epilogue.addend || takes_quads(product.epilogue.addend));
  const TensorDesc sums = dense(DataType::float32, {tiling.splits * size.batches, size.rows, 4 * size.quads});
  const Epilogue epilogue = fuses_epilogue ? product.epilogue : Epilogue{task.temporary(as_images(sums)), {}, {}};

  const bool windowed = product.is_windowed();
  const Bindings places{product.a, product.b, epilogue.addend, epilogue.output};
  const ShaderPtr shader =
      task.sized_shader(tile.slab > 0 ? Source::product_in_local_memory : Source::product_in_registers,
                        {word(tile.group_size()), activation_constant(epilogue.activation), windowed, word(tile.rows),
                         word(tile.quads), word(tile.across), word(tile.slab)},
                        places);
  if (!shader->fits || task.scratch_bytes() > task.gpu().hardware.max_buffer_bytes) return false;

  const TensorDesc out = *as_matrices(epilogue.output.desc),
                   addend = epilogue.addend ? *as_matrices(epilogue.addend.desc) : TensorDesc();
  const TensorDesc &a = product.a.desc, &b = product.b.desc;
  ProductParameters p{};
  p.a = place_of(without_axis(a, 0));
  p.a.channel = word(stride_of(a, 0));
  if (!windowed) p.a.column = word(stride_of(*as_matrices(a), 1));
  p.window = sliding(product.window);
  p.activation = settings_of(epilogue.activation);
  p.out_height = word(product.epilogue.output.desc.shape[1 + row_axis]);
  p.out_width = word(product.epilogue.output.desc.shape[1 + column_axis]);
  p.rows = word(size.rows);
  p.quads = word(size.quads);
  p.tap_depth = word(product.tap_depth());
  p.depth = word(size.depth);
  p.split_depth = word(ceil_div(size.depth, tiling.splits));
  p.batches = word(size.batches);
  p.b_offset = word(b.offset);
  p.b_batch = word(stride_of(b, 0));
  p.b_row = word(b.strides[1]);
  p.bias_offset = epilogue.bias_offset();
  p.out_offset = word(out.offset);
  p.out_batch = word(stride_of(out, 0));
  p.out_row = word(stride_of(out, 1));
  p.adds = bool(epilogue.addend);
  p.addend_offset = word(addend.offset);
  p.addend_batch = word(stride_of(addend, 0));
  p.addend_row = word(stride_of(addend, 1));
  p.alpha = epilogue.alpha;
  p.beta = epilogue.beta;
  p.groups_across = word(ceil_div(size.quads, tile.group_quads()));
  p.groups_down = word(ceil_div(size.rows, tile.group_rows()));
  task.launch(shader, p, places, tiling.splits * size.batches * p.groups_down * p.groups_across * tile.group_size(),
              16 * size.batches * size.rows * size.quads * size.depth);
  task.note(text(windowed ? "implicit GEMM, " : "GEMM, ", tiling.name()));
  if (!fuses_epilogue) launch_epilogue(task, product.epilogue, epilogue.output, tiling.splits);
  return true;
}

TENON_SETUP void launch_product(Task& task, const Product& product) {
  const ProductSize size = product.size();
  std::vector<Variant> variants;
  for (const Tiling& tiling : tilings_by_promise(task.gpu().hardware, size))
    variants.push_back(
        {tiling.name(), [&product, tiling](Task& trial) { return launch_tiles(trial, product, tiling); }});
  const std::string layer = text("product ", Shape{size.batches, size.rows, 4 * size.quads, 4 * size.depth},
                                 product.is_windowed() ? text(" of ", product.window.taps(), " taps") : "");
  Tuner<>(task, layer, variants).choose(16 * size.batches * size.rows * size.quads * size.depth);
}

}  // namespace tenon::detail::gpu

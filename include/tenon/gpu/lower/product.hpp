// The tiled product under GEMM and convolution on the GPU.
#pragma once

#include "tenon/gpu/lower/epilogue.hpp"
#include "tenon/gpu/lower/tiles.hpp"
#include "tenon/gpu/tuner.hpp"

namespace tenon::detail::gpu {

/// Quantised operands are given as words of four.
struct Product {
  Operand a;  ///< a batch of images like the output, with its channels in quads
  Window window;
  Operand b;  ///< [batches, taps * channels of a, columns in quads], in one memory with the bias
  Epilogue epilogue;
  bool has_open_columns = false;       ///< whose number may follow from the size of a network's input
  std::int32_t padding = 0, flip = 0;  ///< of a quantised image: see kernels/product/int8.h

  Index tap_depth() const { return a.desc.shape[1 + channel_axis] / 4; }

  TENON_SETUP ProductTraits traits(const Task& task) const {
    const bool is_int8 = epilogue.int8.has_value();
    return {epilogue.batches(),
            epilogue.rows(),
            epilogue.quads(),
            window.taps() * tap_depth(),
            task.holds_halves(a) && task.holds_halves(b),
            !is_int8 && epilogue.scales,
            !is_int8 && task.can_read_as_image(a) && task.can_read_as_image(b),
            is_int8,
            task.signature().sizes == Sizes::fixed};
  }

  TENON_SETUP bool is_windowed() const {
    const auto is_plain = [&](const WindowAxis& axis, int which) {
      return axis.size == 1 && axis.stride == 1 && axis.before == 0 &&
             a.desc.shape[1 + which] == epilogue.output.desc.shape[1 + which];
    };
    return !is_plain(window.rows, row_axis) || !is_plain(window.columns, column_axis) || !as_matrices(a.desc);
  }
};

/// `epilogue` is the one that the tiles do themselves.
TENON_SETUP ProductSizes sizes_of(const Product& product, const ProductTraits& size, const Tiling& tiling,
                                  const Epilogue& epilogue) {
  const TensorDesc out = *as_matrices(epilogue.output.desc),
                   addend = epilogue.addend ? *as_matrices(epilogue.addend.desc) : TensorDesc();
  const TensorDesc &a = product.a.desc, &b = product.b.desc;
  ProductSizes s{};
  s.a = place_of(without_axis(a, 0));
  s.a.channel = word(stride_of(a, 0));
  if (!product.is_windowed()) s.a.column = word(stride_of(*as_matrices(a), 1));
  for (std::int32_t* position : {&s.a.offset, &s.a.image, &s.a.row, &s.a.column, &s.a.channel}) *position /= 4;
  s.window = sliding(product.window);
  s.out_height = word(product.epilogue.output.desc.shape[1 + row_axis]);
  s.out_width = word(product.epilogue.output.desc.shape[1 + column_axis]);
  const WindowAxis &down = product.window.rows, &across = product.window.columns;
  const Index back = (1 - across.size) * across.dilation;
  s.next = {word(product.tap_depth()),
            word(across.size),
            s.a.offset,
            word(across.dilation),
            word(across.dilation * s.a.column - product.tap_depth()),
            word(down.dilation),
            word(back),
            word(down.dilation * s.a.row + back * s.a.column - product.tap_depth())};
  s.last_row = word(size.rows - 1);
  s.last_quad = word(size.quads - 1);
  s.rows = word(size.rows);
  s.quads = word(size.quads);
  s.tap_depth = word(product.tap_depth());
  s.depth = word(size.depth);
  s.split_depth = word(round_up(ceil_div(size.depth, tiling.splits), std::max<Index>(tiling.tile.slab, 1)));
  s.batches = word(size.batches);
  s.splits = word(tiling.splits);
  s.b_offset = word(b.offset / 4);
  s.b_batch = word(stride_of(b, 0) / 4);
  s.b_row = word(b.strides[1] / 4);
  s.bias_offset = offset_or_none(epilogue.bias);
  s.scales_offset = offset_or_none(epilogue.scales);
  s.out_offset = word(out.offset);
  s.out_batch = word(stride_of(out, 0));
  s.out_row = word(stride_of(out, 1));
  s.adds = bool(epilogue.addend);
  s.addend_offset = word(addend.offset);
  s.addend_batch = word(stride_of(addend, 0));
  s.addend_row = word(stride_of(addend, 1));
  s.groups_across = word(ceil_div(size.quads, tiling.tile.group_quads()));
  s.groups_down = word(ceil_div(size.rows, tiling.tile.group_rows()));
  return s;
}

TENON_SETUP Specialization kernel_for(const Product& product, const Tiling& tiling, const Epilogue& epilogue,
                                      bool with_dots) {
  const Tile& tile = tiling.tile;
  const bool is_local = tile.method == Method::local_memory;
  Source source = is_local ? Source::product_in_local_memory : Source::product_in_registers;
  if (tile.method == Method::matrices) source = Source::product_by_matrices;
  if (tiling.multiplies_halves) source = Source::half_product_in_registers;
  if (epilogue.int8) source = is_local ? Source::int8_product_in_local_memory : Source::int8_product_in_registers;
  if (with_dots) source = is_local ? Source::int8_dots_in_local_memory : Source::int8_dots_in_registers;
  return {source,
          {epilogue.int8 ? product.flip : activation_constant(epilogue.activation), product.is_windowed(),
           word(tile.rows), word(tile.quads), word(tile.across), word(tile.slab)},
          tile.group_size(),
          tiling.reads_images};
}

/// For tiles that only write their sums.
TENON_SETUP Epilogue plain_epilogue(Task& task, const ProductTraits& size, Index splits) {
  const TensorDesc sums =
      dense(size.is_int8 ? DataType::int32 : DataType::float32, {splits * size.batches, size.rows, 4 * size.quads});
  Epilogue epilogue{task.temporary(as_images(sums)), {}, {}};
  if (size.is_int8) epilogue.int8.emplace().ending.result = 1;
  return epilogue;
}

/// Whether the columns are whole quads decides which kernels a product takes, and which of its operands are copied.
TENON_SETUP void prepare_for_other_columns(Task task, const Product& product, const Tiling& tiling) {
  const Epilogue plain = plain_epilogue(task, product.traits(task), 1);
  for (const Epilogue* epilogue : {&product.epilogue, &plain})
    task.prepare_for_other_sizes(kernel_for(product, tiling, *epilogue, false),
                                 {product.a, product.b, epilogue->addend, epilogue->output});
  task.prepare_for_other_sizes(finishing_kernel(product.epilogue), finishing_places(product.epilogue, plain.output));
  for (const Operand& operand : {product.a, product.b})
    task.prepare_for_other_sizes({Source::copy}, {operand, Operand(), Operand(), operand});
}

TENON_SETUP void launch_tiles(Task& task, const Product& product, const Tiling& tiling) {
  const ProductTraits size = product.traits(task);
  const auto takes_quads = [](const Operand& place) {
    return !place || (lies_in_quads(place.desc, 1 + channel_axis) && as_matrices(place.desc));
  };
  const bool fuses_epilogue = tiling.splits == 1 && takes_quads(product.epilogue.output) &&
                              takes_quads(product.epilogue.addend) && !product.epilogue.has_row_sums();
  const Epilogue epilogue = fuses_epilogue ? product.epilogue : plain_epilogue(task, size, tiling.splits);
  const ProductSizes sizes = sizes_of(product, size, tiling, epilogue);
  const Bindings places{product.a, product.b, epilogue.addend, epilogue.output};

  bool with_dots = size.is_int8 && task.hardware().extras.dot_products;
  const auto kernel = [&] { return kernel_for(product, tiling, epilogue, with_dots).with_sizes(sizes); };
  if (with_dots && !Task(task).shader(kernel(), places)) with_dots = false;
  const Parameters parameters =
      epilogue.int8
          ? Parameters(Int8ProductParameters{sizes, epilogue.int8->ending, product.padding, 0, 0, 0})
          : Parameters(ProductParameters{sizes, settings_of(epilogue.activation), epilogue.alpha, epilogue.beta, 0, 0});
  const Index groups = tiling.splits * size.batches * sizes.groups_down * sizes.groups_across;
  task.launch(task.shader(kernel(), places), parameters, places, groups * tiling.tile.group_size(),
              (size.is_int8 && !with_dots ? 64 : 16) * size.batches * size.rows * size.quads * size.depth);
  task.note(text(size.is_int8 ? "int8 " : "", product.is_windowed() ? "implicit GEMM" : "GEMM",
                 with_dots ? " by dot products, " : ", ", tiling.name()));
  if (!fuses_epilogue) launch_epilogue(task, product.epilogue, epilogue.output, tiling.splits);
  if (product.has_open_columns && task.signature().sizes == Sizes::open)
    prepare_for_other_columns(task, product, tiling);
}

TENON_SETUP void launch_product(Task& task, const Product& product) {
  const ProductTraits size = product.traits(task);
  std::vector<Variant> variants;
  for (const Tiling& tiling : tilings_by_promise(task.hardware(), size))
    variants.push_back({tiling.name(), [&product, tiling](Task& trial) { launch_tiles(trial, product, tiling); }});
  const Index depth = (size.is_int8 ? 16 : 4) * size.depth;
  const std::string layer = text("product ", Shape{size.batches, size.rows, 4 * size.quads, depth},
                                 product.is_windowed() ? text(" of ", product.window.taps(), " taps") : "",
                                 size.is_int8      ? " of int8"
                                 : size.has_halves ? " of halves"
                                                   : "");
  Tuner<>(task, layer, variants).choose(size.batches * size.rows * 4 * size.quads * depth);
}

}  // namespace tenon::detail::gpu

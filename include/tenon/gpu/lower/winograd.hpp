// 3x3 convolution by Winograd's method on the GPU: a transform, a batch of products, and a transform back.
#pragma once

#include "tenon/gpu/lower/convolution.hpp"

namespace tenon::detail::gpu {

TENON_SETUP std::string winograd_name(Index side) { return text("Winograd F(", side, ",3)"); }

TENON_SETUP bool suits_winograd(const Task& task, const Convolution& conv) {
  const auto suits = [](const WindowAxis& axis) { return axis.size == 3 && axis.stride == 1 && axis.dilation == 1; };
  constexpr Index max_inputs_to_repair = longest_loop / 3;  // a thread there takes 36 taps for each quad of them
  return conv.inputs() <= max_inputs_to_repair && suits(conv.op.window.rows) && suits(conv.op.window.columns) &&
         conv.groups() == 1 && std::min(conv.inputs(), conv.outputs()) >= 16 && task.constant_of(conv.weights) &&
         (!conv.bias || task.constant_of(conv.bias));
}

/// How much each of three taps adds to one position. It must match the points of the kernels.
TENON_SETUP std::array<float, 3> winograd_factors(Index side, Index position) {
  if (position == 0) return {1, 0, 0};
  if (position == side + 1) return {0, 0, 1};
  const float point = (position % 2 == 1 ? 1.0F : -1.0F) * (side == 2 ? 1 : position < 3 ? 0.707106781F : 1.41421356F);
  const float scale = side == 2 ? 0.5F : position < 3 ? -2.0F / 3 : 1.0F / 6;
  return {scale, scale * point, scale * point * point};
}

/// After the transformed weights come a bias, and the plain taps.
TENON_SETUP Index plain_taps_offset(const TensorDesc& transformed) {
  return transformed.elements() + transformed.shape[2];
}
TENON_SETUP TensorDesc all_winograd_weights(const TensorDesc& transformed) {
  return dense(DataType::float32, {plain_taps_offset(transformed) + 9 * transformed.strides[0]});
}

/// [positions, inputs, outputs], both in whole quads.
TENON_SETUP Operand winograd_weights(Task& task, const Convolution& conv, Index side, const TensorDesc& transformed) {
  const Index span = side + 2, length = transformed.strides[0];
  std::vector<Piece> pieces{
      {conv.weights_by_tap(), dense(DataType::float32, {1, 3, 3, transformed.shape[1], transformed.shape[2]})}};
  if (conv.bias) pieces.push_back(bias_piece(conv.bias, transformed.elements(), 1));
  return packed_constants(task, pieces, all_winograd_weights(transformed), {side}, [&](std::byte* bytes) {
    float* const taps = reinterpret_cast<float*>(bytes) + plain_taps_offset(transformed);
    std::vector<float> rows(to_size(3 * length));
    write_on_host(task, pieces[0], reinterpret_cast<std::byte*>(taps));
    if (conv.bias) write_on_host(task, pieces[1], bytes);
    const auto combine = [side](Index position, const float* three, Index count, float* out) {
      const std::array<float, 3> f = winograd_factors(side, position);
      for (Index i = 0; i < count; ++i)
        out[i] = f[0] * three[i] + f[1] * three[count + i] + f[2] * three[2 * count + i];
    };
    for (Index y = 0; y < span; ++y) {
      combine(y, taps, 3 * length, rows.data());
      for (Index x = 0; x < span; ++x)
        combine(x, rows.data(), length, reinterpret_cast<float*>(bytes) + (y * span + x) * length);
    }
  });
}

TENON_SETUP void launch_winograd(Task& task, const Convolution& conv, Index side) {
  const Shape& shape = conv.output.desc.shape;
  const Index down = ceil_div(shape[row_axis], side), across = ceil_div(shape[column_axis], side),
              tiles = shape[batch_axis] * down * across;
  const Index positions = (side + 2) * (side + 2), inputs = round_up(conv.inputs(), 4),
              outputs = round_up(conv.outputs(), 4);
  const Operand image = image_in_quads(task, conv.image);
  const Operand spread = task.temporary(dense(DataType::float32, {positions, tiles, inputs}));
  const Operand products = task.temporary(dense(DataType::float32, {positions, tiles, outputs}));
  const bool fuses_epilogue = conv.ends_in_quads();
  const Operand result = fuses_epilogue ? conv.output : task.temporary(in_quads(shape)),
                residual = fuses_epilogue ? conv.residual : Operand();
  const UnaryFunction activation = fuses_epilogue ? conv.op.activation : UnaryFunction();
  const TensorDesc transformed = dense(DataType::float32, {positions, inputs, outputs});
  if (all_winograd_weights(transformed).dense_bytes() > task.hardware().max_buffer_bytes)
    return task.refuse("the transformed weights do not fit a buffer");

  WinogradParameters p{{place_of(image.desc), place_of(residual.desc), word(across), word(down), word(tiles),
                        word(inputs / 4), word(conv.op.window.rows.before), word(conv.op.window.columns.before),
                        bool(residual), conv.bias ? word(transformed.elements()) : -1},
                       settings_of(activation)};
  WinogradSizes& sizes = p.sizes;
  task.note(winograd_name(side));
  task.launch(Specialization{Source::winograd_input, {activation_constant({}), word(side)}}.with_sizes(sizes), p,
              {image, Operand(), Operand(), spread}, (side + 2) * tiles * inputs / 4, 16 * spread.desc.elements());
  if (task.is_refused()) return;
  const Operand weights = winograd_weights(task, conv, side, transformed).viewed_as(transformed);
  launch_product(
      task,
      {spread.viewed_as(as_images(spread.desc)), {}, weights, {products.viewed_as(as_images(products.desc)), {}, {}}});
  sizes.pixels = place_of(result.desc);
  sizes.quads = word(outputs / 4);
  task.launch(Specialization{Source::winograd_output, {activation_constant(activation), word(side)}}.with_sizes(sizes),
              p, {products, weights, residual, result}, side * tiles * outputs / 4, 16 * products.desc.elements());
  const RepairParameters repair{place_of(image.desc),
                                sizes.pixels,
                                sizes.addend,
                                p.activation,
                                word(side),
                                word(across),
                                word(shape[batch_axis]),
                                sizes.quads,
                                sizes.top,
                                sizes.left,
                                sizes.adds,
                                sizes.bias_offset,
                                word(inputs / 4),
                                word(plain_taps_offset(transformed)),
                                0,
                                0};
  const Index runs = shape[batch_axis] * shape[row_axis] * across * outputs / 4;
  task.launch({Source::winograd_repair, {activation_constant(activation)}}, repair, {image, weights, residual, result},
              runs, 16 * runs);
  if (!fuses_epilogue)
    launch_epilogue(task, {in_groups(conv.output, 1), in_groups(conv.residual, 1), {}, 1, 1, conv.op.activation},
                    result, 1);
}

}  // namespace tenon::detail::gpu

// Matrix products on the GPU.
#pragma once

#include "tenon/gpu/lower/product.hpp"
#include "tenon/gpu/lower/weights.hpp"

namespace tenon::detail::gpu {

/// [..., rows, columns] as [batches, rows, columns], if strides can express that.
TENON_SETUP std::optional<TensorDesc> with_one_batch_axis(const TensorDesc& desc) {
  const int rank = desc.rank();
  return reshaped(desc, joined({sub_shape(desc.shape, 0, rank - 2).elements()}, sub_shape(desc.shape, rank - 2, rank)));
}

TENON_SETUP Operand batched(Task& task, const Operand& given) {
  const Operand place =
      with_one_batch_axis(given.desc) ? given : staged(task, given, dense(given.desc.type, given.desc.shape));
  return place.viewed_as(*with_one_batch_axis(place.desc));
}

/// Row-major matrices with whole quads of columns, and with `rows` rows. One that all batches share is packed once.
TENON_SETUP Operand matrices_in_quads(Task& task, const Operand& place, Index rows) {
  const Shape& shape = place.desc.shape;
  if (lies_in_quads(place.desc, 2) && shape[1] == rows && !task.constant_of(place)) return place;
  const TensorDesc distinct = narrowed(place.desc, 0, 0, place.desc.strides[0] == 0 ? 1 : shape[0]);
  const Operand copy = staged(task, place.viewed_as(distinct),
                              dense(stored_type(task, place), {distinct.shape[0], rows, round_up(shape[2], 4)}));
  return copy.viewed_as(broadcast_to(copy.desc, spliced(copy.desc.shape, 0, 1, {shape[0]})));
}

TENON_SETUP void launch_gemm(Task& task, const GemmOp& op, const PerInput<Operand>& inputs, const Operand& output) {
  const Operand result =
      with_one_batch_axis(output.desc) ? output : task.temporary(dense(output.desc.type, output.desc.shape));
  Operand c = batched(task, result), a = batched(task, inputs[GemmOp::a]), b = batched(task, inputs[GemmOp::b]);
  Operand addend = inputs[GemmOp::addend] ? uploaded(task, batched(task, inputs[GemmOp::addend])) : Operand();
  a = matrices_in_quads(task, a, a.desc.shape[1]);
  const Index depth = a.desc.shape[2];

  // Batches that share b and continue each other's rows are one taller product.
  const auto as_one = [](const Operand& place) {
    return reshaped(place.desc, {1, place.desc.shape[0] * place.desc.shape[1], place.desc.shape[2]});
  };
  if (stride_of(b.desc, 0) == 0 && as_one(a) && as_one(c) && (!addend || as_one(addend)))
    for (Operand* place : {&a, &c, &addend})
      if (*place) place->desc = *as_one(*place);

  const bool has_weights = task.constant_of(b);
  Operand scales;
  if (has_weights && a.desc.shape[0] == 1) {
    const TensorDesc place = dense(DataType::float32, {1, depth, round_up(b.desc.shape[2], 4)});
    const PackedWeights packed = pack_weights(task, {b.viewed_as(narrowed(b.desc, 0, 0, 1)), place}, {}, 1, a);
    b = packed.weights.viewed_as(place);
    scales = packed.scales;
  } else {
    b = matrices_in_quads(task, b, depth);
  }

  for (Operand* place : {&a, &c, &addend})
    if (*place) place->desc = as_images(place->desc);
  const Epilogue epilogue{c,     addend, {}, static_cast<float>(op.alpha), static_cast<float>(op.beta), op.activation,
                          scales};
  launch_product(task, {a, {}, b, epilogue, /*has_open_columns=*/!has_weights});
  if (result.storage != output.storage) launch_copy(task, result, output);
}

TENON_SETUP void lower(Task& task, const GemmOp& op) {
  launch_gemm(task, op, {task.input(GemmOp::a), task.input(GemmOp::b), task.input(GemmOp::addend)}, task.output());
}

}  // namespace tenon::detail::gpu

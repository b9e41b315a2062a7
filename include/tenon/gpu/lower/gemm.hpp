// Matrix products on the GPU.
#pragma once

#include "tenon/gpu/lower/product.hpp"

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
                              dense(DataType::float32, {distinct.shape[0], rows, round_up(shape[2], 4)}));
  return copy.viewed_as(broadcast_to(copy.desc, spliced(copy.desc.shape, 0, 1, {shape[0]})));
}

TENON_SETUP void lower(Task& task, const GemmOp& op) {
  const Operand output = task.output();
  const Operand result =
      with_one_batch_axis(output.desc) ? output : task.temporary(dense(output.desc.type, output.desc.shape));
  Operand c = batched(task, result), a = batched(task, task.input(GemmOp::a)), b = batched(task, task.input(GemmOp::b));
  Operand addend = task.input(GemmOp::addend) ? uploaded(task, batched(task, task.input(GemmOp::addend))) : Operand();
  a = matrices_in_quads(task, a, a.desc.shape[1]);
  b = matrices_in_quads(task, b, a.desc.shape[2]);

  // Batches that share b and continue each other's rows are one taller product.
  const auto as_one = [](const Operand& place) {
    return reshaped(place.desc, {1, place.desc.shape[0] * place.desc.shape[1], place.desc.shape[2]});
  };
  if (b.desc.strides[0] == 0 && as_one(a) && as_one(c) && (!addend || as_one(addend)))
    for (Operand* place : {&a, &c, &addend})
      if (*place) place->desc = *as_one(*place);

  for (Operand* place : {&a, &c, &addend})
    if (*place) place->desc = as_images(place->desc);
  launch_product(task,
                 {a, {}, b, {c, addend, {}, static_cast<float>(op.alpha), static_cast<float>(op.beta), op.activation}});
  if (result.storage != output.storage) launch_copy(task, result, output);
}

}  // namespace tenon::detail::gpu

// Attention on the GPU: in one kernel, or as the two products and the softmax that it stands for.
#pragma once

#include "tenon/gpu/lower/gemm.hpp"
#include "tenon/gpu/lower/reduce.hpp"

namespace tenon::detail::gpu {

inline constexpr char attention_in_one[] = "attention in one pass", attention_in_three[] = "attention by products";

TENON_SETUP void launch_attention_by_products(Task& task, const AttentionOp& op) {
  const Operand queries = task.input(AttentionOp::queries), keys = task.input(AttentionOp::keys);
  const int last = queries.rank() - 1;
  const Shape shape = spliced(queries.shape(), last, 1, {keys.shape()[last]});
  const Operand scores = task.temporary(dense(DataType::float32, shape));
  const Operand weights = task.temporary(dense(stored_type(task, task.input(AttentionOp::values)), shape));
  task.note(attention_in_three);
  launch_gemm(task, {op.scale, 1, {}}, {queries, keys, task.input(AttentionOp::bias)}, scores);
  launch_softmax(task, {}, scores, weights);
  launch_gemm(task, {}, {weights, task.input(AttentionOp::values)}, task.output());
}

TENON_SETUP void launch_attention_in_one_pass(Task& task, const AttentionOp& op) {
  constexpr Index widest = 128, max_keys = 4096, queries_of_a_group = 16, group_size = 64, local_bytes = 13 << 10;
  const Operand bias = uploaded(task, task.input(AttentionOp::bias)), output = task.output();
  const int last = output.rank() - 1;
  Operand queries = task.input(AttentionOp::queries), keys = task.input(AttentionOp::keys),
          values = task.input(AttentionOp::values);
  keys.desc = transposed(keys.desc);
  const Index depth = queries.shape()[last], count = keys.shape()[last - 1], width = values.shape()[last];
  if (std::max(depth, width) > widest || count > max_keys || !lies_in_quads(output.desc, last) ||
      task.hardware().local_bytes < local_bytes || task.hardware().max_group_size < group_size)
    return task.refuse("this attention does not fit one kernel");

  const auto padded = [&](const Operand& x) {
    return dense(DataType::float32, spliced(x.shape(), last, 1, {round_up(x.shape()[last], 4)}));
  };
  const auto in_quads = [&](const Operand& x) {
    return lies_in_quads(x.desc, last) && !task.constant_of(x) ? x : staged(task, x, padded(x));
  };
  queries = in_quads(queries);
  if (bias) {  // which takes the buffer of the values
    TensorDesc after = padded(values);
    after.offset = padded(keys).elements();
    const Operand both = packed(task, {{keys, padded(keys)}, {values, after}},
                                dense(DataType::float32, {after.offset + after.elements()}));
    keys = both.viewed_as(padded(keys));
    values = both.viewed_as(after);
  } else {
    keys = in_quads(keys);
    values = in_quads(values);
  }

  std::array<TensorDesc, 5> batches{queries.desc, keys.desc, values.desc, bias ? bias.desc : output.desc, output.desc};
  for (TensorDesc& desc : batches) desc = without_axis(without_axis(desc, last), last - 1);
  const LoopNest<5> nest({&batches[0], &batches[1], &batches[2], &batches[3], &batches[4]});
  if (nest.depth() > 2) return task.refuse("this attention has too many batch axes for one kernel");
  const auto strides = [&](std::size_t level) {
    const auto& all = nest[level].strides;
    return Int4{word(all[0]), word(all[1]), word(all[2]), word(all[3])};
  };
  const auto row = [&](const Operand& x) { return word(stride_of(x.desc, last - 1)); };
  const Index rows = queries.shape()[last - 1];
  const AttentionParameters p{
      {word(queries.desc.offset), word(keys.desc.offset), word(values.desc.offset), word(bias.desc.offset)},
      strides(1),
      strides(0),
      {row(queries), row(keys), row(values), row(bias)},
      word(output.desc.offset),
      word(nest[1].strides[4]),
      word(nest[0].strides[4]),
      row(output),
      word(nest[0].extent),
      word(rows),
      word(count),
      word(stride_of(bias.desc, last)),
      word(ceil_div(depth, 4)),
      word(width / 4),
      0,
      static_cast<float>(op.scale)};
  task.launch({Source::attention, {bool(bias)}, group_size}, p, {queries, keys, bias ? bias : values, output},
              nest.iterations(0) * ceil_div(rows, queries_of_a_group) * group_size, 2 * macs(op, task.signature()));
  task.note(attention_in_one);
}

TENON_SETUP void lower(Task& task, const AttentionOp& op) {
  std::vector<Variant> variants{{attention_in_one, [&](Task& trial) { launch_attention_in_one_pass(trial, op); }},
                                {attention_in_three, [&](Task& trial) { launch_attention_by_products(trial, op); }}};
  // One pass saves launches and the scores' traffic, but its tiles are small, and need local memory.
  const Index work = macs(op, task.signature());
  if (task.hardware().is_mobile() || work > Index{1} << 30) std::swap(variants[0], variants[1]);
  const PerInput<TensorDesc>& inputs = task.signature().inputs;
  Tuner<>(task, text("attention of ", inputs[AttentionOp::queries].shape, " to ", inputs[AttentionOp::values].shape),
          variants)
      .choose(work);
}

}  // namespace tenon::detail::gpu

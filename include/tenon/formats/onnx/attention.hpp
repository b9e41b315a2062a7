// ONNX's Attention and RotaryEmbedding, as matrix products and element-wise steps.
#pragma once

#include "tenon/formats/onnx/indexing_operators.hpp"

namespace tenon::detail::onnx {

/// [batch, heads, positions, size], from that or from [batch, positions, heads * size].
TENON_SETUP Operand by_heads(const LayerUse& use, std::size_t input, const char* head_count) {
  const Operand x = use.input(input);
  if (x.rank() == 4) return x;
  const Shape shape = use.input_of_rank(input, 3).shape();
  const Index heads = use.integer(head_count);
  expect_at_least(1, head_count, heads);
  return lower::permute(lower::reshape(use.b, x, {shape[0], shape[1], heads, shape[2] / heads}), {0, 2, 1, 3});
}

/// Undoes by_heads(), if the first input needed it.
TENON_SETUP Operand like_first_input(const LayerUse& use, const Operand& y) {
  const Shape& shape = y.shape();
  return use.input().rank() == 4
             ? y
             : lower::reshape(use.b, lower::permute(y, {0, 2, 1, 3}), {shape[0], shape[2], shape[1] * shape[3]});
}

/// What is added to scores of [batch, heads, queries, keys]: 0 for a key that may be seen, and otherwise minus
/// infinity. Absent if all may.
TENON_SETUP Operand attention_bias(const LayerUse& use, const Operand& scores, Index past) {
  Builder& b = use.b;
  const Operand never = b.scalar(scores.type(), -unbounded<double>());
  Operand bias;
  const auto include = [&](const Operand& more) { bias = bias ? add(b, bias, more) : more; };
  const auto hide = [&](const Operand& is_hidden) {
    return lower::binary(b, Binary::masked, never, b.cast(is_hidden, scores.type()));
  };
  if (const Operand given = use.optional(3)) {
    const Operand mask =
        use.graph.values[use.layer.input(3)].is_bool ? hide(lower::negation(b, given)) : b.cast(given, scores.type());
    const int last = resolve_axis(-1, mask.rank());
    const Shape none = repeated(0, mask.rank());
    const Index missing = std::max<Index>(scores.shape()[3] - mask.shape()[last], 0);
    include(lower::pad(b, mask, none, spliced(none, last, 1, {missing}), Border::constant, never));
  }
  if (use.flag("is_causal"))
    include(hide(lower::binary(b, Binary::less, b.scalar(DataType::int64, static_cast<double>(past)),
                               diagonal_numbers(b, scores.shape()))));
  if (const Operand lengths = use.optional(6))
    include(hide(lower::compare(b, lower::Relation::greater_or_equal, lower::positions_along(b, scores.shape(), 3),
                                lower::along_axis("lengths", lengths, scores, 0))));
  return bias;
}

/// Gives the result, all the keys and values so far, and the scores at one of four stages.
TENON_SETUP Operands attention(const LayerUse& use) {
  Builder& b = use.b;
  const auto with_past = [&](std::size_t input) {
    const Operand present = by_heads(use, input, "kv_num_heads"), past = use.optional(input + 3);
    return past ? lower::concat(b, {past, present}, 2) : present;
  };
  const Operand queries = by_heads(use, 0, "q_num_heads"), keys = with_past(1), values = with_past(2);
  const Shape shape = queries.shape();
  const Index groups = keys.shape()[1];
  if (groups < 1 || shape[1] % groups != 0)
    fail("its ", shape[1], " heads of queries cannot share ", groups, " of keys");

  // The heads that share their keys are further rows of one product.
  const auto multiply_grouped = [&](const GemmOptions& options, const Operand& x, const Operand& y) {
    const Operand product = lower::gemm(
        b, options, lower::reshape(b, x, {shape[0], groups, shape[1] / groups * shape[2], x.shape()[3]}), y);
    return lower::reshape(b, product, spliced(shape, 3, 1, {product.shape()[3]}));
  };
  const double scale = use.real("scale", 1 / std::sqrt(static_cast<double>(shape[3]))), cap = use.real("softcap", 0);
  const Operand scores = multiply_grouped({scale, 0, false, true}, queries, keys);
  const Operand bias = attention_bias(use, scores, use.optional(4) ? use.input(4).shape()[2] : 0);
  const Operand biased = bias ? add(b, scores, lower::broadcast(bias, scores.shape())) : scores;
  const Operand capped =
      cap > 0 ? multiply(b, lower::unary(b, {Unary::tanh}, multiply(b, biased, 1 / cap)), cap) : biased;
  const Operands stages{scores, biased, capped, lower::softmax(b, capped, -1, false)};
  const Index shown = use.integer("qk_matmul_output_mode", 0);
  if (shown < 0 || shown > 3) fail("its qk_matmul_output_mode cannot be ", shown);
  return {like_first_input(use, multiply_grouped({}, stages[3], values)), keys, values, stages[to_size(shown)]};
}

/// Turns pairs of each head's values by an angle that follows from their position.
TENON_SETUP Operand rotary_embedding(const LayerUse& use) {
  Builder& b = use.b;
  const Operand x = by_heads(use, 0, "num_heads");
  const Index size = x.shape()[3], stated = use.integer("rotary_embedding_dim", 0),
              turned = stated == 0 ? size : stated;
  if (turned < 0 || turned > size || turned % 2 != 0) fail("it cannot turn ", turned, " of ", size, " values in pairs");
  const auto table = [&](std::size_t input) {
    const Operand rows = use.optional(3) ? lower::gather(b, use.input_of_rank(input, 2), use.input_of_rank(3, 2), 0)
                                         : use.input_of_rank(input, 3);
    return lower::broadcast(rows.viewed_as(with_axis(rows.desc, 1)), spliced(x.shape(), 3, 1, {turned / 2}));
  };
  const Operand cosine = table(1), sine = table(2);

  const int pair_axis = use.flag("interleaved") ? 4 : 3;
  const Operand pairs = lower::reshape(b, lower::slice(x, 3, 0, turned), spliced(cosine.shape(), pair_axis, 0, {2}));
  const Operands parts = lower::split(pairs, pair_axis, {1, 1});
  const auto times = [&](std::size_t part, const Operand& factor) {
    return multiply(b, parts[part], factor.viewed_as(with_axis(factor.desc, pair_axis)));
  };
  const Operands rotated{lower::binary(b, Binary::subtract, times(0, cosine), times(1, sine)),
                         add(b, times(0, sine), times(1, cosine))};
  const Operand front = lower::reshape(b, lower::concat(b, rotated, pair_axis), spliced(x.shape(), 3, 1, {turned}));
  return like_first_input(use, lower::concat(b, {front, lower::slice(x, 3, turned, size)}, 3));
}

}  // namespace tenon::detail::onnx

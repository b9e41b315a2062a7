// ONNX's operators that pick elements by position, or that find positions.
#pragma once

#include "tenon/formats/onnx/lowering.hpp"
#include "tenon/graph/lower/selection.hpp"
#include "tenon/graph/lower/suppression.hpp"

namespace tenon::detail::onnx {

TENON_SETUP Operand gather(const LayerUse& use) {
  return lower::gather(use.b, use.input(), use.input(1), use.integer("axis", 0));
}

TENON_SETUP Operand gather_nd(const LayerUse& use) {
  return lower::gather_nd(use.b, use.input(), use.input(1), use.integer("batch_dims", 0));
}

TENON_SETUP Operand gather_elements(const LayerUse& use) {
  return lower::gather_elements(use.b, use.input(), use.input(1), use.integer("axis", 0));
}

TENON_SETUP Binary reduction_of(const LayerUse& use) {
  constexpr Binary kinds[] = {Binary::none, Binary::add, Binary::multiply, Binary::maximum, Binary::minimum};
  return kinds[use.choice("reduction", {"none", "add", "mul", "max", "min"})];
}

TENON_SETUP Operand scatter_nd(const LayerUse& use) {
  return lower::scatter_nd(use.b, use.input(), use.input(1), use.input(2), reduction_of(use));
}

TENON_SETUP Operand scatter_elements(const LayerUse& use) {
  return lower::scatter_elements(use.b, use.input(), use.input(1), use.input(2), use.integer("axis", 0),
                                 reduction_of(use));
}

/// Writes into a cache of keys or values, from a position for each sequence on.
TENON_SETUP Operand tensor_scatter(const LayerUse& use) {
  Builder& b = use.b;
  const Operand cache = use.input(), update = use.input_of_rank(1, cache.rank());
  const int axis = resolve_axis(use.integer("axis", -2), cache.rank());
  Operand positions = lower::positions_along(b, update.shape(), axis);
  if (use.optional(2)) positions = add(b, positions, lower::along_axis("indices", use.input(2), update, 0));
  if (use.choice("mode", {"linear", "circular"}) == 1)
    positions = lower::binary(b, Binary::floor_mod, positions, static_cast<double>(cache.shape()[axis]));
  return lower::scatter_elements(b, cache, lower::broadcast(positions, update.shape()), update, axis);
}

TENON_SETUP Operand reverse_sequence(const LayerUse& use) {
  return lower::reverse_sequences(use.b, use.input(), use.input(1), use.integer("time_axis", 0),
                                  use.integer("batch_axis", 1));
}

/// From opset 11 on, negative indices count from the end.
TENON_SETUP Operand one_hot(const LayerUse& use) {
  Builder& b = use.b;
  const Index depth = use.input_integer(1);
  Operand indices = b.cast(use.input(), DataType::int64);
  const Operand is_negative = lower::binary(b, Binary::less, indices, 0);
  if (use.version >= 11) indices = add(b, indices, multiply(b, is_negative, static_cast<double>(depth)));
  const Operands values = lower::split(lower::reshape(b, use.input(2), {2}), 0, {1, 1});
  return lower::one_hot(b, indices, depth, use.integer("axis", -1), values[1], values[0]);
}

/// Before opset 13, it spanned all the axes from `axis` on.
TENON_SETUP Operand hardmax(const LayerUse& use) {
  Builder& b = use.b;
  const Operand given = use.input();
  const int named = resolve_axis(use.integer("axis", use.version < 13 ? 1 : -1), given.rank()),
            axis = use.version < 13 ? 1 : named;
  const Operand x = use.version < 13 ? lower::flatten(b, given, named) : given;
  const Operand best = lower::reduce(b, Reduction::argmax, x, {axis}, false);
  return lower::reshape(b, lower::one_hot(b, best, x.shape()[axis], axis, b.scalar(x.type(), 1), b.scalar(x.type(), 0)),
                        given.shape());
}

/// Each element's column less its row, for the matrices of a tensor.
TENON_SETUP Operand diagonal_numbers(Builder& b, const Shape& shape) {
  const Shape matrix = sub_shape(shape, resolve_axis(-2, shape.rank()), shape.rank());
  return lower::binary(b, Binary::subtract, lower::positions_along(b, matrix, 1), lower::positions_along(b, matrix, 0));
}

TENON_SETUP Operand trilu(const LayerUse& use) {
  Builder& b = use.b;
  const Operand x = use.input(),
                k = use.optional(1) ? lower::reshape(b, use.input(1), {}) : b.scalar(DataType::int64, 0);
  const auto relation = use.flag("upper", true) ? lower::Relation::greater_or_equal : lower::Relation::less_or_equal;
  return lower::binary(b, Binary::masked, x,
                       b.cast(lower::compare(b, relation, diagonal_numbers(b, x.shape()), k), x.type()));
}

TENON_SETUP Operand eye_like(const LayerUse& use) {
  const Index code = use.integer("dtype", 0);
  const Operand numbers = diagonal_numbers(use.b, use.input_of_rank(0, 2).shape());
  return use.b.cast(lower::binary(use.b, Binary::equal, numbers, static_cast<double>(use.integer("k", 0))),
                    code == 0           ? use.input().type()
                    : code == bool_code ? bool_type
                                        : working_type(element_type(code)));
}

/// A scalar counts as a list of one.
TENON_SETUP Operand non_zero(const LayerUse& use) {
  const Operand x = use.input();
  return lower::permute(lower::nonzero(use.b, x.rank() == 0 ? lower::reshape(use.b, x, {1}) : x), {1, 0});
}

/// Without an axis, these two take all the elements as one list.
TENON_SETUP Operand list_unless_axis(const LayerUse& use) {
  return use.attribute("axis") ? use.input() : lower::reshape(use.b, use.input(), {use.input().desc.elements()});
}

TENON_SETUP Operand compress(const LayerUse& use) {
  return lower::compress(use.b, list_unless_axis(use), use.input(1), use.integer("axis", 0));
}

TENON_SETUP Operands unique(const LayerUse& use) {
  const Operand x = list_unless_axis(use);
  return lower::unique(use.b, x, resolve_axis(use.integer("axis", 0), x.rank()), use.flag("sorted", true));
}

/// Gives a row of batch, class and box for each that it keeps.
TENON_SETUP Operand non_max_suppression(const LayerUse& use) {
  Builder& b = use.b;
  const Shape shape = use.input_of_rank(1, 3).shape();
  const Index batch = shape[0], classes = shape[1], count = shape[2];
  if (use.input().shape() != Shape{batch, count, 4})
    fail("boxes of ", use.input().shape(), " do not go with scores of ", shape);
  const auto is_given = [&](std::size_t position) { return is_present(use.optional(position).desc); };
  const Index most = is_given(2) ? std::clamp<Index>(use.input_integer(2), 0, count) : 0;
  const auto max_iou = narrow<float>(is_given(3) ? use.input_real(3) : 0);
  const float min_score = is_given(4) ? narrow<float>(use.input_real(4)) : -unbounded<float>();

  const std::vector<float> corners = b.values_of<float>(use.input()), scores = b.values_of<float>(use.input(1));
  std::vector<Box> boxes;
  const bool has_centers = use.flag("center_point_box");
  for (const float* box = corners.data(); box != corners.data() + corners.size(); box += 4)
    boxes.push_back(has_centers
                        ? Box{box[0] - box[2] / 2, box[1] - box[3] / 2, box[0] + box[2] / 2, box[1] + box[3] / 2}
                        : lower::box_between(box));

  std::vector<lower::Candidate> candidates(to_size(count)), kept(to_size(most));
  std::vector<Index> rows;
  for (Index list = 0; most > 0 && list < batch * classes; ++list) {
    const float* const score = scores.data() + list * count;
    Index found = 0;
    for (std::int32_t box = 0; box < count; ++box)
      if (score[box] > min_score && !is_nan(score[box])) candidates[to_size(found++)] = {score[box], box, 0};
    found =
        lower::suppress(candidates.data(), found, boxes.data() + list / classes * count, max_iou, most, kept.data());
    for (Index i = 0; i < found; ++i) rows.insert(rows.end(), {list / classes, list % classes, kept[to_size(i)].box});
  }
  return lower::data_dependent(b, b.constant({rows.size() / 3, 3}, rows.data()), 0);
}

}  // namespace tenon::detail::onnx

// Normalisation on the GPU.
#pragma once

#include "tenon/gpu/lower/elementwise.hpp"
#include "tenon/gpu/lower/reduce.hpp"
#include "tenon/gpu/tuner.hpp"

namespace tenon::detail::gpu {

/// A NormalizeOp with its tensors, all on the device.
struct Normalization {
  NormalizeOp op;
  Operand x, scale, shift, output;

  TENON_SETUP Shape kept() const { return sub_shape(x.shape(), 0, x.rank() - op.axes); }
  TENON_SETUP Index length() const { return x.desc.elements() / kept().elements(); }
  bool has_ending() const { return scale || shift || !op.activation.is_identity(); }
  /// With the normalised axes as one, if strides can express that.
  TENON_SETUP std::optional<TensorDesc> as_runs(const Operand& place) const {
    return reshaped(place.desc, joined(kept(), {length()}));
  }
};

/// The scale, the shift and the activation.
TENON_SETUP void launch_norm_ending(Task& task, const Normalization& norm, const Operand& normalized) {
  if (norm.scale && norm.shift) {
    const ChainOp chain{{link_of({Binary::multiply, {}}, from_input(0), from_input(1)),
                         link_of({Binary::add, norm.op.activation}, from_link(0), from_input(2))}};
    return launch_chain(task, chain, {normalized, norm.scale, norm.shift}, norm.output);
  }
  const Binary kind = norm.scale ? Binary::multiply : norm.shift ? Binary::add : Binary::none;
  launch_elementwise(task, {kind, norm.op.activation}, normalized, norm.scale ? norm.scale : norm.shift, norm.output);
}

/// A work-group for each run, or for several.
TENON_SETUP void launch_norm_by_runs(Task& task, const Normalization& norm) {
  const Operand& affine = norm.scale ? norm.scale : norm.shift;
  const int last = norm.kept().rank();
  const auto runs_of = [&](const Operand& x, const Operand& y, const Operand& other) -> std::optional<Runs> {
    const auto from = norm.as_runs(x), to = norm.as_runs(y), by = other ? norm.as_runs(other) : from;
    if (!from || !to || !by) return std::nullopt;
    Runs runs(*from, without_axis(*to, last), &*by);
    runs.shape.result_step = word(to->strides[last]);
    return runs.depth <= Runs::max_loops ? std::optional(runs) : std::nullopt;
  };
  NormalizeParameters p{{}, settings_of({}), -1, -1, 0, norm.op.centers, static_cast<float>(norm.op.epsilon), 0, 0, 0};
  const bool are_alike =
      !norm.scale || !norm.shift ||
      same_places({norm.scale.type(), norm.shift.shape(), norm.shift.desc.strides, norm.scale.desc.offset},
                  norm.scale.desc);
  if (std::optional<Runs> runs = are_alike ? runs_of(norm.x, norm.output, affine) : std::nullopt) {
    p.activation = settings_of(norm.op.activation);
    p.scale_offset = norm.scale ? word(norm.scale.desc.offset) : -1;
    p.shift_offset = norm.shift ? word(norm.shift.desc.offset) : -1;
    p.affine_step = affine ? word(norm.as_runs(affine)->strides[last]) : 0;
    runs->launch(task, {Source::normalize, {activation_constant(norm.op.activation)}}, p,
                 {norm.x, norm.scale, norm.shift, norm.output});
    return task.note("normalise");
  }
  const TensorDesc plain = dense(DataType::float32, norm.x.shape());
  const Operand normalized = task.temporary(plain);
  const Operand x = runs_of(norm.x, normalized, {}) ? norm.x : staged(task, norm.x, plain);
  runs_of(x, normalized, {})
      ->launch(task, {Source::normalize, {activation_constant({})}}, p, {x, Operand(), Operand(), normalized});
  task.note("normalise");
  launch_norm_ending(task, norm, normalized);
}

/// For a few long runs, which only many work-groups for each can spread over the device.
TENON_SETUP void launch_norm_by_reductions(Task& task, const Normalization& norm) {
  const Shape& shape = norm.x.shape();
  const auto mean_of = [&](const Operand& values) {
    const Operand mean = task.temporary(dense(DataType::float32, norm.kept()));
    launch_reduce(task, Reduction::mean, values, mean);
    return mean.viewed_as({DataType::float32, shape, joined(mean.desc.strides, repeated(0, norm.op.axes))});
  };
  const Operand mean = norm.op.centers ? mean_of(norm.x) : Operand();
  const ChainOp::Link centered = link_of({mean ? Binary::subtract : Binary::none, {}}, from_input(0), from_input(1));
  const Operand work = task.temporary(dense(DataType::float32, shape, memory_order(norm.x.desc)));
  launch_chain(task, {{centered, link_of({Binary::multiply, {}}, from_link(0), from_link(0))}}, {norm.x, mean}, work);

  const ChainOp::Source epsilon{ChainOp::Source::Kind::scalar, 0, static_cast<float>(norm.op.epsilon)};
  const ChainOp divided{{centered, link_of({Binary::add, {Unary::sqrt}}, from_input(2), epsilon),
                         link_of({Binary::divide, {}}, from_link(0), from_link(1))}};
  const Operand variance = mean_of(work);
  launch_chain(task, divided, {norm.x, mean ? mean : variance, variance}, norm.has_ending() ? work : norm.output);
  if (norm.has_ending()) launch_norm_ending(task, norm, work);
}

TENON_SETUP void lower(Task& task, const NormalizeOp& op) {
  const auto input = [&](std::size_t position) { return uploaded(task, task.input(position)); };
  const Normalization norm{op, input(NormalizeOp::x), input(NormalizeOp::scale), input(NormalizeOp::shift),
                           task.output()};
  std::vector<Variant> variants{{"by runs", [&](Task& trial) { launch_norm_by_runs(trial, norm); }},
                                {"by reductions", [&](Task& trial) { launch_norm_by_reductions(trial, norm); }}};
  constexpr Index longest_for_one_group = 16384;
  if (norm.length() > longest_for_one_group) std::swap(variants[0], variants[1]);
  Tuner<>(task, text("normalisation of ", norm.x.shape()), variants).choose(/*work=*/0);
}

}  // namespace tenon::detail::gpu

// Element-wise operations on the GPU.
#pragma once

#include "tenon/gpu/lower/copy.hpp"

namespace tenon::detail::gpu {

// The kernels know these enumerations by position.
static_assert(static_cast<int>(Unary::clamp) == 1 && static_cast<int>(Unary::snap) == 24);
static_assert(static_cast<int>(Binary::power) == 7 && static_cast<int>(Binary::floor_mod) == 13);

TENON_SETUP std::int32_t activation_constant(const UnaryFunction& function) {
  return static_cast<std::int32_t>(function.only_clamps() ? Unary::clamp : function.kind);
}

TENON_SETUP ActivationSettings settings_of(const UnaryFunction& function) {
  if (function.only_clamps()) return {function.lowest<float>(), function.highest<float>(), 0, 0};
  constexpr float inexact_division =
      4;  // a GPU works in real numbers, and may divide them to 2.5 units in the last place
  return {function.ties.pivot, function.ties.nudge * inexact_division, static_cast<float>(function.alpha),
          static_cast<float>(function.beta)};
}

TENON_SETUP void launch_elementwise(Task& task, const ElementwiseOp& op, const Operand& first, const Operand& second,
                                    const Operand& output) {
  const Operand a = uploaded(task, first), b = second ? uploaded(task, second) : a;
  const LoopNest<3> nest({&output.desc, &a.desc, &b.desc});
  ElementwiseParameters p{{},
                          settings_of(op.unary),
                          word(output.desc.offset),
                          word(a.desc.offset),
                          word(b.desc.offset),
                          static_cast<std::int32_t>(op.binary)};
  const Index offsets[] = {output.desc.offset, a.desc.offset, b.desc.offset};
  bool wide = nest[0].extent % 4 == 0;
  for (std::size_t t = 0; t < 3; ++t) {
    Index misaligned = offsets[t];
    for (std::size_t level = 1; level < nest.depth(); ++level) misaligned |= nest[level].strides[t];
    wide = wide && (nest[0].strides[t] == 0 || (nest[0].strides[t] == 1 && misaligned % 4 == 0));
  }
  for (std::size_t level = 0; level < std::size(p.loops); ++level) {
    const Index unit = wide && level == 0 ? 4 : 1;
    const auto& strides = nest[level].strides;
    p.loops[level] = {word(nest[level].extent / unit), word(strides[0] * unit), word(strides[1] * unit),
                      word(strides[2] * unit)};
  }
  const Index elements = output.desc.elements();
  const bool is_long = op.binary == Binary::power || op.binary >= Binary::fmod;
  task.launch(Source::elementwise,
              {activation_constant(op.unary), compiled_depth(nest.depth()), wide, is_long ? p.binary : 0}, p,
              {a, b, Operand(), output}, elements / (wide ? 4 : 1), 16 * elements);
  task.note("element-wise");
}

TENON_SETUP void lower(Task& task, const ElementwiseOp& op) {
  launch_elementwise(task, op, task.input(0), task.input(1), task.output());
}

}  // namespace tenon::detail::gpu

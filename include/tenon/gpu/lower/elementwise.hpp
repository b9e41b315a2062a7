// Element-wise operations on the GPU, alone and in chains.
#pragma once

#include "tenon/gpu/lower/copy.hpp"

namespace tenon::detail::gpu {

// The kernels know these enumerations by position.
static_assert(static_cast<int>(Unary::clamp) == 1 && static_cast<int>(Unary::abs) == 18 &&
              static_cast<int>(Unary::round) == 25);
static_assert(static_cast<int>(Binary::power) == 7 && static_cast<int>(Binary::not_equal) == 15);
static_assert(std::extent_v<decltype(ElementwiseParameters::links)> == ChainOp::max_gpu_links);

template <class Kind>
constexpr std::int32_t bit_of(Kind kind) {
  return 1 << static_cast<int>(kind);
}

TENON_SETUP std::int32_t activation_constant(const UnaryFunction& function) {
  return bit_of(function.only_clamps() ? Unary::clamp : function.kind);
}

TENON_SETUP ActivationSettings settings_of(const UnaryFunction& function) {
  return {function.lowest<float>(), function.highest<float>(),
          narrow<float>(function.only_clamps() ? 0 : function.alpha),
          narrow<float>(function.only_clamps() ? 0 : function.beta)};
}

/// The kernel has six slots for values. That is enough for any chain of its length: with three inputs and four results
/// alive, it would take ten links to make and to combine them.
TENON_LAZY class ChainSlots {
 public:
  static constexpr std::int32_t scalar = 6;

  explicit ChainSlots(const ChainOp& chain) : chain_(chain) {
    for (std::size_t i = 0; i < ChainOp::max_gpu_inputs; ++i) held_[i] = {Source::Kind::input, i};
  }

  std::int32_t of(const ChainOp::Source& source) const {
    const auto holds_it = [&](const Source& one) { return is_same(one, source); };
    return source.kind == Source::Kind::none || source.kind == Source::Kind::scalar
               ? scalar
               : word(std::find_if(held_.begin(), held_.end(), holds_it) - held_.begin());
  }

  /// One that no later link reads.
  std::int32_t take_for(std::size_t link) {
    std::size_t slot = 0;
    while (is_read_after(link, held_[slot])) ++slot;
    held_[slot] = {Source::Kind::link, link};
    return word(to_index(slot));
  }

 private:
  using Source = ChainOp::Source;

  static bool is_same(const Source& a, const Source& b) { return a.kind == b.kind && a.position == b.position; }

  bool is_read_after(std::size_t link, const Source& value) const {
    for (std::size_t later = link + 1; later < chain_.links.size(); ++later)
      for (const Source& source : chain_.links[later].sources)
        if (value.kind != Source::Kind::none && is_same(source, value)) return true;
    return false;
  }

  const ChainOp& chain_;
  std::array<Source, scalar> held_{};
};

/// Of reals. A single link must be of the first input and the second, or of the first and a scalar.
TENON_SETUP void launch_chain(Task& task, const ChainOp& chain, const PerInput<Operand>& inputs,
                              const Operand& output) {
  const Bindings places{uploaded(task, inputs[0]), uploaded(task, inputs[1]), uploaded(task, inputs[2]), output};
  ElementwiseParameters p{walk_over(places, /*may_be_wide=*/true), {}, places[2] ? 3 : places[1] ? 2 : 1, 0, 0, 0};
  // The short functions are always there, so that most operations share one compiled kernel.
  std::int32_t functions = 0, operators = 0;
  for (const Unary kind : {Unary::leaky_relu, Unary::sqrt, Unary::reciprocal, Unary::abs, Unary::negate, Unary::floor,
                           Unary::ceil, Unary::round})
    functions |= bit_of(kind);
  ChainSlots<> slots(chain);
  for (const ChainOp::Link& link : chain.links) {
    const auto& [a, b, unused] = link.sources;
    const std::int32_t sources = slots.of(a) | slots.of(b) << 4, target = slots.take_for(to_size(p.link_count));
    p.links[p.link_count++] = {settings_of(link.op.unary), static_cast<std::int32_t>(link.op.binary),
                               bit_of(link.op.unary.kind), sources | target << 8,
                               a.kind == ChainOp::Source::Kind::scalar ? a.value : b.value};
    if (!link.op.unary.only_clamps()) functions |= bit_of(link.op.unary.kind);
    if (link.op.binary == Binary::power || link.op.binary == Binary::fmod || link.op.binary == Binary::floor_mod)
      operators |= bit_of(link.op.binary);
  }
  const auto is_scalar = [](const ChainOp::Source& source) { return source.kind == ChainOp::Source::Kind::scalar; };
  const bool is_chained =
      p.link_count > 1 || is_scalar(chain.links[0].sources[0]) || is_scalar(chain.links[0].sources[1]);
  task.launch({Source::elementwise, {functions, operators, is_chained}}, p, places, p.walk.threads,
              16 * output.desc.elements() * p.link_count);
  task.note(p.link_count > 1 ? text("chain of ", p.link_count) : "element-wise");
}

TENON_SETUP ChainOp::Source from_input(std::size_t position) { return {ChainOp::Source::Kind::input, position}; }
TENON_SETUP ChainOp::Source from_link(std::size_t position) { return {ChainOp::Source::Kind::link, position}; }
TENON_SETUP ChainOp::Link link_of(const ElementwiseOp& op, const ChainOp::Source& a, const ChainOp::Source& b) {
  return {op, DataType::float32, DataType::float32, {a, b}};
}

TENON_SETUP void launch_elementwise(Task& task, const ElementwiseOp& op, const Operand& first, const Operand& second,
                                    const Operand& output) {
  launch_chain(task, {{link_of(op, from_input(0), from_input(1))}}, {first, second}, output);
}

TENON_SETUP bool has_integer_kernel(const UnaryFunction& function) {
  return function.only_clamps() || function.kind == Unary::abs || function.kind == Unary::negate;
}

TENON_SETUP void launch_on_integers(Task& task, const ElementwiseOp& op) {
  const Bindings places{uploaded(task, task.input(0)), uploaded(task, task.input(1)), Operand(), task.output()};
  const Index low = narrow<Index>(op.unary.alpha), high = narrow<Index>(op.unary.beta);
  const IntegerParameters p{walk_over(places, /*may_be_wide=*/false),
                            {type_code(places[3].type()), type_code(places[0].type()), type_code(places[1].type()), 0},
                            {word(low), word(low >> 32), word(high), word(high >> 32)},
                            static_cast<std::int32_t>(op.binary),
                            static_cast<std::int32_t>(op.unary.kind),
                            0,
                            0};
  task.launch({Source::integers}, p, places, p.walk.threads, 32 * Index{p.walk.threads});
  task.note("element-wise on integers");
}

TENON_SETUP void lower(Task& task, const ElementwiseOp& op) {
  if (!is_floating(task.input(0).type())) return launch_on_integers(task, op);
  const Operand output = task.output();
  const TensorDesc floats = dense(DataType::float32, output.shape(), memory_order(output.desc));
  Operand second = task.input(1);
  if (second && !is_floating(second.type())) second = staged(task, second, floats);  // the exponent of a power
  if (is_floating(output.type())) return launch_elementwise(task, op, task.input(0), second, output);
  const Operand mask = task.temporary(floats);
  launch_elementwise(task, op, task.input(0), second, mask);
  launch_copy(task, mask, output);
}

TENON_SETUP void lower(Task& task, const ChainOp& chain) {
  launch_chain(task, chain, {task.input(0), task.input(1), task.input(2)}, task.output());
}

}  // namespace tenon::detail::gpu

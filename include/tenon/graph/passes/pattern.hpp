// A small pattern matcher for element-wise steps and means. A pattern is written as the formula that it finds:
//
//   const Pattern x = Pattern::input();
//   const Pattern silu = x * Pattern({Unary::sigmoid}, x);
//
// It is matched from its root, the last step, back along the use-def index. Sums and products match in either order.
// Every tensor is seen with the root's shape, so that a broadcast needs no step of its own.
#pragma once

#include <set>

#include "tenon/graph/ir/use_def.hpp"
#include "tenon/graph/lower/builder.hpp"

namespace tenon::detail {

struct Pattern {
  enum class Kind { input, scalar, step, mean };

  /// Any tensor, but the same one wherever its number appears.
  TENON_SETUP static Pattern input(std::size_t number = 0) { return {Kind::input, number, {}}; }
  /// Broadcast back along the axes that it is over. All the means of a pattern are over the same ones.
  TENON_SETUP static Pattern mean(const Pattern& x) { return {Kind::mean, 0, {x}}; }
  /// A constant that has this value throughout.
  TENON_SETUP Pattern(double value) : kind(Kind::scalar), scalar(value) {}
  TENON_SETUP Pattern(const UnaryFunction& function, const Pattern& x)
      : kind(Kind::step), op{Binary::none, function}, operands{x} {}
  TENON_SETUP Pattern(Binary binary, const Pattern& x, const Pattern& y)
      : kind(Kind::step), op{binary, {}}, operands{x, y} {}

  Kind kind;
  std::size_t number = 0;
  double scalar = 0;
  ElementwiseOp op;
  std::vector<Pattern> operands;

 private:
  TENON_SETUP Pattern(Kind other, std::size_t input, std::vector<Pattern> parts)
      : kind(other), number(input), operands(std::move(parts)) {}
};

TENON_SETUP Pattern operator+(const Pattern& x, const Pattern& y) { return {Binary::add, x, y}; }
TENON_SETUP Pattern operator-(const Pattern& x, const Pattern& y) { return {Binary::subtract, x, y}; }
TENON_SETUP Pattern operator*(const Pattern& x, const Pattern& y) { return {Binary::multiply, x, y}; }
TENON_SETUP Pattern operator/(const Pattern& x, const Pattern& y) { return {Binary::divide, x, y}; }

struct Match {
  std::array<Operand, 4> inputs;
  Axes averaged;  ///< the axes of its means
  std::set<std::size_t> steps;
};

TENON_LAZY class Matcher {
 public:
  explicit Matcher(Builder& builder) : builder_(builder), steps_(builder.program().steps), index_(builder.program()) {}

  /// Nothing outside a match reads the results of any of its steps but the root.
  std::optional<Match> match(const Pattern& pattern, std::size_t root) const {
    Match found;
    if (steps_[root].is_removed() || !matches_step(pattern, root, steps_[root].output().shape(), found))
      return std::nullopt;
    for (const std::size_t position : found.steps)
      for (const std::size_t reader : index_.readers(steps_[position].output().storage))
        if (position != root && found.steps.count(reader) == 0 && !steps_[reader].is_removed()) return std::nullopt;
    return found;
  }

  /// The root becomes this step, which takes over the layers of the others. Its inputs are the match's own.
  void replace(const Match& match, AnyOp op, const PerInput<Operand>& inputs, const Operand& output) {
    Step merged{std::move(op), inputs, {output}, {}};
    for (const std::size_t position : match.steps) {
      const Step old = std::exchange(steps_[position], {});
      merged.layers.insert(merged.layers.end(), old.layers.begin(), old.layers.end());
    }
    const std::size_t root = *match.steps.rbegin();
    for (const Operand& x : inputs)
      if (x) index_.add_reader(x.storage, root);
    steps_[root] = std::move(merged);
  }

 private:
  /// Files hold their constants as floats.
  static bool are_close(double a, double b) { return std::abs(a - b) <= 2e-7 * std::abs(b); }

  static bool broadcasts_to(const Shape& part, const Shape& shape) {
    for (int axis = 1; axis <= part.rank(); ++axis) {
      const Index extent = part[part.rank() - axis];
      if (axis > shape.rank() || (extent != 1 && extent != shape[shape.rank() - axis])) return false;
    }
    return true;
  }

  bool matches_step(const Pattern& pattern, std::size_t position, const Shape& shape, Match& found) const {
    const Step& step = steps_[position];
    const auto* op = step.op.as<ElementwiseOp>();
    const UnaryFunction& wanted = pattern.op.unary;
    if (!op || !is_floating(step.output().type()) || op->binary != pattern.op.binary || op->unary.kind != wanted.kind ||
        !are_close(op->unary.alpha, wanted.alpha) || !are_close(op->unary.beta, wanted.beta))
      return false;
    for (std::size_t swap = 0; swap < (commutes(op->binary) ? 2U : 1U); ++swap) {
      Match trial = found;
      bool all = true;
      for (std::size_t i = 0; all && i < pattern.operands.size(); ++i) {
        const Operand& x = step.inputs[i ^ swap];
        all = matches_operand(pattern.operands[i], x.viewed_as(broadcast_to(x.desc, shape)), trial);
      }
      if (!all) continue;
      found = std::move(trial);
      found.steps.insert(position);
      return true;
    }
    return false;
  }

  /// A reduction sees its input with the axes that it keeps first. Those along which x repeats are the others.
  bool matches_mean(const Pattern& pattern, std::size_t position, const Operand& x, Match& found) const {
    const Step& step = steps_[position];
    if (!step.is<ReduceOp>() || step.op.as<ReduceOp>()->kind != Reduction::mean) return false;
    Axes kept, averaged, units;
    for (int axis = 0; axis < x.rank(); ++axis)
      (x.shape()[axis] == 1 ? units : x.desc.strides[axis] == 0 ? averaged : kept).push_back(axis);
    const Axes order = joined(joined(kept, averaged), units);
    TensorDesc input = without_unit_axes(step.inputs[0].desc), mean = without_unit_axes(permuted(x.desc, order));
    if (averaged.rank() == 0 || input.shape != mean.shape || (found.averaged.rank() > 0 && found.averaged != averaged))
      return false;
    while (mean.rank() > kept.rank()) mean = without_axis(mean, kept.rank());
    if (!same_places(mean, without_unit_axes(step.output().desc))) return false;

    TensorDesc seen{input.type, x.shape(), repeated(0, x.rank()), input.offset};
    for (int axis = 0; axis < input.rank(); ++axis) seen.strides[order[axis]] = input.strides[axis];
    found.averaged = averaged;
    found.steps.insert(position);
    return matches_operand(pattern.operands[0], step.inputs[0].viewed_as(seen), found);
  }

  static TensorDesc without_unit_axes(TensorDesc desc) {
    for (int axis = desc.rank() - 1; axis >= 0; --axis)
      if (desc.shape[axis] == 1) desc = without_axis(desc, axis);
    return desc;
  }

  bool matches_operand(const Pattern& pattern, const Operand& x, Match& found) const {
    if (pattern.kind == Pattern::Kind::input) {
      Operand& known = found.inputs[pattern.number];
      if (!known) known = x;
      return x && are_same(known, x);
    }
    if (pattern.kind == Pattern::Kind::scalar) {
      const std::optional<double> value = builder_.scalar_value(x);
      return value && are_close(*value, pattern.scalar);
    }
    const UseDef::Nodes& writers = index_.writers(x.storage);
    if (writers.size() != 1 || steps_[writers[0]].is_removed()) return false;
    if (pattern.kind == Pattern::Kind::mean) return matches_mean(pattern, writers[0], x, found);
    const TensorDesc& written = steps_[writers[0]].output().desc;
    return broadcasts_to(written.shape, x.shape()) && same_places(broadcast_to(written, x.shape()), x.desc) &&
           matches_step(pattern, writers[0], x.shape(), found);
  }

  Builder& builder_;
  std::vector<Step>& steps_;
  UseDef index_;
};

}  // namespace tenon::detail

// A small pattern matcher for trees of element-wise steps. A pattern is written as the formula that it finds:
//
//   const Pattern x = Pattern::input();
//   const Pattern silu = x * Pattern({Unary::sigmoid}, x);
//
// It is matched from its root, the last step, back along the use-def index. Sums and products match in either order.
#pragma once

#include "tenon/graph/ir/use_def.hpp"
#include "tenon/graph/lower/builder.hpp"

namespace tenon::detail {

struct Pattern {
  enum class Kind { input, scalar, step };

  /// Any tensor, but the same one wherever it appears.
  TENON_SETUP static Pattern input() { return Pattern(Kind::input); }
  /// A constant that has this value throughout.
  TENON_SETUP Pattern(double value) : kind(Kind::scalar), scalar(value) {}
  TENON_SETUP Pattern(const UnaryFunction& function, const Pattern& x)
      : kind(Kind::step), op{Binary::none, function}, operands{x} {}
  TENON_SETUP Pattern(Binary binary, const Pattern& x, const Pattern& y)
      : kind(Kind::step), op{binary, {}}, operands{x, y} {}

  Kind kind;
  double scalar = 0;
  ElementwiseOp op;
  std::vector<Pattern> operands;

 private:
  TENON_SETUP explicit Pattern(Kind leaf) : kind(leaf) {}
};

TENON_SETUP Pattern operator+(const Pattern& x, const Pattern& y) { return {Binary::add, x, y}; }
TENON_SETUP Pattern operator*(const Pattern& x, const Pattern& y) { return {Binary::multiply, x, y}; }
TENON_SETUP Pattern operator/(const Pattern& x, const Pattern& y) { return {Binary::divide, x, y}; }

struct Match {
  Operand input;
  std::vector<std::size_t> steps;  ///< with the root last. Nothing outside the match reads the results of the others.
};

TENON_LAZY class Matcher {
 public:
  Matcher(Builder& builder, const UseDef& index) : builder_(builder), index_(index) {}

  std::optional<Match> match(const Pattern& pattern, std::size_t root) const {
    Match found;
    return matches_step(pattern, root, found) ? std::optional(found) : std::nullopt;
  }

 private:
  /// Files hold their constants as floats.
  static bool are_close(double a, double b) { return std::abs(a - b) <= 2e-7 * std::abs(b); }

  bool matches_step(const Pattern& pattern, std::size_t position, Match& found) const {
    const Step& step = builder_.program().steps[position];
    const auto* op = step.op.as<ElementwiseOp>();
    const UnaryFunction& wanted = pattern.op.unary;
    if (!op || step.is_removed() || !is_floating(step.output().type()) || op->binary != pattern.op.binary ||
        op->unary.kind != wanted.kind || !are_close(op->unary.alpha, wanted.alpha) ||
        !are_close(op->unary.beta, wanted.beta))
      return false;
    for (std::size_t swap = 0; swap < (commutes(op->binary) ? 2U : 1U); ++swap) {
      Match trial = found;
      bool all = true;
      for (std::size_t i = 0; i < pattern.operands.size(); ++i)
        all = all && matches_operand(pattern.operands[i], step.inputs[i ^ swap], trial);
      if (!all) continue;
      found = std::move(trial);
      found.steps.push_back(position);
      return true;
    }
    return false;
  }

  bool matches_operand(const Pattern& pattern, const Operand& x, Match& found) const {
    if (pattern.kind == Pattern::Kind::input) {
      if (!found.input) found.input = x;
      return found.input.storage == x.storage && same_places(found.input.desc, x.desc);
    }
    if (pattern.kind == Pattern::Kind::scalar) {
      const TensorDesc first{x.type(), {}, {}, x.desc.offset};
      return builder_.is_constant(x) && same_places(broadcast_to(first, x.shape()), x.desc) &&
             are_close(builder_.values_of<double>(x.viewed_as(first))[0], pattern.scalar);
    }
    const std::optional<std::size_t> producer = index_.private_producer(x.storage);
    if (!producer) return false;
    const Step& step = builder_.program().steps[*producer];
    return !step.is_removed() && same_places(step.output().desc, x.desc) && matches_step(pattern, *producer, found);
  }

  Builder& builder_;
  const UseDef& index_;
};

}  // namespace tenon::detail

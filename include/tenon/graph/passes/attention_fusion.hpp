// Finds a product, a softmax and another product, with any scaling and masks between, and makes them one step.
#pragma once

#include "tenon/graph/ir/use_def.hpp"
#include "tenon/graph/lower/arithmetic.hpp"

namespace tenon::detail {

TENON_LAZY class AttentionFusion {
 public:
  explicit AttentionFusion(Builder& builder)
      : builder_(builder), steps_(builder.program().steps), index_(builder.program()) {}

  void run() {
    for (std::size_t root = 0; root < steps_.size(); ++root) {
      Found found{{}, {}, {root}};
      if (!find(steps_[root], found)) continue;
      Step merged{found.op, found.inputs, steps_[root].outputs, {}};
      std::sort(found.steps.begin(), found.steps.end());
      for (const std::size_t position : found.steps) {
        const Step old = std::exchange(steps_[position], {});
        merged.layers.insert(merged.layers.end(), old.layers.begin(), old.layers.end());
      }
      steps_[root] = std::move(merged);
    }
  }

 private:
  /// With fewer, packing the keys and values costs more than keeping the scores in the cache saves.
  static constexpr Index min_queries = 8;

  struct Found {
    AttentionOp op;
    PerInput<Operand> inputs;
    std::vector<std::size_t> steps;
  };

  static bool is_plain_product(const Step& step) {
    return step.is<GemmOp>() && step.output().type() == DataType::float32 && step.inputs[GemmOp::a] &&
           !step.inputs[GemmOp::addend];
  }

  /// The step that writes x for this one use alone, if both see all of it in row-major order. Their shapes may differ.
  std::optional<std::size_t> dense_producer(const Operand& x) const {
    const std::optional<std::size_t> position = index_.private_producer(x.storage);
    if (!position || steps_[*position].is_removed()) return std::nullopt;
    const TensorDesc& written = steps_[*position].output().desc;
    return is_dense(x.desc) && is_dense(written) && written.elements() == x.desc.elements() ? position : std::nullopt;
  }

  /// If a step multiplies or divides by an ordinary number: the input that it scales. The factor goes into `scale`.
  std::optional<std::size_t> scaled_input(const Step& step, double& scale) const {
    const auto* op = step.op.as<ElementwiseOp>();
    if (!op || !op->unary.is_identity() || (op->binary != Binary::multiply && op->binary != Binary::divide))
      return std::nullopt;
    for (std::size_t side = 0; side < (commutes(op->binary) ? 2U : 1U); ++side) {
      const double factor = builder_.scalar_value(step.inputs[1 - side]).value_or(0);
      if (!is_finite(factor) || std::abs(factor) < 0x1p-16 || std::abs(factor) > 0x1p16) continue;
      scale = op->binary == Binary::divide ? scale / factor : scale * factor;
      return side;
    }
    return std::nullopt;
  }

  /// Some exporters scale the queries, the keys or both. They may be transposed after that.
  Operand before_scaling(const Operand& x, Found& found) const {
    const std::optional<std::size_t> position = index_.private_producer(x.storage);
    if (!position || steps_[*position].is_removed()) return x;
    const Step& step = steps_[*position];
    double scale = found.op.scale;
    const std::optional<std::size_t> side = scaled_input(step, scale);
    if (!side || x.rank() != step.output().rank()) return x;
    for (const bool transposes : {false, true}) {
      const auto seen = [&](const Operand& y) { return transposes ? y.viewed_as(transposed(y.desc)) : y; };
      if (!are_same(seen(step.output()), x)) continue;
      found.op.scale = scale;
      found.steps.push_back(*position);
      return seen(step.inputs[*side]);
    }
    return x;
  }

  /// A bias of each head and a mask of each window, as in Swin, are added up beforehand.
  bool add_bias(Operand more, const Shape& scores, Found& found) const {
    Operand& bias = found.inputs[AttentionOp::bias];
    if (bias && !(builder_.is_constant(bias) && builder_.is_constant(more))) return false;
    if (!builder_.is_constant(more) && !reshaped(more.desc, scores)) return false;
    more = lower::reshape(builder_, more, scores);
    bias = bias ? lower::binary(builder_, Binary::add, bias, more) : more;
    return true;
  }

  /// Walks back from the second product.
  bool find(const Step& mixing, Found& found) const {
    if (!is_plain_product(mixing) || mixing.op.as<GemmOp>()->alpha != 1) return false;
    const Shape scores = mixing.inputs[GemmOp::a].shape();
    const int last = scores.rank() - 1;
    std::optional<std::size_t> position = dense_producer(mixing.inputs[GemmOp::a]);
    if (!position || !steps_[*position].is<SoftmaxOp>() || scores[last - 1] < min_queries) return false;
    const Step& softmax = steps_[*position];
    if (softmax.op.as<SoftmaxOp>()->logarithm || softmax.output().shape()[softmax.output().rank() - 1] != scores[last])
      return false;

    for (std::size_t side = 0;;) {
      found.steps.push_back(*position);
      position = dense_producer(steps_[*position].inputs[side]);
      if (!position) return false;
      const Step& step = steps_[*position];
      if (is_plain_product(step)) break;
      if (const std::optional<std::size_t> scaled = scaled_input(step, found.op.scale)) {
        side = *scaled;
        continue;
      }
      const auto* sum = step.op.as<ElementwiseOp>();
      if (!sum || sum->binary != Binary::add || found.op.scale != 1) return false;
      side = dense_producer(step.inputs[0]) ? 0 : 1;
      if (!add_bias(step.inputs[1 - side], scores, found)) return false;
    }

    const Step& scoring = steps_[*position];
    if (scoring.output().shape() != scores) return false;
    found.steps.push_back(*position);
    found.op.scale *= scoring.op.as<GemmOp>()->alpha;
    found.inputs[AttentionOp::queries] = before_scaling(scoring.inputs[GemmOp::a], found);
    found.inputs[AttentionOp::keys] = before_scaling(scoring.inputs[GemmOp::b], found);
    found.inputs[AttentionOp::values] = mixing.inputs[GemmOp::b];
    return true;
  }

  Builder& builder_;
  std::vector<Step>& steps_;
  UseDef index_;
};

}  // namespace tenon::detail

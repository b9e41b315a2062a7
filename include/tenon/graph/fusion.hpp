// Merges element-wise steps into the steps before them, so that their tensors never reach memory.
#pragma once

#include "tenon/graph/arithmetic.hpp"

namespace tenon::detail {

class Fusion {
 public:
  explicit Fusion(Builder& builder) : builder_(builder), steps_(builder.program().steps) {
    uses_.resize(builder.program().storages.size());
    for (std::size_t position = 0; position < steps_.size(); ++position) {
      Uses& written = uses_[steps_[position].output.storage];
      ++written.writers;
      written.writer = position;
      for (const Operand& input : steps_[position].inputs)
        if (input) ++uses_[input.storage].readers;
    }
  }

  void run() {
    // Gates go first: they are what leaves their input with a single reader.
    for (Step& step : steps_)
      if (std::holds_alternative<ElementwiseOp>(step.op) && !close_gate(step, 0)) close_gate(step, 1);
    for (std::size_t position = 0; position < steps_.size(); ++position)
      if (steps_[position].output && std::holds_alternative<ElementwiseOp>(steps_[position].op) && !absorb(position, 0))
        absorb(position, 1);
  }

 private:
  struct Uses {
    int readers = 0, writers = 0;
    std::size_t writer = 0;
  };

  /// The step that writes all of `x`, if nothing but one input reads that.
  Step* private_producer(const Operand& x) {
    if (!x || x.storage >= uses_.size() || uses_[x.storage].readers != 1 || uses_[x.storage].writers != 1)
      return nullptr;
    return &steps_[uses_[x.storage].writer];
  }

  /// If `read` shows just the elements of `written`, perhaps with its axes in another order: how to see any
  /// tensor of read's shape with written's axes.
  static std::optional<Result> alignment(const TensorDesc& read, const TensorDesc& written) {
    if (read.offset != written.offset || read.elements() != written.elements()) return std::nullopt;
    Result result{read.type, read.shape, repeated(Result::new_axis, written.rank())};
    for (int axis = 0; axis < written.rank(); ++axis) {
      if (written.shape[axis] == 1) continue;
      for (int other = 0; other < read.rank(); ++other)
        if (read.shape[other] == written.shape[axis] && read.strides[other] == written.strides[axis])
          result.axes[axis] = other;
      if (result.axes[axis] == Result::new_axis) return std::nullopt;
    }
    return result;
  }

  /// Files spell swish and hard swish as x * gate(x).
  bool close_gate(Step& product, std::size_t side) {
    auto& op = std::get<ElementwiseOp>(product.op);
    Step* gate = op.binary == Binary::multiply ? private_producer(product.inputs[side]) : nullptr;
    const auto* gate_op = gate ? std::get_if<ElementwiseOp>(&gate->op) : nullptr;
    if (!gate_op || gate_op->binary != Binary::none || !op.unary.is_identity()) return false;
    const Operand x = product.inputs[1 - side];
    if (gate->inputs[0].storage != x.storage || !same_places(gate->inputs[0].desc, x.desc) ||
        !same_places(gate->output.desc, product.inputs[side].desc))
      return false;
    const UnaryFunction& f = gate_op->unary;
    const bool hard = f.kind == Unary::hard_sigmoid && std::abs(f.alpha - 1.0 / 6) < 1e-7 && f.beta == 0.5;
    if (!hard && f.kind != Unary::sigmoid) return false;
    op = {Binary::none, {hard ? Unary::hard_swish : Unary::swish}};
    product.inputs = {x};
    product.layers.insert(product.layers.begin(), gate->layers.begin(), gate->layers.end());
    --uses_[x.storage].readers;
    gate->output = {};
    return true;
  }

  /// The merged step takes the later one's position, where both operands are ready.
  bool absorb(std::size_t position, std::size_t side) {
    Step& follower = steps_[position];
    Step* producer = private_producer(follower.inputs[side]);
    const auto axes = producer ? alignment(follower.inputs[side].desc, producer->output.desc) : std::nullopt;
    if (!axes || !is_floating(follower.output.type()) || follower.output.type() != producer->output.type())
      return false;

    ElementwiseOp op = std::get<ElementwiseOp>(follower.op);
    const bool commutes = op.binary == Binary::add || op.binary == Binary::multiply;
    if (side == 1 && !commutes) return false;
    Operand other = follower.inputs[1 - side];
    if (other) other.desc = axes->as_output(other.desc);
    if (flushes_denormals(producer->op) && needs_denormals(op, other)) return false;
    if (!std::visit([&](auto& earlier) { return take(earlier, producer->inputs, op, other); }, producer->op))
      return false;

    producer->output = follower.output.viewed_as(axes->as_output(follower.output.desc));
    producer->layers.insert(producer->layers.end(), follower.layers.begin(), follower.layers.end());
    follower = std::exchange(*producer, {});
    return true;
  }

  static bool flushes_denormals(const AnyOp& op) {
    return std::holds_alternative<ConvOp>(op) || std::holds_alternative<ConvTransposeOp>(op) ||
           std::holds_alternative<GemmOp>(op);
  }

  /// Whether it makes them from ordinary numbers, or has one as a constant, such as the epsilon before a logarithm.
  bool needs_denormals(const ElementwiseOp& op, const Operand& other) {
    const UnaryFunction& f = op.unary;
    if (f.kind == Unary::exp || f.kind == Unary::softplus) return true;
    if (is_denormal(f.lowest<float>()) || is_denormal(f.highest<float>())) return true;
    return builder_.is_constant(other) && !holds_for_all(other, [](float value) { return !is_denormal(value); });
  }

  /// For each value in the memory of a constant. Only floats are ever flushed, or have so little range.
  template <class Test>
  bool holds_for_all(const Operand& constant, const Test& test) {
    if (constant.type() != DataType::float32) return true;
    const auto* values = reinterpret_cast<const float*>(builder_.constant_for(constant)->elements().data());
    const LoopNest<1> nest({&constant.desc});
    const Index step = nest[0].strides[0];
    bool holds = true;
    nest.for_each_run(nest[0].extent, [&](const auto& at, Index count) {
      for (Index i = 0; i < (step == 0 ? 1 : count); ++i)
        holds &= test(values[constant.desc.offset + at[0] + i * step]);
    });
    return holds;
  }

  /// Whether a step that ends with `last` can go on with `next`.
  static bool is_open(const UnaryFunction& last, const ElementwiseOp& next) {
    return last.is_identity() || (next.binary == Binary::none && last.gives_way_to(next.unary));
  }

  // Each `take` makes an Op do the work of `next` too, or changes nothing and returns false.

  template <class Op>
  static bool take(Op&, PerInput<Operand>&, const ElementwiseOp&, const Operand&) {
    return false;
  }

  bool take(ElementwiseOp& op, PerInput<Operand>& inputs, const ElementwiseOp& next, const Operand& other) const {
    const bool adds =
        builder_.is_for_host() && op.binary == Binary::multiply && next.binary == Binary::add && !inputs[2];
    if (!is_open(op.unary, next) || (next.binary != Binary::none && !adds)) return false;
    if (adds) inputs[2] = other;
    op.unary = next.unary;
    return true;
  }

  static bool take(GemmOp& op, PerInput<Operand>& inputs, const ElementwiseOp& next, const Operand& other) {
    const bool adds = next.binary == Binary::add && !inputs[GemmOp::addend];
    if (!op.activation.is_identity() || !next.unary.only_clamps() || (next.binary != Binary::none && !adds))
      return false;
    if (adds) std::tie(inputs[GemmOp::addend], op.beta) = std::pair(other, 1.0);
    op.activation = next.unary;
    return true;
  }

  bool take(ConvTransposeOp& op, PerInput<Operand>& inputs, const ElementwiseOp& next, const Operand& other) {
    if (!op.activation.is_identity() || (next.binary != Binary::none && !fold(inputs, next.binary, other)))
      return false;
    op.activation = next.unary;
    return true;
  }

  bool take(ConvOp& op, PerInput<Operand>& inputs, const ElementwiseOp& next, const Operand& other) {
    if (!is_open(op.activation, next)) return false;
    if (next.binary != Binary::none && !fold(inputs, next.binary, other)) {
      if (next.binary != Binary::add || inputs[ConvOp::residual] || repeats_along_any(other.desc)) return false;
      inputs[ConvOp::residual] = other;
    }
    op.activation = next.unary;
    return true;
  }

  static bool repeats_along_any(const TensorDesc& desc) {
    for (int axis = 0; axis < desc.rank(); ++axis)
      if (desc.shape[axis] > 1 && desc.strides[axis] == 0) return true;
    return false;
  }

  /// Works a constant for each channel, such as half of a batch norm, into a convolution's weights and bias.
  bool fold(PerInput<Operand>& inputs, Binary kind, Operand constant) {
    Operand &weights = inputs[ConvOp::weights], &bias = inputs[ConvOp::bias];
    const bool stays_in_codes =
        builder_.is_for_host() && builder_.decoded_of(weights) && builder_.decoded_of(inputs[ConvOp::image]);
    const bool scales = kind == Binary::multiply || kind == Binary::divide;
    if (!builder_.is_constant(constant) || (bias && !builder_.is_constant(bias))) return false;
    if (scales ? !builder_.is_constant(weights) || stays_in_codes || inputs[ConvOp::residual]
               : kind != Binary::add && kind != Binary::subtract)
      return false;
    for (const int axis : {column_axis, row_axis, batch_axis}) {
      if (constant.shape()[axis] > 1 && constant.desc.strides[axis] != 0) return false;
      constant.desc = without_axis(constant.desc, axis);
    }
    if (scales && !scales_safely(weights, kind, constant)) return false;
    Operand new_bias;
    if (bias || !scales) {
      new_bias = lower::binary(builder_, kind, bias ? bias : builder_.scalar(constant.type(), 0), constant);
      if (!holds_for_all(new_bias, [](float value) { return is_finite(value); })) return false;
    }
    if (scales) {
      const Shape by_output = joined(sub_shape(weights.shape(), 0, input_axis), {1, 1, 1});
      weights = lower::binary(builder_, kind, weights, constant.viewed_as(*reshaped(constant.desc, by_output)));
    }
    bias = new_bias;
    return true;
  }

  /// Scaling the terms of a sum is not scaling the sum if they overflow, since inf - inf is NaN. Nor is it if a weight
  /// vanishes, since 0 * inf is too. So the factors and weights must be of sizes whose products stay normal. Those
  /// that are zero, or flushed to it, were so before.
  bool scales_safely(const Operand& weights, Binary kind, const Operand& constant) {
    const auto is_between = [](float value, float least, float most) {
      return is_finite(value) && std::abs(value) >= least && std::abs(value) <= most;
    };
    constexpr float max_gain = 0x1p24F;  // a batch norm's is at most 1 / sqrt(epsilon) times its scale
    float least_factor = 1;
    const bool has_usable_factors = holds_for_all(constant, [&](float value) {
      const float factor = kind == Binary::divide ? 1 / value : value;
      if (!is_zero(factor)) least_factor = std::min(least_factor, std::abs(factor));
      return is_between(factor, 0, max_gain);
    });
    const float least = std::numeric_limits<float>::min() / least_factor,
                most = std::numeric_limits<float>::max() / max_gain;
    return has_usable_factors && holds_for_all(weights, [&](float weight) {
             return is_between(weight, least, most) || is_zero(weight) || is_denormal(weight);
           });
  }

  Builder& builder_;
  std::vector<Step>& steps_;
  std::vector<Uses> uses_;
};

}  // namespace tenon::detail

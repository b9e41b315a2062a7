// Epilogue fusion: merges element-wise steps into the steps before them, so that their tensors never reach memory.
#pragma once

#include "tenon/graph/ir/use_def.hpp"
#include "tenon/graph/passes/weight_folding.hpp"

namespace tenon::detail {

TENON_LAZY class EpilogueFusion {
 public:
  explicit EpilogueFusion(Builder& builder)
      : builder_(builder), steps_(builder.program().steps), index_(builder.program()) {}

  void run() {
    for (Step& step : steps_)
      if (!step.is_removed() && step.is<ElementwiseOp>() && !absorb(step, 0)) absorb(step, 1);
  }

 private:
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

  /// A tensor of read's shape, seen with written's axes: reordered or else reshaped. Absent if strides cannot express
  /// it.
  static std::optional<TensorDesc> aligned(const TensorDesc& tensor, const TensorDesc& read,
                                           const TensorDesc& written) {
    if (const std::optional<Result> axes = alignment(read, written)) return axes->as_output(tensor);
    if (read.elements() != written.elements()) return std::nullopt;
    const std::optional<TensorDesc> same = reshaped(read, written.shape);
    return same && same_places(*same, written) ? reshaped(tensor, written.shape) : std::nullopt;
  }

  /// Merges an element-wise step with the producer of its input `side`. The merged step takes the later position, where
  /// both operands are ready.
  bool absorb(Step& follower, std::size_t side) {
    const std::optional<std::size_t> position = index_.private_producer(follower.inputs[side].storage);
    if (!position) return false;
    Step* const producer = &steps_[*position];
    const auto as_written = [&](const Operand& x) {
      return aligned(x.desc, follower.inputs[side].desc, producer->output().desc);
    };
    const std::optional<TensorDesc> result = as_written(follower.output());
    if (!result || !is_floating(follower.output().type()) || follower.output().type() != producer->output().type())
      return false;

    ElementwiseOp op = *follower.op.as<ElementwiseOp>();
    if (side == 1 && !commutes(op.binary)) return false;
    const bool rounds_differently =
        op.unary.kind == Unary::rational_sigmoid || (producer->is<ElementwiseOp>() && op.binary != Binary::none);
    if (builder_.rounds_like_onnx_runtime && rounds_differently) return false;
    Operand other = follower.inputs[1 - side];
    if (other && !as_written(other)) return false;
    if (other) other.desc = *as_written(other);
    if (flushes_denormals(producer->op) && needs_denormals(op, other)) return false;
    if (!take(*producer, op, other)) return false;
    producer->output() = follower.output().viewed_as(*result);
    producer->layers.insert(producer->layers.end(), follower.layers.begin(), follower.layers.end());
    follower = std::exchange(*producer, {});
    return true;
  }

  static bool flushes_denormals(const AnyOp& op) {
    return op.is<ConvOp>() || op.is<ConvTransposeOp>() || op.is<GemmOp>();
  }

  /// Whether it makes them from ordinary numbers, or has one as a constant, such as the epsilon before a logarithm.
  bool needs_denormals(const ElementwiseOp& op, const Operand& other) {
    const UnaryFunction& f = op.unary;
    if (f.kind == Unary::exp || f.kind == Unary::softplus) return true;
    if (is_denormal(f.lowest<float>()) || is_denormal(f.highest<float>())) return true;
    return builder_.is_constant(other) &&
           !holds_for_all(builder_, other, [](float value) { return !is_denormal(value); });
  }

  // Each `take` makes an Op do the work of `next` too, or changes nothing and returns false.

  bool take(Step& step, const ElementwiseOp& next, const Operand& other) {
    if (auto* op = step.op.as<ElementwiseOp>()) return take(*op, step.inputs, next, other);
    if (auto* op = step.op.as<GemmOp>()) return take(*op, step.inputs, next, other);
    if (auto* op = step.op.as<NormalizeOp>()) return take(*op, step.inputs, next, other);
    if (auto* op = step.op.as<ConvOp>()) return take(*op, step.inputs, next, other);
    if (auto* op = step.op.as<ConvTransposeOp>()) return take(*op, step.inputs, next, other);
    return false;
  }

  bool take(ElementwiseOp& op, PerInput<Operand>& inputs, const ElementwiseOp& next, const Operand& other) const {
    const bool adds =
        builder_.is_for_host() && op.binary == Binary::multiply && next.binary == Binary::add && !inputs[2];
    if (!op.unary.is_identity() || (next.binary != Binary::none && !adds)) return false;
    if (adds) inputs[2] = other;
    op.unary = next.unary;
    return true;
  }

  static bool take(GemmOp& op, PerInput<Operand>& inputs, const ElementwiseOp& next, const Operand& other) {
    const bool adds = next.binary == Binary::add && !inputs[GemmOp::addend];
    const bool has_epilogue = next.unary.only_clamps() || inputs[GemmOp::a].type() == DataType::float32;
    if (!op.activation.is_identity() || !has_epilogue || (next.binary != Binary::none && !adds)) return false;
    if (adds) {
      inputs[GemmOp::addend] = other;
      op.beta = 1.0;
    }
    op.activation = next.unary;
    return true;
  }

  static bool take(NormalizeOp& op, PerInput<Operand>& inputs, const ElementwiseOp& next, const Operand& other) {
    const bool shifts = next.binary == Binary::add && !inputs[NormalizeOp::shift];
    const bool scales = next.binary == Binary::multiply && !inputs[NormalizeOp::scale] && !inputs[NormalizeOp::shift];
    if (!op.activation.is_identity() || (next.binary != Binary::none && !shifts && !scales)) return false;
    if (shifts || scales) inputs[shifts ? NormalizeOp::shift : NormalizeOp::scale] = other;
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
    if (!op.activation.is_identity()) return false;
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

  bool fold(PerInput<Operand>& inputs, Binary kind, const Operand& other) {
    // Scaling would miss a residual, and would turn quantised weights into floats.
    const bool is_quantized =
        builder_.dequantized_from(inputs[ConvOp::weights]) && builder_.dequantized_from(inputs[ConvOp::image]);
    if (scales(kind) && (is_quantized || inputs[ConvOp::residual])) return false;
    return fold_into_weights(builder_, inputs[ConvOp::weights], inputs[ConvOp::bias], kind, other);
  }

  Builder& builder_;
  std::vector<Step>& steps_;
  UseDef index_;
};

}  // namespace tenon::detail

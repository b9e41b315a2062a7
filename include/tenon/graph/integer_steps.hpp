// Turns the float steps that lie between dequantising and quantising into steps on the codes themselves.
#pragma once

#include "tenon/graph/quantization.hpp"

namespace tenon::detail {

class IntegerSteps {
 public:
  explicit IntegerSteps(Builder& builder) : builder_(builder), program_(builder.program()) {}

  void run() {
    std::vector<Step> steps = std::exchange(program_.steps, {});
    const std::vector<Step*> quantizers = sole_quantizers(steps);
    std::vector<bool> is_taken_over(quantizers.size());
    for (const Step& step : steps) {
      const Operand& source = step.inputs[0];
      if (source && quantizers[source.storage] == &step && is_taken_over[source.storage]) continue;
      step_ = &step;
      quantizer_ = quantizers[step.output.storage];
      is_taken_over[step.output.storage] = std::visit([&](const auto& op) { return convert(op); }, step.op);
    }
  }

 private:
  /// For each storage: the step that quantises all of it, if nothing else reads it, and if what writes it can be
  /// replaced as a whole.
  std::vector<Step*> sole_quantizers(std::vector<Step>& steps) const {
    std::vector<Step*> quantizers(program_.storages.size());
    std::vector<int> readers(quantizers.size());
    for (Step& step : steps) {
      for (const Operand& input : step.inputs)
        if (input) ++readers[input.storage];
      const Operand& x = step.inputs[0];
      if (!std::holds_alternative<QuantizeOp>(step.op) || !is_floating(x.type())) continue;
      const Storage& storage = program_.storages[x.storage];
      if (storage.kind == Storage::Kind::arena && storage.bytes == x.desc.dense_bytes() && x.desc.offset == 0 &&
          lower::is_gapless(x.desc))
        quantizers[x.storage] = &step;
    }
    // Only copies ever share a storage.
    for (const Step& step : steps) {
      const bool casts = std::holds_alternative<CopyOp>(step.op) && step.inputs[0].type() != DataType::float32;
      if (readers[step.output.storage] != 1 || casts) quantizers[step.output.storage] = nullptr;
    }
    return quantizers;
  }

  struct Codes {
    Operand tensor;
    Quantization quantization;
    Ties ties = Ties::to_even;  ///< of an output
    explicit operator bool() const { return bool(tensor); }
  };

  /// What an input of the step was dequantised from, if it was, with one scale.
  Codes input(std::size_t position) const {
    const Operand& reals = step_->inputs[position];
    const Builder::Decoded* origin = builder_.decoded_of(reals);
    return origin && origin->has_one_scale() ? Codes{lower::carried_to(origin->codes, reals), origin->each[0]}
                                             : Codes();
  }
  /// What the step's output is quantised to, if that is its only use.
  Codes output() const {
    if (!quantizer_) return {};
    const auto& op = std::get<QuantizeOp>(quantizer_->op);
    return {lower::carried_to(quantizer_->output, step_->output), op.to, op.ties};
  }

  // Each `convert` appends what takes the step's place, and says whether that does its quantiser's work too.

  bool keep() {
    program_.steps.push_back(*step_);
    return false;
  }
  bool replace(AnyOp op, const PerInput<Operand>& inputs, const Operand& codes) {
    std::vector<std::size_t> layers = step_->layers;
    layers.insert(layers.end(), quantizer_->layers.begin(), quantizer_->layers.end());
    program_.steps.push_back({std::move(op), inputs, codes, std::move(layers)});
    return true;
  }

  template <class Op>
  bool convert(const Op&) {
    return keep();
  }

  bool convert(const QuantizeOp& op) {
    const Codes x = input(0);
    keep();
    if (x)
      std::tie(program_.steps.back().op, program_.steps.back().inputs[0]) =
          std::pair(QuantizeOp{x.quantization, op.to, {}, op.result, op.ties}, x.tensor);
    return false;
  }

  bool convert(const CopyOp&) {
    const Codes x = input(0), y = output();
    if (!y) return keep();
    if (x && x.tensor.type() == y.tensor.type() && lower::are_equal(x.quantization, y.quantization))
      return replace(CopyOp{}, {x.tensor}, y.tensor);
    return replace(QuantizeOp{x.quantization, y.quantization, {}, y.tensor.type(), y.ties},
                   {x ? x.tensor : step_->inputs[0]}, y.tensor);
  }

  bool convert(const ElementwiseOp& op) {
    const Codes a = input(0), b = input(1), y = output();
    if (!a || !y) return keep();
    if (op.binary == Binary::none)
      return replace(QuantizeOp{a.quantization, y.quantization, op.unary, y.tensor.type(), y.ties}, {a.tensor},
                     y.tensor);
    if (!b || op.binary > Binary::multiply || !op.unary.only_clamps() || step_->inputs[2]) return keep();
    const CodeRange range(y.tensor.type(), y.quantization, op.unary, y.ties);
    return replace(QuantizedBinaryOp(op.binary, a.quantization, b.quantization, y.quantization.scale, range),
                   {a.tensor, b.tensor}, y.tensor);
  }

  static Rescaling rescaling(const Codes& x, const Codes& y) {
    return {x.quantization.zero_point,
            ratio_of(x.quantization.scale, y.quantization.scale),
            {y.tensor.type(), y.quantization.zero_point, y.ties}};
  }

  /// The integer kernels cannot do without them.
  template <class Op>
  bool has_small_tables(const Op& op) const {
    return runs_from_tables(op, program_.signature_of(*step_));
  }

  bool convert(const PoolOp& op) {
    const Codes x = input(0), y = output();
    if (!x || !y || op.window.taps() > QuantizedPoolOp::most_taps || !has_small_tables(op)) return keep();
    return replace(QuantizedPoolOp{op, rescaling(x, y)}, {x.tensor}, y.tensor);
  }

  bool convert(const ResizeOp& op) {
    const Codes x = input(0), y = output();
    if (!x || !y || !QuantizedResizeOp::suits(op) || !has_small_tables(op)) return keep();
    return replace(QuantizedResizeOp{op, rescaling(x, y)}, {x.tensor}, y.tensor);
  }

  bool convert(const ReduceOp& op) {
    const Codes x = input(0), y = output();
    if (x && op.kind >= Reduction::argmax) {  // codes are in the order of their values
      keep();
      program_.steps.back().inputs[0] = x.tensor;
      return false;
    }
    const bool pools =
        (op.kind == Reduction::mean || op.kind == Reduction::max) && x.tensor.rank() == 4 && y.tensor.rank() == 2;
    if (!x || !y || !pools || sub_shape(x.tensor.shape(), 2, 4).elements() > QuantizedPoolOp::most_taps) return keep();
    const Window whole({x.tensor.shape()[row_axis], x.tensor.shape()[column_axis]}, 1, 1, {});
    return replace(
        QuantizedPoolOp{{op.kind == Reduction::max ? Pooling::max : Pooling::average, whole}, rescaling(x, y)},
        {x.tensor}, y.tensor.viewed_as(with_axis(with_axis(y.tensor.desc, 2), 3)));
  }

  bool convert(const ConvOp& op) {
    const PerInput<Operand>& in = step_->inputs;
    return convert_product(op, input(ConvOp::image), in[ConvOp::weights], in[ConvOp::bias], in[ConvOp::residual],
                           step_->output.desc);
  }

  /// A product with one matrix of weights is a 1x1 convolution.
  bool convert(const GemmOp& op) {
    const auto matrix = [](const Operand& x) {
      return reshaped(x.desc, {x.desc.elements() / x.shape()[x.rank() - 1], x.shape()[x.rank() - 1]});
    };
    const Operand &b = step_->inputs[GemmOp::b], &addend = step_->inputs[GemmOp::addend];
    Codes a = input(GemmOp::a);
    if (!a || op.alpha != 1 || (addend && (op.beta != 1 || !matrix(addend))) || !matrix(a.tensor) ||
        !matrix(step_->output))
      return keep();
    TensorDesc weights = b.desc;
    for (; weights.rank() > 2; weights = without_axis(weights, 0))
      if (weights.shape[0] > 1 && weights.strides[0] != 0) return keep();
    Operand bias, residual;
    if (addend) {
      const TensorDesc rows = *matrix(addend);
      const bool is_bias = builder_.is_constant(addend) && (rows.shape[0] == 1 || rows.strides[0] == 0);
      (is_bias ? bias : residual) = addend.viewed_as(is_bias ? without_axis(rows, 0) : as_pixels(rows));
    }
    a.tensor.desc = as_pixels(*matrix(a.tensor));
    return convert_product({{}, op.activation}, a, b.viewed_as(grouped(as_pixel_weights(weights), 1, "")), bias,
                           residual, as_pixels(*matrix(step_->output)));
  }

  bool convert_product(const ConvOp& op, const Codes& image, const Operand& weights, const Operand& bias,
                       const Operand& residual, const TensorDesc& result) {
    const Builder::Decoded* origin = builder_.decoded_of(weights);
    if (!image || !origin || !scales_follow_outputs(*origin, weights.desc) || (bias && !builder_.is_constant(bias)))
      return keep();
    const Codes y = residual || !op.activation.only_clamps() || output().ties != Ties::to_even ? Codes() : output();
    const bool is_depthwise = weights.shape()[group_axis] > 1 && weights.shape()[input_axis] == 1;
    if (is_depthwise && !y) return keep();  // its integer kernel writes only codes
    const Operand codes = lower::carried_to(origin->codes, weights);
    const Index channels = result.shape[channel_axis];
    const QuantizedConvOp product(op.window, {image.quantization, origin->each, y.quantization}, channels,
                                  y ? y.tensor.type() : DataType::float32, op.activation);

    std::vector<std::int32_t> whole_bias;
    const double room = INT32_MAX - product.largest_sum(codes.desc);
    for (const double real : builder_.values_of<double>(bias)) {
      const double steps =
          real / image.quantization.scale / origin->each[whole_bias.size() % origin->each.size()].scale;
      if (is_nan(steps) || std::abs(steps) >= room) return keep();
      whole_bias.push_back(narrow<std::int32_t>(steps, Fraction::round));
    }
    if (room < 0) return keep();
    const PerInput<Operand> inputs{image.tensor, codes,
                                   bias ? builder_.constant({channels}, whole_bias.data()) : Operand()};
    if (y) return replace(product, inputs, lower::carried_to(quantizer_->output, step_->output.viewed_as(result)));

    const bool goes_on = residual || !op.activation.is_identity();
    const Operand reals =
        goes_on ? builder_.variable(channels_last(DataType::float32, result.shape)) : step_->output.viewed_as(result);
    program_.steps.push_back({product, inputs, reals, step_->layers});
    if (goes_on)
      program_.steps.push_back({ElementwiseOp{residual ? Binary::add : Binary::none, op.activation},
                                {reals, residual},
                                step_->output.viewed_as(result),
                                step_->layers});
    return false;
  }

  /// Whether each output channel has one scale that a kernel can use, in the order in which they are listed.
  static bool scales_follow_outputs(const Builder::Decoded& origin, const TensorDesc& weights) {
    if (!std::all_of(origin.each.begin(), origin.each.end(),
                     [&](const Quantization& one) { return is_usable(origin.codes.type(), one); }))
      return false;
    const Index outputs = weights.shape[output_axis], groups = weights.shape[group_axis];
    return origin.each.size() == 1 || (to_index(origin.each.size()) == groups * outputs && weights.offset == 0 &&
                                       weights.strides[outputs > 1 ? output_axis : group_axis] == origin.run);
  }

  Builder& builder_;
  Program& program_;
  const Step *step_ = nullptr, *quantizer_ = nullptr;
};

}  // namespace tenon::detail

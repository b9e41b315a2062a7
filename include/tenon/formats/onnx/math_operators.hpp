// ONNX's element-wise operators, products, reductions and normalisations.
#pragma once

#include "tenon/formats/onnx/image_operators.hpp"

namespace tenon::detail::onnx {

TENON_SETUP Operand apply(const LayerUse& use, const UnaryFunction& function) {
  return lower::unary(use.b, function, use.input());
}

template <Unary Kind>
Operand unary(const LayerUse& use) {
  return apply(use, {Kind});
}
TENON_SETUP Operand relu(const LayerUse& use) { return apply(use, function_of(Activation::relu())); }
TENON_SETUP Operand sigmoid(const LayerUse& use) {
  return apply(use, {use.b.rounds_like_onnx_runtime ? Unary::rational_sigmoid : Unary::sigmoid});
}

TENON_SETUP Operand leaky_relu(const LayerUse& use) { return apply(use, {Unary::leaky_relu, use.real("alpha", 0.01)}); }
TENON_SETUP Operand elu(const LayerUse& use) { return apply(use, {Unary::elu, use.real("alpha", 1)}); }
TENON_SETUP Operand hard_sigmoid(const LayerUse& use) {
  return apply(use, {Unary::hard_sigmoid, use.real("alpha", 0.2), use.real("beta", 0.5)});
}
TENON_SETUP Operand selu(const LayerUse& use) {
  return lower::binary(use.b, Binary::multiply, apply(use, {Unary::elu, use.real("alpha", 1.67326319217681884765625)}),
                       use.real("gamma", 1.05070102214813232421875));
}
TENON_SETUP Operand softsign(const LayerUse& use) {
  return lower::binary(use.b, Binary::divide, use.input(),
                       lower::binary(use.b, Binary::add, apply(use, {Unary::abs}), 1));
}
TENON_SETUP Operand swish(const LayerUse& use) {
  if (use.real("alpha", 1) == 1) return apply(use, {Unary::swish});
  const Operand steeper = lower::binary(use.b, Binary::multiply, use.input(), use.real("alpha", 1));
  return lower::binary(use.b, Binary::multiply, use.input(), lower::unary(use.b, {Unary::sigmoid}, steeper));
}
/// A NaN stays.
TENON_SETUP Operand sign(const LayerUse& use) {
  const Operand x = use.input(), y = lower::sign(use.b, x);
  return is_floating(x.type()) ? lower::select(use.b, lower::binary(use.b, Binary::equal, x, x), y, x) : y;
}
TENON_SETUP Operand round(const LayerUse& use) { return lower::round(use.b, use.input()); }
TENON_SETUP Operand gelu(const LayerUse& use) {
  return apply(use, {use.choice("approximate", {"none", "tanh"}) == 0 ? Unary::gelu : Unary::gelu_tanh});
}

/// Constant bounds make it an activation, which a convolution can absorb.
TENON_SETUP Operand clip(const LayerUse& use) {
  const Operand low = use.optional(1), high = use.optional(2);
  const auto is_fixed = [&](const Operand& bound) {
    return !is_present(bound.desc) || (use.b.is_constant(bound) && is_floating(bound.type()));
  };
  const auto value = [&](const Operand& bound, const char* name, double open) {
    return is_present(bound.desc) ? use.b.values_of<double>(bound)[0] : use.real(name, open);
  };
  if (is_fixed(low) && is_fixed(high))
    return apply(
        use, {Unary::clamp, value(low, "min", -UnaryFunction::no_limit), value(high, "max", UnaryFunction::no_limit)});
  const Operand raised = is_present(low.desc) ? lower::binary(use.b, Binary::maximum, use.input(), low) : use.input();
  return is_present(high.desc) ? lower::binary(use.b, Binary::minimum, raised, high) : raised;
}

/// Before opset 7, the second operand could be aligned at any axis.
template <Binary Kind>
Operand arithmetic(const LayerUse& use) {
  const Operand x = use.input();
  Operand y = use.input(1);
  if (use.version < 7 && use.attribute("axis"))
    for (int end = resolve_axis(use.integer("axis"), x.rank()) + y.rank(); end < x.rank(); ++end)
      y.desc = with_axis(y.desc, y.rank());
  return Kind == Binary::power ? lower::power(use.b, x, y) : lower::binary(use.b, Kind, x, y);
}

template <Binary Kind>
Operand variadic(const LayerUse& use) {
  Operand total = use.input();
  for (std::size_t i = 1; i < use.inputs.size(); ++i) total = lower::binary(use.b, Kind, total, use.input(i));
  return total;
}

TENON_SETUP Operand mean(const LayerUse& use) {
  return lower::binary(use.b, Binary::divide, variadic<Binary::add>(use), static_cast<double>(use.inputs.size()));
}
TENON_SETUP Operand mod(const LayerUse& use) {
  return lower::binary(use.b, use.flag("fmod") ? Binary::fmod : Binary::floor_mod, use.input(), use.input(1));
}

template <lower::Relation Kind>
Operand compare(const LayerUse& use) {
  if (use.attribute("axis")) fail("comparisons along an axis are not supported: export with opset 7 or later");
  return lower::compare(use.b, Kind, use.input(), use.input(1));
}
TENON_SETUP Operand negation(const LayerUse& use) { return lower::negation(use.b, use.input()); }
TENON_SETUP Operand where(const LayerUse& use) { return lower::select(use.b, use.input(), use.input(1), use.input(2)); }

TENON_SETUP Operand prelu(const LayerUse& use) {
  const Operand x = use.input(), slope = use.input(1);
  if (use.b.is_constant(slope) && slope.desc.elements() == 1)
    return apply(use, {Unary::leaky_relu, use.b.values_of<double>(slope)[0]});
  const bool by_channel = use.version < 7 && slope.rank() == 1 && x.rank() > 1 && slope.shape()[0] == x.shape()[1];
  return lower::binary(use.b, Binary::prelu, x, by_channel ? lower::along_axis("slope", slope, x, 1) : slope);
}

TENON_SETUP Operand gemm(const LayerUse& use) {
  if (use.input().rank() != 2 || use.input(1).rank() != 2)
    fail("it needs two matrices, but was given ", use.input().shape(), " and ", use.input(1).shape());
  return lower::gemm(use.b, {use.real("alpha", 1), use.real("beta", 1), use.flag("transA"), use.flag("transB")},
                     use.input(), use.input(1), use.optional(2));
}
TENON_SETUP Operand matmul(const LayerUse& use) { return lower::gemm(use.b, {}, use.input(), use.input(1)); }

TENON_SETUP Operand sum_of_magnitudes(Builder& b, const Operand& x, const Axes& axes, bool keep_dims) {
  return lower::reduce(b, Reduction::sum, lower::unary(b, {Unary::abs}, x), axes, keep_dims);
}

TENON_SETUP Operand log_of_sum(Builder& b, const Operand& x, const Axes& axes, bool keep_dims) {
  return lower::unary(b, {Unary::log}, lower::reduce(b, Reduction::sum, x, axes, keep_dims));
}

/// The maximum is taken out first, so that no power overflows. It is kept finite, so that infinities stay what they
/// are.
TENON_SETUP Operand log_sum_exp(Builder& b, const Operand& given, const Axes& axes, bool keep_dims) {
  const Operand x = is_floating(given.type()) ? given : b.cast(given, DataType::float64);
  const double finite = 0.99 * (x.type() == DataType::float64 ? std::numeric_limits<double>::max()
                                                              : double{std::numeric_limits<float>::max()});
  const Operand top = lower::unary(b, {Unary::clamp, -finite, finite}, lower::reduce(b, Reduction::max, x, axes, true));
  const Operand y =
      add(b, log_of_sum(b, lower::unary(b, {Unary::exp}, lower::binary(b, Binary::subtract, x, top)), axes, true), top);
  return b.cast(keep_dims ? y : lower::squeeze(y, axes), given.type());
}

TENON_SETUP lower::Reducer reducer_for(std::string_view type) {
  if (type == "ReduceL1") return sum_of_magnitudes;
  if (type == "ReduceL2") return lower::length;
  if (type == "ReduceLogSum") return log_of_sum;
  if (type == "ReduceLogSumExp") return log_sum_exp;
  if (type == "ReduceMax") return lower::reduce_by<Reduction::max>;
  if (type == "ReduceMean") return lower::reduce_by<Reduction::mean>;
  if (type == "ReduceMin") return lower::reduce_by<Reduction::min>;
  if (type == "ReduceProd") return lower::product;
  if (type == "ReduceSumSquare") return lower::sum_of_squares;
  return lower::reduce_by<Reduction::sum>;
}

/// A reduction over no axes becomes one over a new axis of extent 1.
TENON_SETUP Operand reduce(const LayerUse& use) {
  const lower::Reducer reducer = reducer_for(use.layer.type);
  const Operand x = use.input();
  const Axes axes = use.axes(x.rank(), 1);
  if (axes.rank() == 0 && use.flag("noop_with_empty_axes"))
    return reducer(use.b, x.viewed_as(with_axis(x.desc, 0)), {0}, false);
  return reducer(use.b, x, axes, use.flag("keepdims", true));
}

template <bool Lowest>
Operand argmax(const LayerUse& use) {
  return lower::reduce(use.b, use.flag("select_last_index") ? Reduction::last_argmax : Reduction::argmax,
                       Lowest ? lower::reversed_order(use.b, use.input()) : use.input(), {use.integer("axis", 0)},
                       use.flag("keepdims", true));
}

/// Its k was an attribute before opset 10. The results are always sorted, which `sorted=0` allows.
TENON_SETUP Operands top_k(const LayerUse& use) {
  const Index k = use.attribute("k") ? use.integer("k") : use.input_integer(1);
  return lower::top_k(use.b, use.input(), k, use.integer("axis", -1), use.flag("largest", true));
}

/// Before opset 13, it spanned all the axes from `axis` on.
template <bool Logarithm>
Operand softmax(const LayerUse& use) {
  const Operand x = use.input();
  const int axis = resolve_axis(use.integer("axis", use.version < 13 ? std::min(1, x.rank() - 1) : -1), x.rank());
  if (use.version >= 13 || sub_shape(x.shape(), axis + 1, x.rank()).elements() == 1)
    return lower::softmax(use.b, x, axis, Logarithm);
  return lower::reshape(use.b, lower::softmax(use.b, lower::flatten(use.b, x, axis), 1, Logarithm), x.shape());
}

TENON_SETUP Operand batch_normalization(const LayerUse& use) {
  if (use.flag("training_mode") || (use.version < 7 && !use.flag("is_test"))) refuse_training();
  if (!use.flag("spatial", true) && use.input(1).rank() != 1)
    fail("its spatial must be 1: export it with opset 9 or a later one");
  return lower::batch_norm(use.b, use.input(), resolve_axis(1, use.input().rank()),
                           {use.input(1), use.input(2), use.input(3), use.input(4), use.real("epsilon", 1e-5)});
}

TENON_SETUP Operand scale_and_shift(Builder& b, const Operand& x, const Operand& scale, const Operand& shift) {
  const Operand scaled = lower::binary(b, Binary::multiply, x, scale);
  return shift ? lower::binary(b, Binary::add, scaled, shift) : scaled;
}

/// PyTorch exports a GroupNorm as this, between reshapes to [batch, groups, the rest] and back. An image that is
/// channels-last has no such view, but it does have one with the rest on several axes.
TENON_SETUP Operand instance_normalization(const LayerUse& use) {
  Operand x = use.input();
  const Operand image = lower::before_reshaping(use.b, x);
  if (x.rank() == 3 && image.rank() == 4 && is_present(x.desc) && image.shape()[1] % x.shape()[1] == 0 &&
      image.shape()[0] == x.shape()[0])
    x = lower::reshape(use.b, image, spliced(image.shape(), 1, 1, {x.shape()[1], image.shape()[1] / x.shape()[1]}));
  Operand y = lower::standardized(use.b, x, spatial_axes(x), use.real("epsilon", 1e-5));
  const auto apply_unless_all = [&](double neutral, Binary kind, const Operand& list) {
    const std::vector<double> values =
        use.b.is_constant(list) ? use.b.values_of<double>(list) : std::vector{neutral + 1};
    if (std::count(values.begin(), values.end(), neutral) < to_index(values.size()))
      y = lower::binary(use.b, kind, y, list);
  };
  apply_unless_all(1, Binary::multiply, lower::along_axis("scale", use.input(1), x, 1));
  apply_unless_all(0, Binary::add, lower::along_axis("bias", use.input(2), x, 1));
  return lower::reshape(use.b, y, use.input().shape());
}

TENON_SETUP Axes trailing_axes(const LayerUse& use) {
  const int rank = use.input().rank();
  return sub_shape(all_axes(rank), resolve_axis(use.integer("axis", -1), rank), rank);
}

TENON_SETUP Operands layer_normalization(const LayerUse& use) {
  const lower::Standardized x = lower::standardize(use.b, use.input(), trailing_axes(use), use.real("epsilon", 1e-5));
  return {scale_and_shift(use.b, x.values, use.input(1), use.optional(2)), x.mean,
          use.wants(2) ? lower::unary(use.b, {Unary::reciprocal}, x.deviation) : Operand()};
}

/// Before opset 21, it had a scale and a bias for each group, not for each channel.
TENON_SETUP Operand group_normalization(const LayerUse& use) {
  const Operand x = use.input();
  const Index groups = use.integer("num_groups");
  if (x.rank() < 2 || groups < 1) fail("it cannot split ", x.shape(), " into ", groups, " groups");
  const Operand grouped = lower::reshape(use.b, x, spliced(x.shape(), 1, 1, {groups, x.shape()[1] / groups}));
  Operand y = lower::standardized(use.b, grouped, spatial_axes(grouped), use.real("epsilon", 1e-5));
  if (use.version >= 21) y = lower::reshape(use.b, y, x.shape());
  y = scale_and_shift(use.b, y, lower::along_axis("scale", use.input(1), y, 1),
                      lower::along_axis("bias", use.input(2), y, 1));
  return lower::reshape(use.b, y, x.shape());
}

TENON_SETUP Operand local_response_normalization(const LayerUse& use) {
  return lower::local_response_norm(
      use.b, use.input(), resolve_axis(1, use.input().rank()),
      {use.integer("size"), use.real("alpha", 1e-4), use.real("beta", 0.75), use.real("bias", 1)});
}

}  // namespace tenon::detail::onnx

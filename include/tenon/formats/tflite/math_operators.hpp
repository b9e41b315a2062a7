// TFLite's element-wise operators, products, reductions and normalisations.
#pragma once

#include "tenon/formats/tflite/lowering.hpp"
#include "tenon/graph/lower/fourier.hpp"
#include "tenon/graph/lower/trigonometry.hpp"

namespace tenon::detail::tflite {

template <Unary Kind, int Alpha = 0, int Beta = 0>
Operand unary(const LayerUse& use) {
  return lower::unary(use.b, {Kind, Alpha, Beta}, use.input());
}
TENON_SETUP Operand relu(const LayerUse& use) {
  return lower::unary(use.b, function_of(Activation::relu()), use.input());
}
TENON_SETUP Operand leaky_relu(const LayerUse& use) {
  return lower::unary(use.b, {Unary::leaky_relu, use.real("alpha", 0)}, use.input());
}
TENON_SETUP Operand gelu(const LayerUse& use) {
  return use.flag("approximate") ? unary<Unary::gelu_tanh>(use) : unary<Unary::gelu>(use);
}
TENON_SETUP Operand rsqrt(const LayerUse& use) {
  return lower::unary(use.b, {Unary::reciprocal}, unary<Unary::sqrt>(use));
}
TENON_SETUP Operand square(const LayerUse& use) {
  return lower::binary(use.b, Binary::multiply, use.input(), use.input());
}
TENON_SETUP Operand round(const LayerUse& use) { return lower::round(use.b, use.input()); }
TENON_SETUP Operand sign(const LayerUse& use) { return lower::sign(use.b, use.input()); }

template <Binary Kind>
Operand binary(const LayerUse& use) {
  return lower::binary(use.b, Kind, use.input(), use.input(1));
}
template <Binary Kind>
Operand arithmetic(const LayerUse& use) {
  return activated(use, binary<Kind>(use));
}
TENON_SETUP Operand power(const LayerUse& use) { return lower::power(use.b, use.input(), use.input(1)); }
TENON_SETUP Operand squared_difference(const LayerUse& use) {
  const Operand difference = binary<Binary::subtract>(use);
  return lower::binary(use.b, Binary::multiply, difference, difference);
}
TENON_SETUP Operand floor_div(const LayerUse& use) { return lower::floor_quotient(use.b, use.input(), use.input(1)); }
TENON_SETUP Operand floor_mod(const LayerUse& use) { return binary<Binary::floor_mod>(use); }
TENON_SETUP Operand add_n(const LayerUse& use) {
  Operand total = use.input();
  for (std::size_t i = 1; i < use.inputs.size(); ++i) total = lower::binary(use.b, Binary::add, total, use.input(i));
  return total;
}

template <lower::Relation Kind>
Operand compare(const LayerUse& use) {
  return lower::compare(use.b, Kind, use.input(), use.input(1));
}
TENON_SETUP Operand logical_not(const LayerUse& use) { return lower::negation(use.b, use.input()); }
TENON_SETUP Operand select_v2(const LayerUse& use) {
  return lower::select(use.b, use.input(), use.input(1), use.input(2));
}
/// A list of conditions runs along the first axis.
TENON_SETUP Operand select(const LayerUse& use) {
  const bool by_row = use.input().rank() == 1 && use.input(1).rank() > 1;
  return lower::select(use.b, by_row ? lower::along_axis("condition", use.input(), use.input(1), 0) : use.input(),
                       use.input(1), use.input(2));
}

/// The weights are [outputs, depth], and any input is cut into rows of that depth.
TENON_SETUP Operand fully_connected(const LayerUse& use) {
  if (use.flag("weights_format")) fail("its weights are shuffled, which is not supported");
  const Operand x = use.input(), weights = use.input_of_rank(1, 2);
  const Operand rows = lower::reshape(use.b, x, {-1, weights.shape()[1]});
  const std::optional<lower::HybridWeights> integers = hybrid_weights(use, weights);
  const Operand y = activated(use, integers ? lower::hybrid_product(use.b, rows, *integers, use.optional(2))
                                            : lower::gemm(use.b, {1, 1, false, true}, rows, weights, use.optional(2)));
  if (!use.flag("keep_num_dims")) return y;
  return lower::reshape(use.b, y, spliced(x.shape(), resolve_axis(-1, x.rank()), 1, {weights.shape()[0]}));
}
TENON_SETUP Operand batch_matmul(const LayerUse& use) {
  return lower::gemm(use.b, {1, 0, use.flag("adj_x"), use.flag("adj_y")}, use.input(), use.input(1));
}

TENON_SETUP lower::Reducer reducer_for(std::string_view type) {
  if (type == "MEAN") return lower::reduce_by<Reduction::mean>;
  if (type == "REDUCE_ALL" || type == "REDUCE_MIN") return lower::reduce_by<Reduction::min>;
  if (type == "REDUCE_ANY" || type == "REDUCE_MAX") return lower::reduce_by<Reduction::max>;
  if (type == "REDUCE_PROD") return lower::product;
  return lower::reduce_by<Reduction::sum>;
}

/// An axis may be named twice, and no axes means none.
TENON_SETUP Operand reduce(const LayerUse& use) {
  const Axes axes = use.input_list(1);
  return axes.rank() == 0 ? use.input() : reducer_for(use.layer.type)(use.b, use.input(), axes, use.flag("keep_dims"));
}

template <bool Lowest>
Operand arg_max(const LayerUse& use) {
  const Operand x = Lowest ? lower::reversed_order(use.b, use.input()) : use.input();
  return use.b.cast(lower::reduce(use.b, Reduction::argmax, x, {use.input_integer(1)}, false), result_type(use));
}

TENON_SETUP Operands top_k(const LayerUse& use) {
  const Operands best = lower::top_k(use.b, use.input(), use.input_integer(1), -1, /*largest=*/true);
  return {best[0], as_result(use, 1, best[1])};
}

TENON_SETUP Operand cumsum(const LayerUse& use) {
  return lower::accumulate(use.b, use.input(), use.input_integer(1),
                           {Binary::add, use.flag("exclusive"), use.flag("reverse")});
}

TENON_SETUP Operand atan2(const LayerUse& use) { return lower::angle_of(use.b, use.input(), use.input(1)); }

/// The same bytes. See StoredTensor::type() for why.
TENON_SETUP Operand reinterpreted(Builder& b, const Operand& x, DataType type, const Shape& shape) {
  const auto loop = [](const HostTensors& tensors) {
    std::copy_n(tensors.input<std::byte>(0), tensors.input_desc(0).dense_bytes(), tensors.output<std::byte>());
  };
  return lower::on_host(b, {"complex numbers", loop}, {x}, type, shape);
}

/// Of the last two axes.
TENON_SETUP Operand rfft2d(const LayerUse& use) {
  const Operand x = use.b.cast(use.input(), DataType::float32);
  const int columns = resolve_axis(-1, x.rank()), rows = resolve_axis(-2, x.rank());
  const std::vector<Index> lengths = use.input_list(1, 2);
  Operand y = lower::one_side(
      lower::fourier_transform(use.b, x.viewed_as(with_axis(x.desc, x.rank())), columns, lengths[1]), columns);
  if (lengths[0] != 1 || y.shape()[rows] != 1) y = lower::fourier_transform(use.b, y, rows, lengths[0]);
  return reinterpreted(use.b, y, DataType::float64, sub_shape(y.shape(), 0, x.rank()));
}

/// REAL, IMAG and COMPLEX_ABS.
TENON_SETUP Operand of_complex(const LayerUse& use) {
  const Operand z = use.input();
  expect_same_type("a complex number", dense(DataType::float64, {}), z.desc);
  const Operands parts =
      lower::split(reinterpreted(use.b, z, DataType::float32, joined(z.shape(), {2})), z.rank(), {1, 1});
  const auto part = [&](std::size_t which) { return lower::squeeze(parts[which], {z.rank()}); };
  if (use.layer.type != "COMPLEX_ABS") return part(use.layer.type == "REAL" ? 0 : 1);
  const auto squared = [&](std::size_t which) {
    return lower::binary(use.b, Binary::multiply, part(which), part(which));
  };
  return lower::unary(use.b, {Unary::sqrt}, lower::binary(use.b, Binary::add, squared(0), squared(1)));
}

TENON_SETUP Operand softmax(const LayerUse& use) {
  const double beta = use.real("beta", 0);
  return lower::softmax(use.b, beta == 1 ? use.input() : lower::binary(use.b, Binary::multiply, use.input(), beta), -1,
                        false);
}
TENON_SETUP Operand log_softmax(const LayerUse& use) { return lower::softmax(use.b, use.input(), -1, true); }

TENON_SETUP Operand l2_normalization(const LayerUse& use) {
  const Operand length = lower::binary(use.b, Binary::maximum, lower::length(use.b, use.input(), {-1}, true), 1e-6);
  return activated(use, lower::binary(use.b, Binary::divide, use.input(), length));
}

/// Its alpha scales the sum of the squares, not their mean.
TENON_SETUP Operand local_response_normalization(const LayerUse& use) {
  const Index size = 2 * use.integer("radius", 0) + 1;
  return lower::local_response_norm(
      use.b, use.input(), resolve_axis(-1, use.input().rank()),
      {size, use.real("alpha", 0) * static_cast<double>(size), use.real("beta", 0), use.real("bias", 0)});
}

}  // namespace tenon::detail::tflite

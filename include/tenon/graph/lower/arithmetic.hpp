// Layers that compute, as steps. Every model format and the Model builder lower through these.
//
// Convolutions write channels-last, which their kernels prefer. Other layers keep the arrangement of
// their input, so a network is transposed at most where it starts and where it ends.
#pragma once

#include "tenon/graph/lower/movement.hpp"

namespace tenon::detail::lower {

/// Emits a Call whose output is arranged like its first input.
template <class Op>
Operand following(Builder& b, const Call<Op>& call, const Operand& x) {
  return b.emit(call, {x}, memory_order(call.inputs[0]));
}

/// The axes are those of an NCHW view of x.
TENON_SETUP Operand resize(Builder& b, const ResizeOptions& options, const Operand& x,
                           const std::pair<ResizeAxis, ResizeAxis>& axes) {
  return following(b, describe_resize(options, as_nchw("resize", x.desc, options.layout), axes.first, axes.second), x);
}

/// Converters write most padding as a layer of its own. This has a convolution read the tensor from before that.
TENON_SETUP void absorb_zero_border(Builder& b, Call<ConvOp>& call, Operand& image) {
  const auto found = b.zero_borders().find(image.storage);
  if (found == b.zero_borders().end()) return;
  const Builder::ZeroBorder& border = found->second;
  for (const Axes& order : {Axes{0, 1, 2, 3}, Axes{0, 3, 1, 2}}) {
    if (border.whole.rank() != 4 || !same_places(permuted(border.whole, order), call.inputs[0])) continue;
    const TensorDesc inner = permuted(border.inner.desc, order);
    const Shape added{call.inputs[0].shape[row_axis] - inner.shape[row_axis],
                      call.inputs[0].shape[column_axis] - inner.shape[column_axis]};
    if (!is_present(inner) || sub_shape(inner.shape, 0, 2) != sub_shape(call.inputs[0].shape, 0, 2)) return;
    for (const int side : {0, 1}) {
      WindowAxis& axis = side == 0 ? call.op.window.rows : call.op.window.columns;
      axis.before += border.before[order[row_axis + side]];
      axis.after += added[side] - border.before[order[row_axis + side]];
    }
    call.inputs[0] = inner;
    image = border.inner;
    return;
  }
}

/// With few outputs, as for a mask or an inverse STFT, each phase of a transposed convolution would leave most lanes
/// idle.
TENON_SETUP bool suits_sub_pixel_form(const Builder& b, const Call<ConvTransposeOp>& call, const Operand& weights) {
  constexpr Index min_full_outputs = 16;
  const auto is_even = [](const WindowAxis& axis) {
    return axis.dilation == 1 && axis.size % axis.stride == 0 && axis.before >= 0;
  };
  const Window& window = call.op.window;
  const Shape& shape = call.inputs[ConvOp::weights].shape;
  return b.is_constant(weights) && is_present(call.inputs[ConvOp::image]) && shape[group_axis] == 1 &&
         shape[output_axis] < min_full_outputs && is_even(window.rows) && is_even(window.columns) &&
         window.rows.stride * window.columns.stride > 1;
}

/// All the phases as the channels of one ordinary convolution, and then depth to space: Shi and others' sub-pixel form.
TENON_SETUP Operand sub_pixel_convolution(Builder& b, const Call<ConvTransposeOp>& call,
                                          const PerInput<Operand>& sources) {
  const auto input = [&](std::size_t i) { return sources[i].viewed_as(call.inputs[i]); };
  const Operand image = input(ConvOp::image), given = input(ConvOp::weights);
  const WindowAxis &down = call.op.window.rows, &across = call.op.window.columns;
  const Index outputs = given.shape()[output_axis], inputs = given.shape()[input_axis],
              phases = down.stride * across.stride;
  const Size2 taps(down.size / down.stride, across.size / across.stride);
  Operand weights = reshape(b, given, {outputs, inputs, taps.height, down.stride, taps.width, across.stride});
  for (const int axis : {2, 4})
    weights.desc = narrowed(weights.desc, axis, weights.shape()[axis] - 1, weights.shape()[axis], -1);
  weights = reshape(b, permute(weights, {3, 5, 0, 1, 2, 4}), {phases * outputs, inputs, taps.height, taps.width});
  const Operand bias = is_present(call.inputs[ConvOp::bias]) ? tile(b, input(ConvOp::bias), {phases}) : Operand();

  const Shape wanted = call.result.as_output(dense(image.type(), call.result.shape)).shape;
  const auto after = [&](const WindowAxis& axis, ImageAxis side) {
    return std::max<Index>(ceil_div(axis.before + wanted[side], axis.stride) - image.shape()[side], 0);
  };
  const ConvOptions options{1, {taps.height - 1, taps.width - 1, after(down, row_axis), after(across, column_axis)}};
  Call<ConvOp> conv = describe_conv(options, image.desc, weights.desc, bias.desc);
  conv.op.activation = call.op.activation;
  const Operand deep = b.emit(conv, {image, weights, bias}, {batch_axis, row_axis, column_axis, channel_axis});

  const Index batch = wanted[batch_axis], height = deep.shape()[row_axis], width = deep.shape()[column_axis];
  Operand y = regroup(b, deep, {batch, down.stride, across.stride, outputs, height, width}, {0, 4, 1, 5, 2, 3},
                      {batch, height * down.stride, width * across.stride, outputs});
  y = slice(slice(y, 1, down.before, down.before + wanted[row_axis]), 2, across.before,
            across.before + wanted[column_axis]);
  return call.result.axes[channel_axis] == channel_axis ? permute(y, {0, 3, 1, 2}) : y;
}

template <class Op>
Operand convolution(Builder& b, Call<Op> call, PerInput<Operand> sources) {
  if constexpr (std::is_same_v<Op, ConvOp>) absorb_zero_border(b, call, sources[ConvOp::image]);
  if constexpr (std::is_same_v<Op, ConvTransposeOp>) {
    if (suits_sub_pixel_form(b, call, sources[ConvOp::weights])) return sub_pixel_convolution(b, call, sources);
  }
  return b.emit(call, sources, {batch_axis, row_axis, column_axis, channel_axis});
}

TENON_SETUP Operand unary(Builder& b, const UnaryFunction& function, const Operand& x) {
  return function.is_identity() ? x : following(b, describe_unary(function, x.desc), x);
}

TENON_SETUP Operand binary(Builder& b, Binary kind, const Operand& x, const Operand& y) {
  const Call<ElementwiseOp> call = describe_binary(kind, x.desc, y.desc);
  // The larger operand leads. Between equals, a computed one does. Then an image that is not row-major does, which has
  // come from a convolution, and then the newer, which has come from a block's last product.
  const auto weight = [&](const Operand& of) {
    const bool is_image = of.rank() >= 4 && !is_dense(of.desc);
    return std::tuple(of.desc.elements(), !b.is_constant(of), is_image, of.rank() >= 4 ? 0 : of.storage);
  };
  return b.emit(call, {x, y}, memory_order(call.inputs[weight(y) > weight(x) ? 1 : 0]));
}

TENON_SETUP Operand binary(Builder& b, Binary kind, const Operand& x, double y) {
  return binary(b, kind, x, b.scalar(x.type(), y));
}

/// Squares and cubes are products.
TENON_SETUP Operand power(Builder& b, const Operand& x, const Operand& exponent) {
  const double known =
      exponent.rank() <= x.rank() && exponent.desc.elements() == 1 ? b.scalar_value(exponent).value_or(0) : 0;
  if (known != 2 && known != 3) return binary(b, Binary::power, x, exponent);
  const Operand square = binary(b, Binary::multiply, x, x);
  return known == 2 ? square : binary(b, Binary::multiply, square, x);
}

TENON_SETUP Operand gemm(Builder& b, const GemmOptions& options, const Operand& x, const Operand& y,
                         const Operand& addend = {}) {
  const Call<GemmOp> call = describe_gemm(options, x.desc, y.desc, addend.desc);
  return b.emit(call, {x, y, addend}, all_axes(call.result.axes.rank()));
}

TENON_SETUP Operand reduce(Builder& b, Reduction kind, const Operand& x, const Axes& axes, bool keep_dims) {
  return following(b, describe_reduce(kind, x.desc, axes, keep_dims), x);
}

/// No axes means all of them.
using Reducer = Operand (*)(Builder&, const Operand& x, const Axes& axes, bool keep_dims);

template <Reduction Kind>
Operand reduce_by(Builder& b, const Operand& x, const Axes& axes, bool keep_dims) {
  return reduce(b, Kind, x, axes, keep_dims);
}

/// Turns the lowest value into the highest. For an integer, -1 - x cannot overflow.
TENON_SETUP Operand reversed_order(Builder& b, const Operand& x) {
  const double top = is_floating(x.type())          ? 0
                     : x.type() == DataType::uint8  ? 255
                     : x.type() == DataType::uint16 ? 65535
                                                    : -1;
  return binary(b, Binary::subtract, b.scalar(x.type(), top), x);
}

/// Multiplies halves together, since only shapes and other short lists meet this.
TENON_SETUP Operand product(Builder& b, const Operand& factors, const Axes& given_axes, bool keep_dims) {
  Operand x = factors;
  const Axes axes = given_axes.rank() > 0 ? given_axes : all_axes(x.rank());
  for (const Index given : axes) {
    const int axis = resolve_axis(given, x.rank());
    if (x.shape()[axis] == 0) x = broadcast(b.scalar(x.type(), 1), spliced(x.shape(), axis, 1, {1}));
    for (Index count = x.shape()[axis]; count > 1; count = x.shape()[axis]) {
      const Operands parts = split(x, axis, {count / 2, count / 2, count % 2});
      x = concat(b, {binary(b, Binary::multiply, parts[0], parts[1]), parts[2]}, axis);
    }
  }
  return keep_dims ? x : squeeze(x, axes);
}

TENON_SETUP Operand sum_of_squares(Builder& b, const Operand& x, const Axes& axes, bool keep_dims) {
  return reduce(b, Reduction::sum, binary(b, Binary::multiply, x, x), axes, keep_dims);
}
TENON_SETUP Operand length(Builder& b, const Operand& x, const Axes& axes, bool keep_dims) {
  const Operand real = is_floating(x.type()) ? x : b.cast(x, DataType::float64);  // the squares of integers would wrap
  return b.cast(unary(b, {Unary::sqrt}, sum_of_squares(b, real, axes, keep_dims)), x.type());
}

TENON_SETUP Operand softmax(Builder& b, const Operand& x, Index axis, bool logarithm) {
  return following(b, describe_softmax(x.desc, axis, logarithm), x);
}

/// One value for each position along `axis` of x, shaped to broadcast against it.
TENON_SETUP Operand along_axis(const char* what, const Operand& values, const Operand& x, int axis) {
  if (values.shape() != Shape{x.shape()[axis]})
    fail("the ", what, " must be ", Shape{x.shape()[axis]}, " for an input of ", x.shape(), ", not ", values.shape());
  TensorDesc desc = values.desc;
  for (int inner = axis + 1; inner < x.rank(); ++inner) desc = with_axis(desc, 1);
  return values.viewed_as(desc);
}

struct BatchNorm {
  Operand scale, shift, mean, variance;
  double epsilon;
};

/// With constant statistics: one multiplication and one addition, which a convolution before them absorbs.
TENON_SETUP Operand batch_norm(Builder& b, const Operand& x, int axis, const BatchNorm& norm) {
  // Double costs nothing while planning, but a GPU has none at run time.
  const bool folds = b.is_constant(norm.scale) && b.is_constant(norm.shift) && b.is_constant(norm.mean) &&
                     b.is_constant(norm.variance);
  const auto exact = [&](const char* what, const Operand& values) {
    return b.cast(along_axis(what, values, x, axis), folds ? DataType::float64 : x.type());
  };
  const Operand deviation =
      unary(b, {Unary::sqrt}, binary(b, Binary::add, exact("variance", norm.variance), norm.epsilon));
  const Operand factor = binary(b, Binary::divide, exact("scale", norm.scale), deviation);
  const Operand mean = exact("mean", norm.mean), shift = exact("shift", norm.shift);
  const auto apply = [&](const Operand& centered, const Operand& addend) {
    return binary(b, Binary::add, binary(b, Binary::multiply, centered, b.cast(factor, x.type())),
                  b.cast(addend, x.type()));
  };
  if (folds) {  // unless a variance of 0 makes the factor infinite, and so the offset infinite or NaN
    const Operand offset =
        b.cast(binary(b, Binary::subtract, shift, binary(b, Binary::multiply, mean, factor)), x.type());
    const std::vector<double> values = b.values_of<double>(offset);
    if (std::all_of(values.begin(), values.end(), [](double value) { return is_finite(value); }))
      return apply(x, offset);
  }
  return apply(binary(b, Binary::subtract, x, b.cast(mean, x.type())), shift);
}

/// `epsilon` is added under the root.
TENON_SETUP Operand root_mean_square(Builder& b, const Operand& x, const Axes& axes, double epsilon) {
  const Operand mean_square = reduce(b, Reduction::mean, binary(b, Binary::multiply, x, x), axes, true);
  return unary(b, {Unary::sqrt}, binary(b, Binary::add, mean_square, epsilon));
}

struct Standardized {
  Operand values, mean, deviation;
};

/// Zero mean and unit variance over `axes`.
TENON_SETUP Standardized standardize(Builder& b, const Operand& x, const Axes& axes, double epsilon) {
  const Operand mean = reduce(b, Reduction::mean, x, axes, true), centered = binary(b, Binary::subtract, x, mean);
  const Operand deviation = root_mean_square(b, centered, axes, epsilon);
  return {binary(b, Binary::divide, centered, deviation), mean, deviation};
}

TENON_SETUP Operand standardized(Builder& b, const Operand& x, const Axes& axes, double epsilon) {
  return standardize(b, x, axes, epsilon).values;
}

struct LocalResponse {
  Index size;
  double alpha, beta, bias;  ///< alpha scales the mean square
};

/// The mean square of neighbours along `axis` is a pooling, with that axis as the rows of an image.
TENON_SETUP Operand local_response_norm(Builder& b, const Operand& x, int axis, const LocalResponse& norm) {
  expect_at_least(1, "size", norm.size);
  const Shape image{sub_shape(x.shape(), 0, axis).elements(), 1, x.shape()[axis],
                    sub_shape(x.shape(), axis + 1, x.rank()).elements()};
  const Operand squares = reshape(b, binary(b, Binary::multiply, x, x), image);
  const PoolOptions window{{norm.size, 1}, Size2(1), {(norm.size - 1) / 2, 0, norm.size / 2, 0}, 1, false, true};
  const Operand mean =
      reshape(b, following(b, describe_pool(Pooling::average, window, squares.desc), squares), x.shape());
  const Operand base = binary(b, Binary::add, binary(b, Binary::multiply, mean, norm.alpha), norm.bias);
  return binary(b, Binary::divide, x, binary(b, Binary::power, base, norm.beta));
}

}  // namespace tenon::detail::lower

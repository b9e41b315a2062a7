// ONNX's convolutions, poolings and resizing.
#pragma once

#include "tenon/formats/onnx/lowering.hpp"
#include "tenon/graph/lower/volumes.hpp"

namespace tenon::detail::onnx {

/// The attributes of a sliding window. One of a single dimension slides along an image of one row. Of three, the first
/// is the depth, and the rest are those of an image.
TENON_LAZY class WindowAttributes {
 public:
  explicit WindowAttributes(const LayerUse& use) : WindowAttributes(use, use.input().rank() - 2) {}
  WindowAttributes(const LayerUse& use, int axes) : use_(use), axes_(to_size(axes)), flat_(axes == 1) {
    if (axes < 1 || axes > 3)
      fail("windows of one to three dimensions are supported, but its input is ", use.input().shape());
  }

  bool has_depth() const { return axes_ == 3; }

  Operand image(const Operand& x) const {
    return flat_ && x.rank() == 3 ? x.viewed_as(with_axis(x.desc, row_axis)) : x;
  }
  Operand result(const Operand& y) const { return flat_ ? y.viewed_as(without_axis(y.desc, row_axis)) : y; }

  std::vector<Index> each(const char* name, Index otherwise) const { return use_.list_of(axes_, otherwise, name); }

  Size2 pair(const char* name, Index otherwise) const {
    const std::vector<Index> values = each(name, otherwise);
    return {flat_ ? otherwise : values[axes_ - 2], values.back()};
  }

  /// With the padding that is given, which WindowAxis::fit() settles if it is automatic.
  WindowAxis axis(std::size_t position, Index size) const {
    const WindowAxis one{size, each("strides", 1)[position], each("dilations", 1)[position], pads()[position],
                         pads()[axes_ + position]};
    lower::check_window(one);
    return one;
  }

  /// Only one of auto_pad and pads may be given, but exporters often add pads that are zeros, or that agree.
  void refuse_other_pads(const Window& used) const {
    const std::vector<Index> pads = use_.list("pads");
    const Shape actual = flat_ ? Shape{used.columns.before, used.columns.after}
                               : Shape{used.rows.before, used.columns.before, used.rows.after, used.columns.after};
    if (std::any_of(pads.begin(), pads.end(), [](Index pad) { return pad != 0; }) && Shape(pads) != actual)
      fail("its pads are ", Shape(pads), ", but its auto_pad gives ", actual, ": export it with only one of them");
  }

  Padding padding() const {
    if (automatic() == 1) return Padding::same();
    if (automatic() == 2) return Padding::same_lower();
    const std::vector<Index> all = pads();
    return flat_ ? Padding(0, all[0], 0, all[1]) : Padding(all[axes_ - 2], all[axes_ - 1], all.end()[-2], all.back());
  }

  /// A convolution's weights have their own size, which the attribute can only contradict.
  ConvOptions conv_options() const {
    const Shape weights = use_.input(1).shape();
    const Shape stated = use_.list("kernel_shape");
    if (stated.rank() > 0 && stated != sub_shape(weights, std::min(2, weights.rank()), weights.rank()))
      fail("its kernel_shape is ", stated, ", but its weights are ", weights, ": the file is damaged");
    return {pair("strides", 1), padding(), pair("dilations", 1), use_.integer("group", 1), {}};
  }

  std::vector<Index> kernel() const {
    if (!use_.attribute("kernel_shape")) fail("it lacks the attribute 'kernel_shape': the file is damaged");
    return each("kernel_shape", 1);
  }

 private:
  std::size_t automatic() const { return use_.choice("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"}); }
  std::vector<Index> pads() const {
    return automatic() == 0 ? use_.list_of(2 * axes_, 0, "pads") : std::vector<Index>(2 * axes_);
  }

  const LayerUse& use_;
  std::size_t axes_;
  bool flat_;
};

TENON_SETUP Operand conv(const LayerUse& use) {
  const WindowAttributes<> window(use);
  const Operand x = window.image(use.input()), weights = window.image(use.input(1)), bias = use.optional(2);
  if (window.has_depth())
    return lower::convolve_volume(use.b, x, weights, bias, window.axis(0, use.input_of_rank(1, 5).shape()[2]),
                                  window.conv_options());
  const Call<ConvOp> call = describe_conv(window.conv_options(), x.desc, weights.desc, bias.desc);
  window.refuse_other_pads(call.op.window);
  return window.result(lower::convolution(use.b, call, {x, weights, bias}));
}

TENON_SETUP Operand conv_transpose(const LayerUse& use) {
  const WindowAttributes<> window(use);
  const Operand x = window.image(use.input()), weights = window.image(use.input(1)), bias = use.optional(2);
  std::optional<Size2> size;
  const std::vector<Index> shape = use.list("output_shape");  // it may include N and C
  if (!shape.empty())
    size = Size2(use.input().rank() == 3 || shape.size() < 2 ? 1 : shape[shape.size() - 2], shape.back());
  const ConvTransposeOptions options{window.conv_options(), window.pair("output_padding", 0)};
  if (!window.has_depth())
    return window.result(lower::convolution(
        use.b, describe_conv_transpose(options, x.desc, weights.desc, bias.desc, size), {x, weights, bias}));

  WindowAxis depth = window.axis(0, use.input_of_rank(1, 5).shape()[2]);
  const Index layers = x.shape()[2], extra = window.each("output_padding", 0)[0];
  const Index wanted = shape.size() >= 3 ? shape.end()[-3] : layers * depth.stride;
  expect_at_least(0, "output_padding and output_shape", {extra, wanted});
  if (shape.size() >= 3 || options.padding.mode != Padding::Mode::given)
    depth.split_padding(depth.reach(layers) + extra - wanted, options.padding.mode);
  depth.after -= extra;
  return lower::convolve_volume_transposed(use.b, x, weights, bias, depth, options, size);
}

TENON_SETUP Operand pooled(const LayerUse& use, Pooling kind, const Operand& given, bool counts_padding) {
  const WindowAttributes<> window(use);
  const Index first_size = window.kernel()[0];
  const PoolOptions options{window.pair("kernel_shape", 1), window.pair("strides", 1), window.padding(),
                            window.pair("dilations", 1),    use.flag("ceil_mode"),     counts_padding};
  const Operand x = window.image(given);
  if (window.has_depth()) return lower::pool_volume(use.b, kind, x, window.axis(0, first_size), options);
  return window.result(lower::following(use.b, describe_pool(kind, options, x.desc), x));
}

template <Pooling Kind>
Operand pool(const LayerUse& use) {
  return pooled(use, Kind, use.input(), use.flag("count_include_pad"));
}

TENON_SETUP Axes spatial_axes(const Operand& x) {
  if (x.rank() < 3) fail("it needs an input of [N, C, ...], not ", x.shape());
  return sub_shape(all_axes(x.rank()), 2, x.rank());
}

template <Reduction Kind>
Operand global_pool(const LayerUse& use) {
  return lower::reduce(use.b, Kind, use.input(), spatial_axes(use.input()), true);
}

/// Resizes any axes, as images of two at a time.
TENON_SETUP Operand resize_axes(Builder& b, Operand x, const ResizeOptions& options,
                                const std::vector<ResizeAxis>& axes) {
  const auto changes = [&](int axis) { return !axes[to_size(axis)].is_identity(); };
  for (int across = x.rank() - 1; across >= 0; --across) {
    if (!changes(across)) continue;
    // The pair is the image's own rows and columns where it can be, so that nothing needs to move.
    const int first = std::clamp(across == 2 && x.rank() == 4 && !changes(1) ? 2 : across - 1, 0, x.rank() - 2);
    const Axes order = joined(spliced(all_axes(x.rank()), first, 2, {}), {first, first + 1});
    Axes inverse = order;
    for (int axis = 0; axis < x.rank(); ++axis) inverse[order[axis]] = axis;
    x.desc = permuted(x.desc, order);
    const ResizeAxis &rows = axes[to_size(first)], &columns = axes[to_size(first + 1)];
    const Shape rest = sub_shape(x.shape(), 0, x.rank() - 2);
    if (x.rank() != 4) x = lower::reshape(b, x, {1, rest.elements(), rows.input, columns.input});
    x = lower::resize(b, options, x, {rows, columns});
    x = lower::reshape(b, x, joined(rest, {rows.output, columns.output}));
    x.desc = permuted(x.desc, inverse);
    across = first;
  }
  return x;
}

/// Upsample, and Resize in all its versions.
TENON_LAZY class Resize {
 public:
  explicit Resize(const LayerUse& use)
      : use_(use), x_(use.input()), is_old_(use.layer.type == "Upsample" || use.version < 11) {
    for (const Index extent : x_.shape()) axes_.push_back(ResizeAxis::to_size(extent, extent));
    named_ = use.attribute("axes") ? use.axes(x_.rank()) : all_axes(x_.rank());
    read_options();
    read_sizes();
  }

  Operand lower() {
    Shape before = repeated(0, x_.rank()), after = before;
    if (mode_ == crop_mode) crop(before, after);
    if (mode_ == legacy_nearest_mode)
      for (ResizeAxis& axis : axes_)
        if (axis.input != axis.output) axis.line = {0.5 / axis.scale.value(), 1 / axis.scale.value()};
    const bool is_list = x_.rank() == 1;
    if (is_list) axes_.insert(axes_.begin(), ResizeAxis());
    Operand y = resize_axes(use_.b, is_list ? x_.viewed_as(with_axis(x_.desc, 0)) : x_, options_, axes_);
    if (is_list) y.desc = without_axis(y.desc, 0);
    return lower::pad(use_.b, y, before, after, Border::constant,
                      use_.b.scalar(y.type(), use_.real("extrapolation_value", 0)));
  }

 private:
  static constexpr std::size_t crop_mode = 5, legacy_nearest_mode = 6;

  void read_options() {
    // The choices are in the order of the enumerations.
    const std::size_t interpolation = use_.choice("mode", {"nearest", "linear", "cubic", "bilinear"});
    options_.interpolation = interpolation == 3 ? Interpolation::bilinear : static_cast<Interpolation>(interpolation);
    mode_ = use_.choice("coordinate_transformation_mode",
                        {"half_pixel", "pytorch_half_pixel", "half_pixel_symmetric", "align_corners", "asymmetric",
                         "tf_crop_and_resize", "tf_half_pixel_for_nn"});
    options_.coordinates = is_old_ || mode_ >= crop_mode ? Coordinates::asymmetric : static_cast<Coordinates>(mode_);
    options_.rounding = is_old_ ? Rounding::floor
                                : static_cast<Rounding>(use_.choice(
                                      "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
    options_.antialias = use_.flag("antialias");
    options_.exclude_outside = use_.flag("exclude_outside");
    options_.cubic_coefficient = use_.real("cubic_coeff_a", -0.75);
  }

  ResizeAxis& named_axis(std::size_t position) { return axes_[to_size(named_[position])]; }

  void read_sizes() {
    const std::vector<Index> sizes = use_.list("sizes", 3);
    const std::vector<double> scales = use_.list<double>("scales", is_old_ ? 1 : 2);
    if ((sizes.empty() ? scales.size() : sizes.size()) != named_.size())
      fail("it needs ", named_.size(), " scales or sizes for ", x_.shape(), ", but has ", scales.size(), " and ",
           sizes.size());
    for (std::size_t i = 0; i < named_.size(); ++i) {
      ResizeAxis& axis = named_axis(i);
      axis = sizes.empty() ? ResizeAxis::by_scale(axis.input, scales[i]) : ResizeAxis::to_size(axis.input, sizes[i]);
      // Opset 10 names no rounding. ONNX Runtime rounds up along an axis that shrinks.
      if (is_old_ && axis.scale.value() < 1) axis.rounding = Rounding::ceil;
    }
    const std::size_t policy = use_.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
    if (sizes.empty() || policy == 0) return;
    Ratio common = named_axis(0).scale;
    for (std::size_t i = 0; i < named_.size(); ++i) {
      const ResizeAxis& axis = named_axis(i);
      expect_at_least(1, "sizes", {axis.input, axis.output});
      if ((axis.scale.value() < common.value()) == (policy == 1)) common = axis.scale;
    }
    for (std::size_t i = 0; i < named_.size(); ++i) {
      ResizeAxis& axis = named_axis(i);
      axis = {axis.input, (2 * axis.input * common.top + common.bottom) / (2 * common.bottom), common};
    }
  }

  /// Samples a region. The outputs that fall outside the input become padding.
  void crop(Shape& before, Shape& after) {
    const std::vector<double> region = use_.list<double>("roi", 1);
    const auto is_sane = [](double edge) { return !is_nan(edge) && std::abs(edge) < 1e6; };
    if (region.size() != 2 * named_.size() || !std::all_of(region.begin(), region.end(), is_sane))
      fail("its roi must have ", 2 * named_.size(), " finite values");
    for (std::size_t i = 0; i < named_.size(); ++i) {
      ResizeAxis& axis = named_axis(i);
      expect_at_least(0, "sizes", {axis.input, axis.output});
      const double last = static_cast<double>(axis.input - 1), start = region[i] * last,
                   end = region[i + named_.size()] * last;
      if (region[i] == 0 && region[i + named_.size()] == 1 && axis.input == axis.output) continue;
      const double step = axis.output > 1 ? (end - start) / static_cast<double>(axis.output - 1) : 0;
      const auto source = [&](Index x) {
        return axis.output > 1 ? start + static_cast<double>(x) * step : (start + end) / 2;
      };
      const auto is_outside = [&](Index x) { return source(x) < -1e-9 || source(x) > last + 1e-9; };
      Index &front = before[named_[i]], &back = after[named_[i]];
      while (front < axis.output && is_outside(front)) ++front;
      while (front + back < axis.output && is_outside(axis.output - 1 - back)) ++back;
      axis.line = {source(front), step};
      axis.output -= front + back;
    }
  }

  const LayerUse& use_;
  Operand x_;
  bool is_old_;
  std::vector<ResizeAxis> axes_;
  Axes named_;
  ResizeOptions options_;
  std::size_t mode_ = 0;
};

TENON_SETUP Operand resize(const LayerUse& use) { return Resize<>(use).lower(); }

}  // namespace tenon::detail::onnx

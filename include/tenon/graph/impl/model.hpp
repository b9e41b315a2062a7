// The layers of a model that is built in code.
#pragma once

#include <atomic>

#include "tenon/graph/arithmetic.hpp"
#include "tenon/graph/model.hpp"

namespace tenon {
namespace detail {

inline void expect_new_name(const char* kind, const std::string& name, const std::vector<TensorInfo>& existing) {
  for (const TensorInfo& other : existing)
    if (other.name == name) fail("the model already has an ", kind, " called '", name, "': choose another name");
}

}  // namespace detail

TENON_SEAM Model::Value Model::handle(std::size_t position) {
  static std::atomic<std::size_t> last_serial{0};
  serials_.resize(graph_.values.size());
  return {position, serials_[position] = ++last_serial};
}

TENON_SEAM std::size_t Model::position_of(Value value) const {
  if (value.position_ >= serials_.size() || serials_[value.position_] != value.serial_)
    detail::fail("this value comes from another model: use the model that made it");
  return value.position_;
}

template <class Lower>
Model::Value Model::layer(const char* type, const std::vector<Source>& sources, const Lower& lower) {
  detail::Graph::Layer added{
      detail::text(type, '_', graph_.layers.size()), type, {}, {}, [lower](Builder& b, const Operands& in) {
        return Operands{lower(b, in)};
      }};
  for (const Source& source : sources)
    added.inputs.push_back(source.value_    ? position_of(*source.value_)
                           : source.tensor_ ? constant(*source.tensor_).position_
                                            : detail::Graph::no_value);
  added.outputs = {graph_.add_value()};
  graph_.layers.push_back(std::move(added));
  return handle(graph_.layers.back().outputs[0]);
}

template <class Describe>
Model::Value Model::simple(const char* type, Value x, const Describe& describe) {
  return layer(type, {x}, [=](Builder& b, const Operands& in) {
    return detail::lower::following(b, describe(in[0].desc), in[0]);
  });
}

TENON_SEAM Model::Value Model::binary(detail::Binary kind, const Source& x, const Source& y) {
  return layer(name_of(kind), {x, y},
               [=](Builder& b, const Operands& in) { return detail::lower::binary(b, kind, in[0], in[1]); });
}

TENON_SEAM PreprocessOptions Model::preprocess_options() const {
  if (!metadata().pixels)
    detail::fail("the model does not say how its pixels are scaled: fill in PreprocessOptions as it was trained");
  const Shape shape = inputs().empty() ? Shape{} : inputs()[0].shape.value_or(Shape{});
  const auto has_channels_at = [&](int axis) { return shape.rank() == 4 && (shape[axis] == 1 || shape[axis] == 3); };
  const int channel_axis = has_channels_at(3) && (format() == ModelFormat::tflite || !has_channels_at(1)) ? 3 : 1;
  PreprocessOptions options;
  options.layout = channel_axis == 3 ? Layout::nhwc : Layout::nchw;
  const bool is_gray = shape.rank() == 4 && shape[channel_axis] == 1;
  options.channels = is_gray ? PixelFormat::gray : metadata().channels.value_or(PixelFormat::rgb);
  options.fit = metadata().fit.value_or(Fit::stretch);
  options.antialias = options.fit != Fit::letterbox;  // detectors are trained on OpenCV's resizing
  if (format() != ModelFormat::darknet) options.bar_level = detail::yolo_bar_level;
  metadata().pixels->apply_to(options);
  return options;
}

TENON_SEAM Model::Value Model::input(const std::string& name, const Shape& shape, DataType type) {
  detail::expect_new_name("input", name, graph_.inputs);
  if (std::any_of(shape.begin(), shape.end(), [](Index extent) { return extent < TensorInfo::open; }))
    detail::fail("input '", name, "' cannot have shape ", shape, ": use -1 for an open extent");
  graph_.inputs.push_back({name, type, shape});
  graph_.input_values.push_back(graph_.add_value());
  return handle(graph_.input_values.back());
}

TENON_SEAM void Model::output(const std::string& name, Value value) {
  detail::expect_new_name("output", name, graph_.outputs);
  graph_.output_values.push_back(position_of(value));
  const DataType type = inputs().empty() ? DataType::float32 : inputs()[0].type;  // no layer here changes it
  graph_.outputs.push_back({name, type, std::nullopt});
}

TENON_SEAM Model::Value Model::constant(const AnyView& tensor) {
  return handle(graph_.add_value(make_constant(detail::DenseStorage(tensor.raw()))));
}

TENON_SEAM Model::Value Model::conv2d(Value x, const Source& weights, const Source& bias, const ConvOptions& options) {
  return layer("conv2d", {x, weights, bias}, [=](Builder& b, const Operands& in) {
    return detail::lower::convolution(b, detail::describe_conv(options, in[0].desc, in[1].desc, in[2].desc),
                                      {in[0], in[1], in[2]});
  });
}

TENON_SEAM Model::Value Model::conv_transpose2d(Value x, const Source& weights, const Source& bias,
                                                const ConvTransposeOptions& options) {
  return layer("conv_transpose2d", {x, weights, bias}, [=](Builder& b, const Operands& in) {
    return detail::lower::convolution(b, detail::describe_conv_transpose(options, in[0].desc, in[1].desc, in[2].desc),
                                      {in[0], in[1], in[2]});
  });
}

TENON_SEAM Model::Value Model::dense(Value x, const Source& weights, const Source& bias, const Activation& activation) {
  return layer("dense", {x, weights, bias}, [=](Builder& b, const Operands& in) {
    return detail::lower::unary(b, activation.function(), detail::lower::gemm(b, {1, 1}, in[0], in[1], in[2]));
  });
}

TENON_SEAM Model::Value Model::matmul(const Source& x, const Source& y) {
  return layer("matmul", {x, y},
               [](Builder& b, const Operands& in) { return detail::lower::gemm(b, {}, in[0], in[1]); });
}

TENON_SEAM Model::Value Model::batch_norm(Value x, const Source& scale, const Source& shift, const Source& mean,
                                          const Source& variance, double epsilon, Layout layout) {
  return layer("batch_norm", {x, scale, shift, mean, variance}, [=](Builder& b, const Operands& in) {
    const int channels = detail::resolve_axis(layout == Layout::nchw ? 1 : -1, in[0].rank());
    return detail::lower::batch_norm(b, in[0], channels, {in[1], in[2], in[3], in[4], epsilon});
  });
}

TENON_SEAM Model::Value Model::max_pool(Value x, const PoolOptions& options) {
  return simple("max_pool", x, [=](const Desc& in) { return describe_pool(Pooling::max, options, in); });
}

TENON_SEAM Model::Value Model::average_pool(Value x, const PoolOptions& options) {
  return simple("average_pool", x, [=](const Desc& in) { return describe_pool(Pooling::average, options, in); });
}

TENON_SEAM Model::Value Model::global_max_pool(Value x, Layout layout) {
  return simple("global_max_pool", x, [=](const Desc& in) { return describe_global_pool(Pooling::max, layout, in); });
}

TENON_SEAM Model::Value Model::global_average_pool(Value x, Layout layout) {
  return simple("global_average_pool", x,
                [=](const Desc& in) { return describe_global_pool(Pooling::average, layout, in); });
}

TENON_SEAM Model::Value Model::resize(Value x, const ResizeTarget& target, const ResizeOptions& options) {
  return simple("resize", x, [=](const Desc& in) { return describe_resize(options, in, target); });
}

TENON_SEAM Model::Value Model::softmax(Value x, Index axis) {
  return simple("softmax", x, [=](const Desc& in) { return describe_softmax(in, axis, false); });
}

TENON_SEAM Model::Value Model::activate(Value x, const Activation& activation) {
  const detail::UnaryFunction function = activation.function();
  return simple(name_of(function.kind), x, [=](const Desc& in) { return describe_unary(function, in); });
}

TENON_SEAM Model::Value Model::relu(Value x) {
  return simple("relu", x, [](const Desc& in) { return describe_unary(Activation::relu().function(), in); });
}

TENON_SEAM Model::Value Model::add(const Source& x, const Source& y) { return binary(detail::Binary::add, x, y); }

TENON_SEAM Model::Value Model::subtract(const Source& x, const Source& y) {
  return binary(detail::Binary::subtract, x, y);
}

TENON_SEAM Model::Value Model::multiply(const Source& x, const Source& y) {
  return binary(detail::Binary::multiply, x, y);
}

TENON_SEAM Model::Value Model::divide(const Source& x, const Source& y) { return binary(detail::Binary::divide, x, y); }

TENON_SEAM Model::Value Model::concat(const std::vector<Source>& parts, Index axis) {
  return layer("concat", parts, [=](Builder& b, const Operands& in) { return detail::lower::concat(b, in, axis); });
}

TENON_SEAM Model::Value Model::reshape(Value x, const Shape& shape) {
  return layer("reshape", {x}, [=](Builder& b, const Operands& in) { return detail::lower::reshape(b, in[0], shape); });
}

TENON_SEAM Model::Value Model::flatten(Value x) {
  return layer("flatten", {x}, [](Builder& b, const Operands& in) {
    return detail::lower::flatten(b, in[0], std::min(in[0].rank(), 1));
  });
}

TENON_SEAM Model::Value Model::permute(Value x, const Axes& order) {
  return layer("permute", {x}, [=](Builder&, const Operands& in) { return detail::lower::permute(in[0], order); });
}

}  // namespace tenon

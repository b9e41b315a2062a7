// The definitions of model.hpp.
#pragma once

#include <atomic>

#include "tenon/api/model.hpp"
#include "tenon/graph/lower/native_dialect.hpp"

namespace tenon {
namespace detail {

TENON_LAZY void expect_new_name(const char* kind, const std::string& name, const std::vector<TensorInfo>& existing) {
  for (const TensorInfo& other : existing)
    if (other.name == name) fail("the model already has an ", kind, " called '", name, "': choose another name");
}

}  // namespace detail

TENON_DEFINE Model::Value Model::handle(std::size_t position) {
  static std::atomic<std::size_t> last_serial{0};
  serials_.resize(graph_.values.size());
  return {position, serials_[position] = ++last_serial};
}

TENON_DEFINE std::size_t Model::position_of(Value value) const {
  if (value.position_ >= serials_.size() || serials_[value.position_] != value.serial_)
    detail::fail("this value comes from another model: use the model that made it");
  return value.position_;
}

TENON_DEFINE detail::Layer& Model::add_layer(const char* type, const std::vector<Source>& sources) {
  detail::Layer layer{detail::native::dialect(), type, detail::text(type, '_', graph_.layers.size())};
  for (const Source& source : sources)
    layer.inputs.push_back(source.value_    ? position_of(*source.value_)
                           : source.tensor_ ? constant(*source.tensor_).position_
                                            : detail::no_value);
  layer.outputs = {graph_.add_value("")};
  return graph_.layers.emplace_back(std::move(layer));
}

TENON_DEFINE Model::Value Model::newest_result() { return handle(graph_.layers.back().outputs[0]); }

TENON_DEFINE Model::Value Model::binary(detail::Binary kind, const Source& x, const Source& y) {
  set_choice(add_layer(name_of(kind), {x, y}), "function", kind);
  return newest_result();
}

TENON_DEFINE PreprocessOptions Model::preprocess_options() const {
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
  if (!inputs().empty()) options.quantization = inputs()[0].quantization;
  return options;
}

TENON_DEFINE Model::Value Model::input(const std::string& name, const Shape& shape, DataType type) {
  detail::expect_new_name("input", name, graph_.inputs);
  if (std::any_of(shape.begin(), shape.end(), [](Index extent) { return extent < TensorInfo::open; }))
    detail::fail("input '", name, "' cannot have shape ", shape, ": use -1 for an open extent");
  return handle(graph_.add_input({name, type, shape}));
}

TENON_DEFINE void Model::output(const std::string& name, Value value) {
  detail::expect_new_name("output", name, graph_.outputs);
  const DataType type = inputs().empty() ? DataType::float32 : inputs()[0].type;  // no layer here changes it
  graph_.add_output({name, type, std::nullopt}, position_of(value));
}

TENON_DEFINE Model::Value Model::constant(const AnyView& tensor) {
  return handle(graph_.add_value("", make_constant(detail::raw_of(tensor))));
}

TENON_DEFINE Model::Value Model::conv2d(Value x, const Source& weights, const Source& bias,
                                        const ConvOptions& options) {
  set_options(add_layer("conv2d", {x, weights, bias}), options);
  return newest_result();
}

TENON_DEFINE Model::Value Model::conv_transpose2d(Value x, const Source& weights, const Source& bias,
                                                  const ConvTransposeOptions& options) {
  detail::Layer& layer = add_layer("conv_transpose2d", {x, weights, bias});
  set_options(layer, options);
  set_size(layer, "output_padding", options.output_padding);
  return newest_result();
}

TENON_DEFINE Model::Value Model::dense(Value x, const Source& weights, const Source& bias,
                                       const Activation& activation) {
  set_activation(add_layer("dense", {x, weights, bias}), detail::function_of(activation));
  return newest_result();
}

TENON_DEFINE Model::Value Model::matmul(const Source& x, const Source& y) {
  add_layer("matmul", {x, y});
  return newest_result();
}

TENON_DEFINE Model::Value Model::batch_norm(Value x, const Source& scale, const Source& shift, const Source& mean,
                                            const Source& variance, double epsilon, Layout layout) {
  detail::Layer& layer = add_layer("batch_norm", {x, scale, shift, mean, variance});
  layer.set_real("epsilon", epsilon);
  set_choice(layer, "layout", layout);
  return newest_result();
}

TENON_DEFINE Model::Value Model::max_pool(Value x, const PoolOptions& options) {
  set_options(add_layer("max_pool", {x}), options);
  return newest_result();
}

TENON_DEFINE Model::Value Model::average_pool(Value x, const PoolOptions& options) {
  set_options(add_layer("average_pool", {x}), options);
  return newest_result();
}

TENON_DEFINE Model::Value Model::global_max_pool(Value x, Layout layout) {
  set_choice(add_layer("global_max_pool", {x}), "layout", layout);
  return newest_result();
}

TENON_DEFINE Model::Value Model::global_average_pool(Value x, Layout layout) {
  set_choice(add_layer("global_average_pool", {x}), "layout", layout);
  return newest_result();
}

TENON_DEFINE Model::Value Model::resize(Value x, const ResizeTarget& target, const ResizeOptions& options) {
  set_options(add_layer("resize", {x}), target, options);
  return newest_result();
}

TENON_DEFINE Model::Value Model::softmax(Value x, Index axis) {
  add_layer("softmax", {x}).set_integer("axis", axis);
  return newest_result();
}

TENON_DEFINE Model::Value Model::activate(Value x, const Activation& activation) {
  set_activation(add_layer(name_of(detail::function_of(activation).kind), {x}), detail::function_of(activation));
  return newest_result();
}

TENON_DEFINE Model::Value Model::relu(Value x) {
  set_activation(add_layer("relu", {x}), detail::function_of(Activation::relu()));
  return newest_result();
}

TENON_DEFINE Model::Value Model::add(const Source& x, const Source& y) { return binary(detail::Binary::add, x, y); }
TENON_DEFINE Model::Value Model::subtract(const Source& x, const Source& y) {
  return binary(detail::Binary::subtract, x, y);
}
TENON_DEFINE Model::Value Model::multiply(const Source& x, const Source& y) {
  return binary(detail::Binary::multiply, x, y);
}
TENON_DEFINE Model::Value Model::divide(const Source& x, const Source& y) {
  return binary(detail::Binary::divide, x, y);
}

TENON_DEFINE Model::Value Model::concat(const std::vector<Source>& parts, Index axis) {
  add_layer("concat", parts).set_integer("axis", axis);
  return newest_result();
}

TENON_DEFINE Model::Value Model::reshape(Value x, const Shape& shape) {
  add_layer("reshape", {x}).set_integers("shape", shape);
  return newest_result();
}

TENON_DEFINE Model::Value Model::flatten(Value x) {
  add_layer("flatten", {x});
  return newest_result();
}

TENON_DEFINE Model::Value Model::permute(Value x, const Axes& order) {
  add_layer("permute", {x}).set_integers("order", order);
  return newest_result();
}

}  // namespace tenon

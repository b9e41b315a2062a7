// The options of the public operations as a layer's attributes, and back.
#pragma once

#include "tenon/graph/ir/layer.hpp"
#include "tenon/ops/any_op.hpp"

namespace tenon::detail {

template <class Enum>
void set_choice(Layer& layer, const char* key, Enum value) {
  layer.set_integer(key, static_cast<Index>(value));
}
template <class Enum>
Enum choice_of(const Layer& layer, const char* key) {
  return static_cast<Enum>(layer.integer(key));
}

TENON_SETUP void set_size(Layer& layer, const char* key, Size2 size) {
  layer.set_integers(key, {size.height, size.width});
}
TENON_SETUP Size2 size_of(const Layer& layer, const char* key) {
  const std::vector<Index>& both = layer.find(key)->integers;
  return {both[0], both[1]};
}

TENON_SETUP void set_padding(Layer& layer, const Padding& padding) {
  set_choice(layer, "padding_mode", padding.mode);
  set_size(layer, "padding_before", padding.before);
  set_size(layer, "padding_after", padding.after);
}
TENON_SETUP Padding padding_of(const Layer& layer) {
  Padding padding;
  padding.mode = choice_of<Padding::Mode>(layer, "padding_mode");
  padding.before = size_of(layer, "padding_before");
  padding.after = size_of(layer, "padding_after");
  return padding;
}

TENON_SETUP void set_activation(Layer& layer, const UnaryFunction& function) {
  set_choice(layer, "function", function.kind);
  layer.set_real("function_alpha", function.alpha);
  layer.set_real("function_beta", function.beta);
}
TENON_SETUP UnaryFunction activation_of(const Layer& layer) {
  return {choice_of<Unary>(layer, "function"), layer.real("function_alpha", 0), layer.real("function_beta", 0)};
}

TENON_SETUP void set_options(Layer& layer, const ConvOptions& options) {
  set_size(layer, "stride", options.stride);
  set_padding(layer, options.padding);
  set_size(layer, "dilation", options.dilation);
  layer.set_integer("groups", options.groups);
  set_activation(layer, function_of(options.activation));
  set_choice(layer, "layout", options.layout);
}
/// Without the activation.
TENON_SETUP ConvOptions conv_options_of(const Layer& layer) {
  return {size_of(layer, "stride"),          padding_of(layer), size_of(layer, "dilation"), layer.integer("groups"), {},
          choice_of<Layout>(layer, "layout")};
}

TENON_SETUP void set_options(Layer& layer, const PoolOptions& options) {
  set_size(layer, "kernel", options.kernel);
  set_size(layer, "stride", options.stride.value_or(options.kernel));
  set_padding(layer, options.padding);
  set_size(layer, "dilation", options.dilation);
  set_choice(layer, "ceil_mode", options.ceil_mode);
  set_choice(layer, "count_padding", options.count_padding);
  set_choice(layer, "layout", options.layout);
}
TENON_SETUP PoolOptions pool_options_of(const Layer& layer) {
  return {size_of(layer, "kernel"),          size_of(layer, "stride"), padding_of(layer),
          size_of(layer, "dilation"),        layer.flag("ceil_mode"),  layer.flag("count_padding"),
          choice_of<Layout>(layer, "layout")};
}

TENON_SETUP void set_options(Layer& layer, const ResizeTarget& target, const ResizeOptions& options) {
  if (target.scale) {
    layer.add("scale", Attribute::Kind::reals).reals = {target.scale->height, target.scale->width};
  } else {
    set_size(layer, "size", target.size);
  }
  set_choice(layer, "interpolation", options.interpolation);
  set_choice(layer, "coordinates", options.coordinates);
  set_choice(layer, "rounding", options.rounding);
  set_choice(layer, "antialias", options.antialias);
  set_choice(layer, "exclude_outside", options.exclude_outside);
  layer.set_real("cubic_coefficient", options.cubic_coefficient);
  set_choice(layer, "layout", options.layout);
}
TENON_SETUP ResizeTarget resize_target_of(const Layer& layer) {
  const Attribute* scale = layer.find("scale");
  return scale ? ResizeTarget(Scale(scale->reals[0], scale->reals[1])) : ResizeTarget(size_of(layer, "size"));
}
TENON_SETUP ResizeOptions resize_options_of(const Layer& layer) {
  return {choice_of<Interpolation>(layer, "interpolation"),
          choice_of<Coordinates>(layer, "coordinates"),
          choice_of<Rounding>(layer, "rounding"),
          layer.flag("antialias"),
          layer.flag("exclude_outside"),
          layer.real("cubic_coefficient", 0),
          choice_of<Layout>(layer, "layout")};
}

}  // namespace tenon::detail

// Darknet's layers, as the original and AlexeyAB's fork define them.
#pragma once

#include "tenon/formats/darknet/activations.hpp"
#include "tenon/formats/darknet/weights.hpp"
#include "tenon/graph/padding.hpp"

namespace tenon::detail::darknet {

/// What a section becomes. Its first input is the layer before it, unless it says otherwise.
struct Layer {
  std::function<Operand(Builder&, const Operands&)> lower = [](Builder&, const Operands& in) { return in[0]; };
  std::vector<std::size_t> inputs = {};
  std::optional<YoloHead> head = {};
};

/// A layer that has been read. A weights file can be cut into tensors only with the shapes in hand.
struct Earlier {
  std::size_t value;
  Shape shape;
  std::vector<std::size_t> inputs = {};
};

struct Reading {
  const Section& section;
  const std::vector<Earlier>& earlier;  ///< the network's input, and then each layer so far
  Weights& weights;
  Graph& graph;
  std::vector<Shape>& shapes_of_values;

  const Shape& input_shape() const { return earlier.back().shape; }

  /// Negative positions count back from this layer.
  std::vector<const Earlier*> layers(const char* key) const {
    const Index count = to_index(earlier.size()) - 1;
    std::vector<const Earlier*> found;
    for (const Index position : section.integers(key)) {
      if (position < -count || position >= count)
        section.refuse(key, text("must name some of the ", count, " layers before it"));
      found.push_back(&earlier[to_size(1 + (position < 0 ? position + count : position))]);
    }
    if (found.empty()) section.refuse(key, "must name earlier layers");
    return found;
  }
  std::vector<std::size_t> previous_and(const char* key) const {
    std::vector<std::size_t> values{earlier.back().value};
    for (const Earlier* layer : layers(key)) values.push_back(layer->value);
    return values;
  }

  /// Settings that would change the result.
  void refuse_any(std::initializer_list<const char*> keys) const {
    for (const char* key : keys)
      if (const std::string value = section.word(key, "0"); value != "0" && value != "none")
        section.refuse(key, "is not supported");
  }

  Size2 stride() const {
    const Index both = section.integer("stride", 1, 1);
    return {section.integer("stride_y", both, 1), section.integer("stride_x", both, 1)};
  }

  std::size_t add_constant(DenseStorage values, const Shape& shape) const {
    shapes_of_values.push_back(shape);
    return graph.add_value(make_constant(std::move(values)));
  }
  /// The inputs of a layer that multiplies by `factors` and adds `bias`.
  std::vector<std::size_t> with_parameters(DenseStorage factors, const Shape& shape, DenseStorage bias,
                                           Index outputs) const {
    const std::size_t first = add_constant(std::move(factors), shape);
    return {earlier.back().value, first, add_constant(std::move(bias), {outputs})};
  }
};

inline Layer convolutional(const Reading& r) {
  const Section& s = r.section;
  r.refuse_any({"antialiasing", "binary", "xnor", "flipped", "coordconv", "sway", "rotate", "stretch", "stretch_sway",
                "dontloadscales", "numload", "deform", "bin_output"});
  const Index filters = s.integer("filters", 1, 1), size = s.integer("size", 1, 1), groups = s.integer("groups", 1, 1);
  const Index dilation = size == 1 ? 1 : s.integer("dilation", 1, 1), channels = r.input_shape()[channel_axis];
  if (channels % groups != 0 || filters % groups != 0)
    s.refuse("groups", text("must divide its ", channels, " input channels and ", filters, " filters"));
  const ConvOptions options{r.stride(), dilation * (s.flag("pad") ? size / 2 : s.integer("padding", 0)), dilation,
                            groups};

  std::vector<std::size_t> inputs;
  if (s.has("share_index")) {
    inputs = r.layers("share_index")[0]->inputs;
    if (inputs.size() != 3) s.refuse("share_index", "must name a convolution");
    inputs[0] = r.earlier.back().value;
  } else {
    const Shape shape{filters, channels / groups, size, size};
    DenseStorage bias = r.weights.next_bias(filters);
    const std::vector<float> factors = r.weights.next_norm(s.flag("batch_normalize") || s.flag("cbn"), filters, bias);
    inputs =
        r.with_parameters(scaled(r.weights.next_weights(shape, filters), factors), shape, std::move(bias), filters);
  }
  return {[options, activation = activation_of(s, "logistic")](Builder& b, const Operands& in) {
            const Call<ConvOp> call = describe_conv(options, in[0].desc, in[1].desc, in[2].desc);
            return activation.apply(b, lower::convolution(b, call, {in[0], in[1], in[2]}));
          },
          inputs};
}

inline Layer connected(const Reading& r) {
  r.refuse_any({"dontloadscales"});
  const Index outputs = r.section.integer("output", 1, 1), depth = r.input_shape().elements();
  const bool by_input = r.weights.transposes_dense_layers();
  const Shape shape = by_input ? Shape{depth, outputs} : Shape{outputs, depth};
  DenseStorage bias = r.weights.next_bias(outputs), matrix = r.weights.next_weights(shape, outputs);
  const std::vector<float> factors = r.weights.next_norm(r.section.flag("batch_normalize"), outputs, bias);
  return {[=, activation = activation_of(r.section, "logistic")](Builder& b, const Operands& in) {
            const Operand y = lower::gemm(b, {1, 1, false, !by_input}, lower::flatten(b, in[0], 1), in[1], in[2]);
            return lower::reshape(b, activation.apply(b, y), {1, outputs, 1, 1});
          },
          r.with_parameters(scaled(std::move(matrix), factors, by_input), shape, std::move(bias), outputs)};
}

inline Layer batchnorm(const Reading& r) {
  const Index channels = r.input_shape()[channel_axis];
  DenseStorage bias = r.weights.next_bias(channels);
  const std::vector<float> factors = r.weights.next_norm(true, channels, bias);
  return {[](Builder& b, const Operands& in) {
            const auto by_channel = [&](const Operand& values) {
              return lower::along_axis("weights", values, in[0], channel_axis);
            };
            return lower::binary(b, Binary::add, lower::binary(b, Binary::multiply, in[0], by_channel(in[1])),
                                 by_channel(in[2]));
          },
          r.with_parameters(DenseStorage(erase_type(TensorView<const float>(factors.data(), {factors.size()}))),
                            {channels}, std::move(bias), channels)};
}

/// Its padding is the total for an axis, with the larger half at the end.
template <Pooling Kind>
Layer pool(const Reading& r) {
  r.refuse_any({"antialiasing", "maxpool_depth"});
  const Index size = r.section.integer("size", r.section.integer("stride", 1, 1), 1);
  const Index total = r.section.integer("padding", size - 1), before = total / 2;
  const PoolOptions options{size, r.stride(), {before, before, total - before, total - before}};
  return {[=](Builder& b, const Operands& in) {
    return lower::following(b, describe_pool(Kind, options, in[0].desc), in[0]);
  }};
}

inline Layer avgpool(const Reading&) {
  return {[](Builder& b, const Operands& in) { return lower::reduce(b, Reduction::mean, in[0], {2, 3}, true); }};
}

inline Layer upsample(const Reading& r) {
  const Scale factor(static_cast<double>(r.section.integer("stride", 2, 1)));
  return {[factor, gain = r.section.real("scale", 1)](Builder& b, const Operands& in) {
    const ResizeOptions nearest{Interpolation::nearest, Coordinates::asymmetric, Rounding::floor};
    const Operand x = NamedActivation{"", {}, gain}.apply(b, in[0]);
    return lower::resize(b, nearest, x, axes_for(as_nchw("upsample", x.desc, Layout::nchw), factor));
  }};
}

inline Layer route(const Reading& r) {
  const Index groups = r.section.integer("groups", 1, 1), group = r.section.integer("group_id", 0);
  if (group >= groups) r.section.refuse("group_id", text("must be below the ", groups, " groups"));
  std::vector<std::size_t> inputs;
  for (const Earlier* layer : r.layers("layers")) {
    if (layer->shape[channel_axis] % groups != 0)
      r.section.refuse("groups", text("must divide the channels of ", layer->shape));
    inputs.push_back(layer->value);
  }
  return {[=](Builder& b, Operands parts) {
            for (Operand& part : parts) {
              const Index channels = part.shape()[channel_axis] / groups;
              part = lower::slice(part, channel_axis, group * channels, (group + 1) * channels);
            }
            return lower::concat(b, parts, channel_axis);
          },
          inputs};
}

/// The original adds only the channels that both have, and from a larger image every nth pixel.
inline Operand add_shortcut(Builder& b, const Operand& x, Operand other) {
  const Index step = other.shape()[column_axis] / x.shape()[column_axis];
  if (step < 1 || other.shape()[row_axis] / x.shape()[row_axis] != step)
    fail("cannot add ", other.shape(), " to ", x.shape(),
         ": it must be as large, or larger by the same factor both ways");
  for (const int axis : {row_axis, column_axis}) other = lower::slice(other, axis, 0, x.shape()[axis] * step, step);
  const Index lacking = x.shape()[channel_axis] - other.shape()[channel_axis];
  other = lower::pad(b, other, {0, 0, 0, 0}, {0, lacking, 0, 0}, lower::Border::constant, b.scalar(x.type(), 0));
  return lower::binary(b, Binary::add, x, other);
}

inline Layer shortcut(const Reading& r) {
  r.refuse_any({"weights_type"});
  const NamedActivation alpha{"", {}, r.section.real("alpha", 1)}, beta{"", {}, r.section.real("beta", 1)};
  return {[=, activation = activation_of(r.section, "linear")](Builder& b, const Operands& in) {
            Operand sum = alpha.apply(b, in[0]);
            for (std::size_t i = 1; i < in.size(); ++i) sum = add_shortcut(b, sum, beta.apply(b, in[i]));
            return activation.apply(b, sum);
          },
          r.previous_and("from")};
}

/// [scale_channels] and [sam]
inline Layer gate(const Reading& r) {
  return {[activation = activation_of(r.section, "linear")](Builder& b, const Operands& in) {
            return activation.apply(b, lower::binary(b, Binary::multiply, in[1], in[0]));
          },
          r.previous_and("from")};
}

/// YOLOv2's, which takes its input's memory for an image with fewer channels and more pixels, and shuffles that.
inline Layer reorg(const Reading& r) {
  r.refuse_any({"reverse", "flatten", "extra"});
  return {[stride = r.section.integer("stride", 1, 1)](Builder& b, const Operands& in) {
    const auto [k, n, c, h, w] = lower::BlockedImage(in[0], stride);
    const Operand taken_for = lower::reshape(b, in[0], {n, c / (k * k), h * k, w * k});
    return lower::reshape(b, lower::space_to_depth(b, taken_for, k), {n, c * k * k, h / k, w / k});
  }};
}

inline Layer reorg3d(const Reading& r) {
  return {[stride = r.section.integer("stride", 1, 1), reverse = r.section.flag("reverse")](Builder& b,
                                                                                            const Operands& in) {
    return reverse ? lower::depth_to_space(b, in[0], stride) : lower::space_to_depth(b, in[0], stride);
  }};
}

inline Layer crop(const Reading& r) {
  const Size2 size(r.section.integer("crop_height", 1, 1), r.section.integer("crop_width", 1, 1));
  const Index top = r.input_shape()[row_axis] - size.height, left = r.input_shape()[column_axis] - size.width;
  if (std::min(top, left) < 0)
    r.section.refuse(top < 0 ? "crop_height" : "crop_width", text("must fit in ", r.input_shape()));
  const NamedActivation adjust = r.section.flag("noadjust") ? NamedActivation{} : NamedActivation{"", {}, 2, -1};
  return {[=](Builder& b, const Operands& in) {
    const Operand rows = lower::slice(in[0], row_axis, top / 2, top / 2 + size.height);
    return adjust.apply(b, lower::slice(rows, column_axis, left / 2, left / 2 + size.width));
  }};
}

inline Layer softmax(const Reading& r) {
  r.refuse_any({"tree", "spatial"});
  const double temperature = r.section.real("temperature", 1);
  if (temperature <= 0) r.section.refuse("temperature", "must be above 0");
  return {[=, groups = r.section.integer("groups", 1, 1)](Builder& b, const Operands& in) {
    const Operand runs = NamedActivation{"", {}, 1 / temperature}.apply(b, lower::reshape(b, in[0], {groups, -1}));
    return lower::reshape(b, lower::softmax(b, runs, 1, false), in[0].shape());
  }};
}

inline Layer activation(const Reading& r) {
  return {[function = activation_of(r.section, "linear")](Builder& b, const Operands& in) {
    return function.apply(b, in[0]);
  }};
}

/// For layers that act only in training.
inline Layer nothing(const Reading&) { return {}; }

/// Despite its name, "greedynms" takes the distance between centres into account too, with a fixed power.
inline std::optional<float> distance_power(const Section& head) {
  constexpr double usual = 0.6;
  const std::string kind = head.word("nms_kind", "default");
  if (kind == "default" || kind == "cornersnms") return std::nullopt;
  if (kind != "greedynms" && kind != "diounms")
    head.refuse("nms_kind", "is not one of default, greedynms, diounms, cornersnms");
  return static_cast<float>(kind == "diounms" ? head.real("beta_nms", usual) : usual);
}

/// [yolo] and [region] pass their input on as an output, for decode_yolo.
inline Layer head(const Reading& r) {
  const Section& s = r.section;
  r.refuse_any({"tree", "background", "map", "classfix"});
  const bool is_region = s.type == "region", is_new = s.flag("new_coords");
  const Index count = s.integer("num", 1, 1), values = s.integer("classes", 20, 1) + 5;
  const std::vector<double> sizes = s.reals("anchors");
  if (to_index(sizes.size()) < 2 * count) s.refuse("anchors", text("must hold ", count, " widths and heights"));
  if (s.integer("coords", 4) != 4) s.refuse("coords", "must be 4");
  YoloHead yolo{is_region ? YoloStyle::v2 : is_new ? YoloStyle::v5 : YoloStyle::v3};
  std::vector<Index> mask = s.integers("mask");
  if (mask.empty())
    for (Index i = 0; i < count; ++i) mask.push_back(i);
  for (const Index i : mask) {
    if (i < 0 || i >= count) s.refuse("mask", text("must name some of the ", count, " anchors"));
    yolo.anchors.push_back({static_cast<float>(sizes[to_size(2 * i)]), static_cast<float>(sizes[to_size(2 * i + 1)])});
  }
  if (r.input_shape()[channel_axis] != to_index(mask.size()) * values)
    s.refuse("classes", text("needs filters=", to_index(mask.size()) * values, " in the layer before it, not ",
                             r.input_shape()[channel_axis]));
  yolo.center_scale = static_cast<float>(s.real("scale_x_y", 1));
  yolo.softmax = is_region && s.flag("softmax");
  yolo.activated = is_new;
  r.graph.metadata.suppression.distance_power = distance_power(s);  // Darknet goes by the last head too
  Layer layer;
  layer.head = yolo;
  return layer;
}

struct LayerType {
  std::string_view name, short_name;
  Layer (*read)(const Reading&);
};

inline constexpr LayerType all_layer_types[] = {
    {"activation", "", activation},
    {"avgpool", "avg", avgpool},
    {"batchnorm", "", batchnorm},
    {"connected", "conn", connected},
    {"convolutional", "conv", convolutional},
    {"cost", "", nothing},
    {"crop", "", crop},
    {"dropout", "", nothing},
    {"empty", "silence", nothing},
    {"local_avgpool", "local_avg", pool<Pooling::average>},
    {"maxpool", "max", pool<Pooling::max>},
    {"region", "", head},
    {"reorg", "reorg_old", reorg},
    {"reorg3d", "", reorg3d},
    {"route", "", route},
    {"sam", "", gate},
    {"scale_channels", "", gate},
    {"shortcut", "", shortcut},
    {"softmax", "soft", softmax},
    {"upsample", "", upsample},
    {"yolo", "", head},
};

/// Null if there is none.
inline const LayerType* find_layer_type(std::string_view name) {
  for (const LayerType& type : all_layer_types)
    if (!name.empty() && (name == type.name || name == type.short_name)) return &type;
  return nullptr;
}

}  // namespace tenon::detail::darknet

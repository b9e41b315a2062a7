// Reads each kind of section of a cfg, and its share of the weights, into a layer.
#pragma once

#include "tenon/formats/darknet/activations.hpp"
#include "tenon/formats/darknet/weights.hpp"
#include "tenon/graph/ir/option_attributes.hpp"

namespace tenon::detail::darknet {

/// A layer that has been read. A weights file can be cut into tensors only with the shapes in hand.
struct Earlier {
  ValueId value;
  Shape shape;
  std::vector<ValueId> inputs = {};
};

struct Reading {
  const Section& section;
  const std::vector<Earlier>& earlier;  ///< the network's input, and then each layer so far
  Weights<>& weights;
  Graph& graph;
  std::vector<Shape>& shapes;  ///< of each value
  Layer& layer;                ///< whose input is the layer before it, unless its section says otherwise

  const Shape& input_shape() const { return earlier.back().shape; }

  /// Negative positions count back from this layer.
  TENON_SETUP std::vector<const Earlier*> layers(const char* key) const {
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
  TENON_SETUP std::vector<ValueId> previous_and(const char* key) const {
    std::vector<ValueId> values{earlier.back().value};
    for (const Earlier* one : layers(key)) values.push_back(one->value);
    return values;
  }

  /// Settings that would change the result.
  TENON_SETUP void refuse_any(std::initializer_list<const char*> keys) const {
    for (const char* key : keys)
      if (const std::string value = section.word(key, "0"); value != "0" && value != "none")
        section.refuse(key, "is not supported");
  }

  TENON_SETUP Size2 stride() const {
    const Index both = section.integer("stride", 1, 1);
    return {section.integer("stride_y", both, 1), section.integer("stride_x", both, 1)};
  }

  /// For a layer that multiplies by `factors` and adds `bias`. Their shapes stand even if the file has run out.
  TENON_SETUP void add_parameters(DenseStorage factors, const Shape& shape, DenseStorage bias, Index outputs) const {
    layer.inputs.push_back(graph.add_value("", make_constant(std::move(factors))));
    layer.inputs.push_back(graph.add_value("", make_constant(std::move(bias))));
    shapes.insert(shapes.end(), {shape, Shape{outputs}});
  }
};

TENON_SETUP void read_convolutional(const Reading& r) {
  const Section& s = r.section;
  r.refuse_any({"antialiasing", "binary", "xnor", "flipped", "coordconv", "sway", "rotate", "stretch", "stretch_sway",
                "dontloadscales", "numload", "deform", "bin_output"});
  const Index filters = s.integer("filters", 1, 1), size = s.integer("size", 1, 1), groups = s.integer("groups", 1, 1);
  const Index dilation = size == 1 ? 1 : s.integer("dilation", 1, 1), channels = r.input_shape()[channel_axis];
  if (channels % groups != 0 || filters % groups != 0)
    s.refuse("groups", text("must divide its ", channels, " input channels and ", filters, " filters"));
  const Index padding = dilation * (s.flag("pad") ? size / 2 : s.integer("padding", 0));
  set_options(r.layer, ConvOptions{r.stride(), padding, dilation, groups});
  read_activation(s, "logistic", r.layer);

  if (s.has("share_index")) {
    const std::vector<ValueId>& shared = r.layers("share_index")[0]->inputs;
    if (shared.size() != 3) s.refuse("share_index", "must name a convolution");
    r.layer.inputs.insert(r.layer.inputs.end(), shared.begin() + 1, shared.end());
    return;
  }
  const Shape shape{filters, channels / groups, size, size};
  DenseStorage bias = r.weights.next_bias(filters);
  const std::vector<float> factors = r.weights.next_norm(s.flag("batch_normalize") || s.flag("cbn"), filters, bias);
  r.add_parameters(scaled(r.weights.next_weights(shape, filters), factors), shape, std::move(bias), filters);
}

TENON_SETUP void read_connected(const Reading& r) {
  r.refuse_any({"dontloadscales"});
  const Index outputs = r.section.integer("output", 1, 1), depth = r.input_shape().elements();
  const bool by_input = r.weights.transposes_dense_layers();
  const Shape shape = by_input ? Shape{depth, outputs} : Shape{outputs, depth};
  DenseStorage bias = r.weights.next_bias(outputs), matrix = r.weights.next_weights(shape, outputs);
  const std::vector<float> factors = r.weights.next_norm(r.section.flag("batch_normalize"), outputs, bias);
  r.add_parameters(scaled(std::move(matrix), factors, by_input), shape, std::move(bias), outputs);
  r.layer.set_integer("transposed", by_input ? 0 : 1);
  read_activation(r.section, "logistic", r.layer);
}

TENON_SETUP void read_batchnorm(const Reading& r) {
  const Index channels = r.input_shape()[channel_axis];
  DenseStorage bias = r.weights.next_bias(channels);
  const std::vector<float> factors = r.weights.next_norm(true, channels, bias);
  const TensorView<const float> view(factors.data(), {factors.size()});
  r.add_parameters(DenseStorage(erase_type(view)), {channels}, std::move(bias), channels);
}

/// Its padding is the total for an axis, with the larger half at the end.
TENON_SETUP void read_pool(const Reading& r) {
  r.refuse_any({"antialiasing", "maxpool_depth"});
  const Index size = r.section.integer("size", r.section.integer("stride", 1, 1), 1);
  const Index total = r.section.integer("padding", size - 1), before = total / 2;
  set_options(r.layer, PoolOptions{size, r.stride(), {before, before, total - before, total - before}});
}

TENON_SETUP void read_upsample(const Reading& r) {
  r.layer.set_integer("stride", r.section.integer("stride", 2, 1));
  r.layer.set_real("scale", r.section.real("scale", 1));
}

TENON_SETUP void read_route(const Reading& r) {
  const Index groups = r.section.integer("groups", 1, 1), group = r.section.integer("group_id", 0);
  if (group >= groups) r.section.refuse("group_id", text("must be below the ", groups, " groups"));
  r.layer.set_integer("groups", groups);
  r.layer.set_integer("group_id", group);
  r.layer.inputs.clear();
  for (const Earlier* part : r.layers("layers")) {
    if (part->shape[channel_axis] % groups != 0)
      r.section.refuse("groups", text("must divide the channels of ", part->shape));
    r.layer.inputs.push_back(part->value);
  }
}

TENON_SETUP void read_activation_layer(const Reading& r) { read_activation(r.section, "linear", r.layer); }

TENON_SETUP void read_gate(const Reading& r) {
  r.layer.inputs = r.previous_and("from");
  read_activation_layer(r);
}

TENON_SETUP void read_shortcut(const Reading& r) {
  r.refuse_any({"weights_type"});
  r.layer.set_real("alpha", r.section.real("alpha", 1));
  r.layer.set_real("beta", r.section.real("beta", 1));
  read_gate(r);
}

TENON_SETUP void read_reorg3d(const Reading& r) {
  r.layer.set_integer("stride", r.section.integer("stride", 1, 1));
  r.layer.set_integer("reverse", r.section.flag("reverse") ? 1 : 0);
}

TENON_SETUP void read_reorg(const Reading& r) {
  r.refuse_any({"reverse", "flatten", "extra"});
  read_reorg3d(r);
}

TENON_SETUP void read_crop(const Reading& r) {
  const Size2 size(r.section.integer("crop_height", 1, 1), r.section.integer("crop_width", 1, 1));
  const bool is_too_tall = size.height > r.input_shape()[row_axis];
  if (is_too_tall || size.width > r.input_shape()[column_axis])
    r.section.refuse(is_too_tall ? "crop_height" : "crop_width", text("must fit in ", r.input_shape()));
  set_size(r.layer, "size", size);
  r.layer.set_integer("noadjust", r.section.flag("noadjust") ? 1 : 0);
}

TENON_SETUP void read_softmax(const Reading& r) {
  r.refuse_any({"tree", "spatial"});
  const double temperature = r.section.real("temperature", 1);
  if (temperature <= 0) r.section.refuse("temperature", "must be above 0");
  r.layer.set_real("temperature", temperature);
  r.layer.set_integer("groups", r.section.integer("groups", 1, 1));
}

TENON_SETUP void read_nothing(const Reading&) {}

/// Despite its name, "greedynms" takes the distance between centres into account too, with a fixed power.
TENON_SETUP std::optional<float> distance_power(const Section& head) {
  constexpr double usual = 0.6;
  const std::string kind = head.word("nms_kind", "default");
  if (kind == "default" || kind == "cornersnms") return std::nullopt;
  if (kind != "greedynms" && kind != "diounms")
    head.refuse("nms_kind", "is not one of default, greedynms, diounms, cornersnms");
  return static_cast<float>(kind == "diounms" ? head.real("beta_nms", usual) : usual);
}

/// [yolo] and [region] pass their input on as an output, for decode_yolo.
TENON_SETUP void read_head(const Reading& r) {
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
  r.graph.yolo_heads.push_back(yolo);
}

}  // namespace tenon::detail::darknet

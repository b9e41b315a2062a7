#pragma once

#include <atomic>

#include "tenon/core/any_tensor.hpp"
#include "tenon/graph/arithmetic.hpp"
#include "tenon/graph/graph.hpp"
#include "tenon/graph/movement.hpp"

namespace tenon {

/// Layers and weights, for no device in particular. Copies share the weights.
///
/// load_model() reads one, or these functions build one layer by layer. They mean what the operations of
/// the same names do. Shapes are checked when a Network plans the model.
class Model {
 public:
  /// What an input or a layer gives.
  class Value {
    friend class Model;
    Value(std::size_t position, std::size_t serial) : position_(position), serial_(serial) {}
    std::size_t position_;
    std::size_t serial_;
  };

  /// What a layer takes: a Value, or a tensor, which is copied into the model. `{}` leaves out a bias.
  class Source {
   public:
    Source() = default;
    Source(Value value) : value_(value) {}
    template <class X, std::enable_if_t<std::is_convertible_v<const X&, AnyView>, int> = 0>
    Source(const X& tensor) : tensor_(tensor) {}

   private:
    friend class Model;
    std::optional<Value> value_;
    std::optional<AnyView> tensor_;
  };

  Model() = default;
  /// For the library's own use.
  explicit Model(detail::Graph graph) : graph_(std::move(graph)) {}
  const detail::Graph& graph() const { return graph_; }

  const std::vector<TensorInfo>& inputs() const { return graph_.inputs; }
  const std::vector<TensorInfo>& outputs() const { return graph_.outputs; }
  ModelFormat format() const { return graph_.format; }
  /// One for each output, if the file says how to decode them. Only a Darknet cfg does.
  const std::vector<YoloHead>& yolo_heads() const { return graph_.yolo_heads; }
  /// Whether the file says that it was trained on letterboxed pictures.
  bool wants_letterbox() const { return graph_.letterbox; }

  /// An extent of -1 is open, and can change between runs.
  Value input(const std::string& name, const Shape& shape, DataType type = DataType::float32) {
    expect_new_name("input", name, graph_.inputs);
    if (std::any_of(shape.begin(), shape.end(), [](Index extent) { return extent < TensorInfo::open; }))
      detail::fail("input '", name, "' cannot have shape ", shape, ": use -1 for an open extent");
    graph_.inputs.push_back({name, type, shape});
    graph_.input_values.push_back(graph_.add_value());
    return handle(graph_.input_values.back());
  }
  void output(const std::string& name, Value value) {
    expect_new_name("output", name, graph_.outputs);
    graph_.output_values.push_back(position_of(value));
    const DataType type = inputs().empty() ? DataType::float32 : inputs()[0].type;  // no layer here changes it
    graph_.outputs.push_back({name, type, std::nullopt});
  }
  /// Weights that several layers share.
  Value constant(const AnyView& tensor) {
    return handle(graph_.add_value(make_constant(detail::DenseStorage(tensor.raw()))));
  }

  Value conv2d(Value x, const Source& weights, const Source& bias = {}, const ConvOptions& options = {}) {
    return layer("conv2d", {x, weights, bias}, [=](Builder& b, const Operands& in) {
      return detail::lower::convolution(b, detail::describe_conv(options, in[0].desc, in[1].desc, in[2].desc),
                                        {in[0], in[1], in[2]});
    });
  }
  Value conv_transpose2d(Value x, const Source& weights, const Source& bias = {},
                         const ConvTransposeOptions& options = {}) {
    return layer("conv_transpose2d", {x, weights, bias}, [=](Builder& b, const Operands& in) {
      return detail::lower::convolution(b, detail::describe_conv_transpose(options, in[0].desc, in[1].desc, in[2].desc),
                                        {in[0], in[1], in[2]});
    });
  }
  /// activation(x * weights + bias), with weights of [inputs, outputs].
  Value dense(Value x, const Source& weights, const Source& bias = {}, const Activation& activation = {}) {
    return layer("dense", {x, weights, bias}, [=](Builder& b, const Operands& in) {
      return detail::lower::unary(b, activation.function(), detail::lower::gemm(b, {1, 1}, in[0], in[1], in[2]));
    });
  }
  Value matmul(const Source& x, const Source& y) {
    return layer("matmul", {x, y},
                 [](Builder& b, const Operands& in) { return detail::lower::gemm(b, {}, in[0], in[1]); });
  }
  /// (x - mean) / sqrt(variance + epsilon) * scale + shift, with one of each for every channel.
  Value batch_norm(Value x, const Source& scale, const Source& shift, const Source& mean, const Source& variance,
                   double epsilon = 1e-5, Layout layout = Layout::nchw) {
    return layer("batch_norm", {x, scale, shift, mean, variance}, [=](Builder& b, const Operands& in) {
      const int channels = detail::resolve_axis(layout == Layout::nchw ? 1 : -1, in[0].rank());
      return detail::lower::batch_norm(b, in[0], channels, {in[1], in[2], in[3], in[4], epsilon});
    });
  }

  Value max_pool(Value x, const PoolOptions& options = {}) {
    return simple("max_pool", x, [=](const Desc& in) { return describe_pool(Pooling::max, options, in); });
  }
  Value average_pool(Value x, const PoolOptions& options = {}) {
    return simple("average_pool", x, [=](const Desc& in) { return describe_pool(Pooling::average, options, in); });
  }
  Value global_max_pool(Value x, Layout layout = Layout::nchw) {
    return simple("global_max_pool", x, [=](const Desc& in) { return describe_global_pool(Pooling::max, layout, in); });
  }
  Value global_average_pool(Value x, Layout layout = Layout::nchw) {
    return simple("global_average_pool", x,
                  [=](const Desc& in) { return describe_global_pool(Pooling::average, layout, in); });
  }
  Value resize(Value x, const ResizeTarget& target, const ResizeOptions& options = {}) {
    return simple("resize", x, [=](const Desc& in) { return describe_resize(options, in, target); });
  }
  Value softmax(Value x, Index axis = -1) {
    return simple("softmax", x, [=](const Desc& in) { return describe_softmax(in, axis, false); });
  }
  Value activate(Value x, const Activation& activation) {
    const detail::UnaryFunction function = activation.function();
    return simple(name_of(function.kind), x, [=](const Desc& in) { return describe_unary(function, in); });
  }
  Value relu(Value x) {
    return simple("relu", x, [](const Desc& in) { return describe_unary(Activation::relu().function(), in); });
  }

  Value add(const Source& x, const Source& y) { return binary(detail::Binary::add, x, y); }
  Value subtract(const Source& x, const Source& y) { return binary(detail::Binary::subtract, x, y); }
  Value multiply(const Source& x, const Source& y) { return binary(detail::Binary::multiply, x, y); }
  Value divide(const Source& x, const Source& y) { return binary(detail::Binary::divide, x, y); }

  Value concat(const std::vector<Source>& parts, Index axis) {
    return layer("concat", parts, [=](Builder& b, const Operands& in) { return detail::lower::concat(b, in, axis); });
  }
  /// One extent may be -1, for "the rest".
  Value reshape(Value x, const Shape& shape) {
    return layer("reshape", {x},
                 [=](Builder& b, const Operands& in) { return detail::lower::reshape(b, in[0], shape); });
  }
  /// One row for each position of the first axis.
  Value flatten(Value x) {
    return layer("flatten", {x}, [](Builder& b, const Operands& in) {
      return detail::lower::flatten(b, in[0], std::min(in[0].rank(), 1));
    });
  }
  Value permute(Value x, const Axes& order) {
    return layer("permute", {x}, [=](Builder&, const Operands& in) { return detail::lower::permute(in[0], order); });
  }

 private:
  using Builder = detail::Builder;
  using Desc = detail::TensorDesc;
  using Operands = detail::Operands;
  using Pooling = detail::Pooling;

  static void expect_new_name(const char* kind, const std::string& name, const std::vector<TensorInfo>& existing) {
    for (const TensorInfo& other : existing)
      if (other.name == name)
        detail::fail("the model already has an ", kind, " called '", name, "': choose another name");
  }

  Value handle(std::size_t position) {
    static std::atomic<std::size_t> last_serial{0};
    serials_.resize(graph_.values.size());
    return {position, serials_[position] = ++last_serial};
  }

  std::size_t position_of(Value value) const {
    if (value.position_ >= serials_.size() || serials_[value.position_] != value.serial_)
      detail::fail("this value comes from another model: use the model that made it");
    return value.position_;
  }

  template <class Lower>
  Value layer(const char* type, const std::vector<Source>& sources, const Lower& lower) {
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
  Value simple(const char* type, Value x, const Describe& describe) {
    return layer(type, {x}, [=](Builder& b, const Operands& in) {
      return detail::lower::following(b, describe(in[0].desc), in[0]);
    });
  }

  Value binary(detail::Binary kind, const Source& x, const Source& y) {
    return layer(name_of(kind), {x, y},
                 [=](Builder& b, const Operands& in) { return detail::lower::binary(b, kind, in[0], in[1]); });
  }

  detail::Graph graph_;
  std::vector<std::size_t> serials_;  ///< of each value that was handed out, to catch one from elsewhere
};

}  // namespace tenon

// A model, and the functions that build one layer by layer.
#pragma once

#include "tenon/graph/ir/graph.hpp"
#include "tenon/tensor/any_tensor.hpp"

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
    /// From what an input or a layer gives.
    Source(Value value) : value_(value) {}
    /// From any tensor or view.
    template <class X, std::enable_if_t<std::is_convertible_v<X, AnyView>, int> = 0>
    Source(X&& tensor) : tensor_(std::forward<X>(tensor)) {}  // NOLINT(bugprone-forwarding-reference-overload)

   private:
    friend class Model;
    std::optional<Value> value_;
    std::optional<AnyView> tensor_;
  };

  Model() = default;

  /// A copy with no layers or weights, which still answers all the questions below.
  TENON_LAZY Model description() const {
    Model copy = *this;
    copy.graph_.layers.clear();
    copy.graph_.state = {};
    for (detail::Value& value : copy.graph_.values) value.constant = nullptr;
    return copy;
  }

  /// In the model's order.
  const std::vector<TensorInfo>& inputs() const { return graph_.inputs; }
  /// In the model's order.
  const std::vector<TensorInfo>& outputs() const { return graph_.outputs; }
  /// Of the file that it was read from.
  ModelFormat format() const { return graph_.format; }
  /// One for each output, if the file says how to decode them. Only a Darknet cfg does.
  const std::vector<YoloHead>& yolo_heads() const { return graph_.yolo_heads; }
  /// Whether the file says that it was trained on letterboxed pictures.
  bool wants_letterbox() const { return metadata().fit == Fit::letterbox; }
  /// What the file says about its pictures and classes.
  const ModelMetadata& metadata() const { return graph_.metadata; }
  /// For preprocess(), with the layout of the first input. Throws unless the file says how its pixels are scaled.
  TENON_API PreprocessOptions preprocess_options() const;

  /// An extent of -1 is open, and can change between runs.
  TENON_API Value input(const std::string& name, const Shape& shape, DataType type = DataType::float32);
  /// Makes a value the model's next output.
  TENON_API void output(const std::string& name, Value value);
  /// Weights that several layers share.
  TENON_API Value constant(const AnyView& tensor);

  /// See tenon::conv2d().
  TENON_API Value conv2d(Value x, const Source& weights, const Source& bias = {}, const ConvOptions& options = {});
  /// See tenon::conv_transpose2d().
  TENON_API Value conv_transpose2d(Value x, const Source& weights, const Source& bias = {},
                                   const ConvTransposeOptions& options = {});
  /// activation(x * weights + bias), with weights of [inputs, outputs].
  TENON_API Value dense(Value x, const Source& weights, const Source& bias = {}, const Activation& activation = {});
  /// See tenon::matmul().
  TENON_API Value matmul(const Source& x, const Source& y);
  /// (x - mean) / sqrt(variance + epsilon) * scale + shift, with one of each for every channel.
  TENON_API Value batch_norm(Value x, const Source& scale, const Source& shift, const Source& mean,
                             const Source& variance, double epsilon = 1e-5, Layout layout = Layout::nchw);

  /// See tenon::max_pool().
  TENON_API Value max_pool(Value x, const PoolOptions& options = {});
  /// See tenon::average_pool().
  TENON_API Value average_pool(Value x, const PoolOptions& options = {});
  /// See tenon::global_max_pool().
  TENON_API Value global_max_pool(Value x, Layout layout = Layout::nchw);
  /// See tenon::global_average_pool().
  TENON_API Value global_average_pool(Value x, Layout layout = Layout::nchw);
  /// See tenon::resize().
  TENON_API Value resize(Value x, const ResizeTarget& target, const ResizeOptions& options = {});
  /// See tenon::softmax().
  TENON_API Value softmax(Value x, Index axis = -1);
  /// See tenon::activate().
  TENON_API Value activate(Value x, const Activation& activation);
  /// max(x, 0)
  TENON_API Value relu(Value x);

  /// x + y, broadcast.
  TENON_API Value add(const Source& x, const Source& y);
  /// x - y, broadcast.
  TENON_API Value subtract(const Source& x, const Source& y);
  /// x * y, element by element, broadcast.
  TENON_API Value multiply(const Source& x, const Source& y);
  /// x / y, broadcast.
  TENON_API Value divide(const Source& x, const Source& y);

  /// Joins the parts along an axis that they have.
  TENON_API Value concat(const std::vector<Source>& parts, Index axis);
  /// One extent may be -1, for "the rest".
  TENON_API Value reshape(Value x, const Shape& shape);
  /// One row for each position of the first axis.
  TENON_API Value flatten(Value x);
  /// Axis i of the result is axis `order[i]` of x.
  TENON_API Value permute(Value x, const Axes& order);

 private:
  friend struct detail::Access;

  explicit Model(detail::Graph graph) : graph_(std::move(graph)) {}
  const detail::Graph& graph() const& { return graph_; }
  detail::Graph graph() && { return std::move(graph_); }

  TENON_API Value handle(std::size_t position);
  TENON_API std::size_t position_of(Value value) const;
  TENON_API detail::Layer& add_layer(const char* type, const std::vector<Source>& sources);
  TENON_API Value newest_result();
  TENON_API Value binary(detail::Binary kind, const Source& x, const Source& y);

  detail::Graph graph_;
  std::vector<std::size_t> serials_;  ///< of each value that was handed out, to catch one from elsewhere
};

}  // namespace tenon

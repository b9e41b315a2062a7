// Runs a model on a device.
#pragma once

#include <future>

#include "tenon/graph/model.hpp"
#include "tenon/runtime/context.hpp"

namespace tenon {

/// One input of a run: a tensor or view, or `{"name", tensor}`. Those with no name go in the model's order.
/// It refers to a named tensor, and keeps a temporary one alive.
struct Input {
  template <class X, std::enable_if_t<std::is_convertible_v<X, AnyView>, int> = 0>
  Input(X&& tensor) : view(std::forward<X>(tensor)) {}  // NOLINT(bugprone-forwarding-reference-overload)
  Input(std::string input_name, const AnyView& tensor) : name(std::move(input_name)), view(tensor) {}

  std::string name;
  AnyView view;
};

namespace detail {

class Engine;
class Workload;

enum class EventKind { step, upload, download };

/// One part of a run that is being profiled.
struct TimedEvent {
  EventKind kind;
  std::size_t step;
  Index bytes;  ///< of a transfer
  double seconds;
};

/// The position of the input or output with this name.
inline std::size_t find_port(const char* kind, const std::vector<TensorInfo>& ports, const std::string& name) {
  for (std::size_t i = 0; i < ports.size(); ++i)
    if (ports[i].name == name) return i;
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const TensorInfo& port : ports) names.push_back('\'' + port.name + '\'');
  fail("the model has no ", kind, " called '", name, "': it has ", ports.empty() ? "none" : comma_separated(names));
}

}  // namespace detail

/// The results of a run, by position in the model's order or by name.
class Outputs {
 public:
  std::size_t size() const { return tensors_.size(); }
  auto begin() { return tensors_.begin(); }
  auto end() { return tensors_.end(); }
  auto begin() const { return tensors_.begin(); }
  auto end() const { return tensors_.end(); }

  template <class Key>
  AnyTensor& operator[](const Key& key) & {
    return tensors_[position_of(key)];
  }
  template <class Key>
  const AnyTensor& operator[](const Key& key) const& {
    return tensors_[position_of(key)];
  }
  template <class Key>
  AnyTensor operator[](const Key& key) && {
    return std::move(tensors_[position_of(key)]);
  }
  template <class Key>
  AnyTensor operator[](const Key& key) const&& {
    return tensors_[position_of(key)];
  }

 private:
  friend class detail::Engine;

  void expect_results() const {
    if (!ports_) detail::fail("these outputs are empty: they come from no run, or were moved from");
  }
  std::size_t position_of(const std::string& name) const {
    expect_results();
    return detail::find_port("output", *ports_, name);
  }
  template <class T, detail::IfIntegers<T> = 0>
  std::size_t position_of(T position) const {
    expect_results();
    const auto unsigned_position = static_cast<std::size_t>(position);
    if (unsigned_position >= size()) detail::fail("there is no output ", position, ": the model has ", size());
    return unsigned_position;
  }

  std::shared_ptr<const std::vector<TensorInfo>> ports_;
  std::vector<AnyTensor> tensors_;
};

/// What a network does for one set of input shapes.
struct PlanSummary {
  /// One kernel. It may do the work of several layers, and layers that only rearrange may need none.
  struct Step {
    std::string name;                     ///< of its first layer
    std::vector<std::string> operations;  ///< the type of each layer
    std::string last_layer;               ///< whose result it writes
    std::string output_name;              ///< of that result in the file, as LoadOptions::outputs takes it
    std::string device, algorithm;
    Shape input_shape, output_shape;  ///< as the kernel sees them: an image is NCHW, whatever its order in memory
    Index macs = 0, parameters = 0;
    Index bytes = 0;  ///< of its inputs, parameters and output together
  };

  std::vector<TensorInfo> inputs, outputs;  ///< with their actual shapes
  std::vector<Step> steps;
  Index arena_bytes = 0;       ///< the working memory of one run
  Index weight_bytes = 0;      ///< in the CPU's memory, where packed weights lie beside the plain ones
  std::string choice = {};     ///< for "auto": where it runs, and why
  std::string precision = {};  ///< a sentence on its arithmetic, unless that is plain float
  Index table_bytes = 0;       ///< what else its kernels keep, such as the taps of a resize

  /// The weights and tables, and for each run that goes on at once, its working memory, inputs and outputs.
  Index peak_bytes(int runs_at_once = 1) const {
    Index each = arena_bytes;
    for (const auto* ports : {&inputs, &outputs})
      for (const TensorInfo& port : *ports)
        each += detail::dense(port.type, port.shape.value_or(Shape{})).dense_bytes();
    return weight_bytes + table_bytes + runs_at_once * each;
  }
};

/// A model, ready to run on one device. It is a cheap, shared handle, and any number of threads may run it
/// at once on one copy of the weights.
///
/// A model with fixed shapes is planned at once, and any other when it first sees a shape. From then on a
/// run allocates only what it returns. Inputs are read in place, and may be strided views. Floating-point
/// inputs are converted to the model's precision.
class Network {
 public:
  TENON_SEAM Network(const Context& context, const Model& model);
  /// On the default CPU context.
  explicit Network(const Model& model) : Network(Context(), model) {}
  // No move operations, so that no handle is ever empty.
  Network(const Network&) = default;
  Network& operator=(const Network&) = default;

  TENON_SEAM const Context& context() const;
  TENON_SEAM const std::vector<TensorInfo>& inputs() const;
  TENON_SEAM const std::vector<TensorInfo>& outputs() const;

  /// For a model with one input and one output. T is the output's type, and half can be had as float.
  template <class T = float, class X, std::enable_if_t<std::is_convertible_v<const X&, AnyView>, int> = 0>
  Tensor<T> run(const X& input) const {
    return Tensor<T>(run_single(input, detail::data_type_of<T>()));
  }
  Outputs run(std::initializer_list<Input> inputs) const { return run(inputs.begin(), inputs.size()); }
  Outputs run(const std::vector<Input>& inputs) const { return run(inputs.data(), inputs.size()); }

  /// Runs on a thread of its own. Named tensors, and the memory of views, must last until the result is there.
  /// It is a template because GCC would otherwise compile all of a network for each program that starts a thread.
  template <class Self = Network>
  std::future<Outputs> run_async(std::vector<Input> inputs) const {
    return std::async(std::launch::async,
                      [network = Self(*this), kept = std::move(inputs)] { return network.run(kept); });
  }

  /// Writes into dense tensors or views, given in the model's order, and allocates nothing.
  void run_into(std::initializer_list<AnyMutableView> outputs, std::initializer_list<Input> inputs) const {
    run_into(outputs.begin(), outputs.size(), inputs.begin(), inputs.size());
  }
  void run_into(const std::vector<AnyMutableView>& outputs, const std::vector<Input>& inputs) const {
    run_into(outputs.data(), outputs.size(), inputs.data(), inputs.size());
  }

  /// Plans for dense inputs of these shapes, by default the model's own, and says what will run where.
  TENON_SEAM PlanSummary plan(const std::vector<Shape>& input_shapes = {}) const;

  /// The same for the plan that runs these very inputs.
  TENON_SEAM PlanSummary plan_for(const std::vector<Input>& inputs) const;

 private:
  friend class detail::Workload;

  TENON_SEAM detail::DenseStorage run_single(const Input& input, DataType type) const;
  TENON_SEAM Outputs run(const Input* inputs, std::size_t count) const;
  TENON_SEAM void run_into(const AnyMutableView* outputs, std::size_t output_count, const Input* inputs,
                           std::size_t input_count, std::vector<detail::TimedEvent>* events = nullptr) const;

  std::shared_ptr<detail::Engine> engine_;
};

}  // namespace tenon

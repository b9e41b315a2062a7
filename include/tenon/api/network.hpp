// Runs a model on a device.
#pragma once

#include <future>

#include "tenon/api/context.hpp"
#include "tenon/api/device_ports.hpp"
#include "tenon/api/model.hpp"
#include "tenon/executor/plan_summary.hpp"
#include "tenon/executor/run_ports.hpp"

namespace tenon {

namespace detail {
template <int>
class Workload;
}

class Session;

/// A model, ready to run on one device. It is a cheap, shared handle, and any number of threads may run it
/// at once on one copy of the weights.
///
/// A model with fixed shapes is planned at once, and any other when it first sees a shape. From then on a
/// run allocates only what it returns. Inputs are read in place, and may be strided views. Floating-point
/// inputs are converted to the model's precision. If the model keeps state, each run here starts from the initial one:
/// a Session carries it on.
class Network {
 public:
  /// Given the last copy of a model of fixed shapes, as by std::move, it lets go of the weights that it has packed.
  TENON_API Network(const Context& context, Model model);
  /// On the default CPU context.
  TENON_LAZY explicit Network(Model model) : Network(Context(), std::move(model)) {}
  // No move operations, so that no handle is ever empty.
  Network(const Network&) = default;
  Network& operator=(const Network&) = default;

  /// Where it runs.
  const Context& context() const { return context_; }
  /// In the model's order.
  const std::vector<TensorInfo>& inputs() const { return graph_->inputs; }
  /// In the model's order. For the extents that follow from the inputs, see plan().
  const std::vector<TensorInfo>& outputs() const { return graph_->outputs; }

  /// Whether the model has variables or recurrent layers that keep their values from one run to the next.
  bool has_state() const { return !graph_->state.before.empty(); }

  /// For a model with one input and one output. T is the output's type, and half can be had as float.
  template <class T = float, class X, std::enable_if_t<std::is_convertible_v<const X&, AnyView>, int> = 0>
  Tensor<T> run(const X& input) const {
    return detail::make<Tensor<T>>(run_single(input, detail::data_type_of<T>(), {}));
  }

  /// With a token, another thread can cancel the run.
  TENON_LAZY Outputs run(std::initializer_list<Input> inputs, const std::optional<CancelToken>& token = {}) const {
    return run(inputs.begin(), inputs.size(), control(token));
  }
  TENON_LAZY Outputs run(const std::vector<Input>& inputs, const std::optional<CancelToken>& token = {}) const {
    return run(inputs.data(), inputs.size(), control(token));
  }

  /// Device tensors give device tensors. If the network runs wholly on the GPU, nothing is transferred, and the work
  /// may still be running when this returns. Layers that run on the CPU get their data by transfers, as in any other
  /// run.
  template <class T = float, class U>
  DeviceTensor<T> run(const DeviceTensor<U>& input) const {
    return detail::make<DeviceTensor<T>>(run_single(DeviceInput(input), detail::data_type_of<T>(), {}));
  }
  TENON_LAZY DeviceOutputs run(const std::vector<DeviceInput>& inputs,
                               const std::optional<CancelToken>& token = {}) const {
    return run_on_device(inputs, control(token));
  }

  /// Runs on a thread of its own. Named tensors, and the memory of views, must last until the result is there.
  TENON_LAZY std::future<Outputs> run_async(std::vector<Input> inputs,
                                            const std::optional<CancelToken>& token = {}) const {
    return std::async(std::launch::async,
                      [network = *this, kept = std::move(inputs), token] { return network.run(kept, token); });
  }

  /// Writes into dense tensors or views, given in the model's order. Unless shapes depend on data, it allocates
  /// nothing.
  TENON_LAZY void run_into(std::initializer_list<AnyMutableView> outputs, std::initializer_list<Input> inputs,
                           const std::optional<CancelToken>& token = {}) const {
    run_into(outputs.begin(), outputs.size(), inputs.begin(), inputs.size(), control(token));
  }
  TENON_LAZY void run_into(const std::vector<AnyMutableView>& outputs, const std::vector<Input>& inputs,
                           const std::optional<CancelToken>& token = {}) const {
    run_into(outputs.data(), outputs.size(), inputs.data(), inputs.size(), control(token));
  }

  /// Plans for dense inputs of these shapes, by default the model's own, and says what will run where. Extents that
  /// those leave open, or that depend on data, are open in the summary. To find the latter, it runs on made-up inputs.
  TENON_API PlanSummary plan(const std::vector<Shape>& input_shapes = {}) const;
  /// The same for the plan that runs these very inputs. If shapes depend on data, it runs all but the last segment.
  TENON_API PlanSummary plan_for(const std::vector<Input>& inputs) const;

 private:
  friend class Session;
  friend class detail::Workload<0>;

  static detail::RunControl control(const std::optional<CancelToken>& token,
                                    std::vector<detail::DenseStorage>* state = nullptr) {
    return {token ? &*token : nullptr, state};
  }

  TENON_API std::vector<detail::DenseStorage> initial_state() const;
  TENON_API detail::DenseStorage run_single(const Input& input, DataType type, const detail::RunControl& control) const;
  TENON_API detail::DeviceStorage run_single(const DeviceInput& input, DataType type,
                                             const detail::RunControl& control) const;
  TENON_API DeviceOutputs run_on_device(const std::vector<DeviceInput>& inputs,
                                        const detail::RunControl& control) const;
  TENON_API Outputs run(const Input* inputs, std::size_t count, const detail::RunControl& control) const;
  TENON_API void run_into(const AnyMutableView* outputs, std::size_t output_count, const Input* inputs,
                          std::size_t input_count, const detail::RunControl& control) const;

  Context context_;
  std::shared_ptr<detail::Engine<0>> engine_;
  const detail::Graph* graph_;  ///< the engine's
};

}  // namespace tenon

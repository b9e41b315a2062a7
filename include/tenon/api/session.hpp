// Runs a model that keeps state, on one stream of inputs.
#pragma once

#include "tenon/api/network.hpp"

namespace tenon {

/// The state of a model's variables and stateful recurrent layers, carried from each run to the next.
///
/// Make one for each stream, such as each microphone. They share their network's weights and plans, and can run at
/// once, but each takes one run at a time. A copy goes on from the same state by itself. A run that fails, or is
/// cancelled, leaves the state as it was.
class Session {
 public:
  /// With the model's initial state.
  TENON_LAZY explicit Session(const Network& network) : network_(network), state_(network.initial_state()) {}
  // No move operations, so that no session is ever without its state.
  Session(const Session&) = default;
  Session& operator=(const Session&) = default;

  /// The one that it runs.
  const Network& network() const { return network_; }

  /// Goes back to the state before the first run.
  TENON_LAZY void reset() { state_ = network_.initial_state(); }

  /// As Network::run(), and it moves the state on.
  template <class T = float, class X, std::enable_if_t<std::is_convertible_v<const X&, AnyView>, int> = 0>
  Tensor<T> run(const X& input) {
    return detail::make<Tensor<T>>(network_.run_single(input, detail::data_type_of<T>(), {nullptr, &state_}));
  }
  TENON_LAZY Outputs run(std::initializer_list<Input> inputs, const std::optional<CancelToken>& token = {}) {
    return network_.run(inputs.begin(), inputs.size(), Network::control(token, &state_));
  }
  TENON_LAZY Outputs run(const std::vector<Input>& inputs, const std::optional<CancelToken>& token = {}) {
    return network_.run(inputs.data(), inputs.size(), Network::control(token, &state_));
  }
  template <class T = float, class U>
  DeviceTensor<T> run(const DeviceTensor<U>& input) {
    return detail::make<DeviceTensor<T>>(
        network_.run_single(DeviceInput(input), detail::data_type_of<T>(), {nullptr, &state_}));
  }
  TENON_LAZY DeviceOutputs run(const std::vector<DeviceInput>& inputs, const std::optional<CancelToken>& token = {}) {
    return network_.run_on_device(inputs, Network::control(token, &state_));
  }
  /// As Network::run_into(), and it moves the state on.
  TENON_LAZY void run_into(std::initializer_list<AnyMutableView> outputs, std::initializer_list<Input> inputs,
                           const std::optional<CancelToken>& token = {}) {
    network_.run_into(outputs.begin(), outputs.size(), inputs.begin(), inputs.size(), Network::control(token, &state_));
  }
  TENON_LAZY void run_into(const std::vector<AnyMutableView>& outputs, const std::vector<Input>& inputs,
                           const std::optional<CancelToken>& token = {}) {
    network_.run_into(outputs.data(), outputs.size(), inputs.data(), inputs.size(), Network::control(token, &state_));
  }

 private:
  Network network_;
  std::vector<detail::DenseStorage> state_;
};

}  // namespace tenon

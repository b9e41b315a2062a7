// What a run of a network takes and gives when its tensors stay on the device.
#pragma once

#include "tenon/api/device_call.hpp"
#include "tenon/executor/run_ports.hpp"

namespace tenon {

class Network;

/// One input of such a run: a device tensor, or `{"name", tensor}`. Those with no name go in the model's order.
struct DeviceInput {
  /// By its position.
  template <class T>
  DeviceInput(const DeviceTensor<T>& given) : tensor(given) {}
  DeviceInput(const AnyDeviceTensor& given) : tensor(given) {}
  /// By its name.
  DeviceInput(std::string input_name, const AnyDeviceTensor& given) : name(std::move(input_name)), tensor(given) {}

  std::string name;        ///< empty for one that goes by its position
  AnyDeviceTensor tensor;  ///< its elements
};

/// Its results, by position in the model's order or by name.
class DeviceOutputs {
 public:
  /// How many there are.
  std::size_t size() const { return tensors_.size(); }
  /// The first, for range-for.
  auto begin() const { return tensors_.begin(); }
  /// Past the last.
  auto end() const { return tensors_.end(); }

  /// The one of this name.
  TENON_LAZY AnyDeviceTensor operator[](const std::string& name) const {
    return (*this)[detail::find_port("output", ports_, name)];
  }
  /// The one at this position.
  template <class T, detail::IfIntegers<T> = 0>
  AnyDeviceTensor operator[](T position) const {
    const auto unsigned_position = static_cast<std::size_t>(position);
    if (unsigned_position >= size()) detail::fail("there is no output ", position, ": the model has ", size());
    return tensors_[unsigned_position];
  }

 private:
  friend class Network;

  std::vector<TensorInfo> ports_;
  std::vector<AnyDeviceTensor> tensors_;
};

}  // namespace tenon

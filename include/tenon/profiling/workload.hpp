// A network with all the memory of its runs, for timing.
#pragma once

#include "tenon/api/network.hpp"
#include "tenon/tensor/random.hpp"

namespace tenon::detail {

/// A network with inputs and memory for its outputs, so that a run does nothing else.
TENON_LAZY class Workload {
 public:
  /// With no inputs given, they are random.
  Workload(const Network& network, const PlanSummary& plan, std::vector<Input> inputs = {})
      : network_(network), inputs_(std::move(inputs)), allocates_(plan.depends_on_data) {
    tensors_.reserve(plan.inputs.size() + plan.outputs.size());
    if (inputs_.empty())
      for (const TensorInfo& port : plan.inputs) {
        if (!port.has_fixed_shape())
          fail("input '", port.name, "' is ", port.type_and_shape(), ": give the shape to time");
        inputs_.emplace_back(tensors_.emplace_back(random_tensor(port.type, *port.shape)));
      }
    if (allocates_) return;
    for (const TensorInfo& port : plan.outputs)
      outputs_.emplace_back(tensors_.emplace_back(port.type, port.shape.value_or(Shape{})));
  }
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;

  void run(std::vector<TimedEvent>* events = nullptr) const {
    const RunControl control{nullptr, nullptr, events};
    if (allocates_) return static_cast<void>(network_.run(inputs_.data(), inputs_.size(), control));
    network_.run_into(outputs_.data(), outputs_.size(), inputs_.data(), inputs_.size(), control);
  }

 private:
  Network network_;
  std::vector<AnyTensor> tensors_;
  std::vector<Input> inputs_;
  std::vector<AnyMutableView> outputs_;
  bool allocates_;  ///< its outputs, since their shapes depend on data
};

}  // namespace tenon::detail

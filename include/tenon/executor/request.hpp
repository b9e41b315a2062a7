// The memory of one run, which is kept for the next.
#pragma once

#include <vector>

#include "tenon/gpu/accelerator.hpp"
#include "tenon/graph/ir/program.hpp"

namespace tenon::detail {

/// The memory of one run.
struct Request {
  std::vector<RawView> inputs;
  std::vector<void*> outputs;
  Buffer arena;
  StepArguments arguments;
  std::vector<DenseStorage> next_state;  ///< which a session takes in exchange for its own, once the run has succeeded

  std::vector<Buffer> gathered_inputs;

  // For a GPU.
  std::vector<MemoryPtr> pages;
  std::vector<RecordingPtr> recordings;  ///< for each stage of the schedule that `recorded_for` stands for
  std::shared_ptr<const void> recorded_for;
  std::shared_ptr<Stream> stream;  ///< its own, so that its transfers overlap the work of other requests
  /// For each port, in a run of device tensors. Such a run goes on the accelerator's own stream, in order with the
  /// operations that made its inputs and that take its results. A port with no memory here is on the host.
  std::vector<Region> device_inputs, device_outputs;
  bool may_be_running = false;  ///< after such a run, which does not wait
  std::vector<Download> downloads;
  Buffer reports;

  /// Has an input arranged as the gapless `wanted`, through a copy unless it is already.
  TENON_LAZY void gather_input(std::size_t i, const TensorDesc& wanted) {
    if (same_places(inputs[i].desc, wanted)) return;
    gathered_inputs.resize(inputs.size());
    gathered_inputs[i].reserve(wanted.dense_bytes());
    convert_elements(inputs[i].desc, inputs[i].base, wanted, gathered_inputs[i].data());
    inputs[i] = {gathered_inputs[i].data(), wanted};
  }

  /// An input is uploaded as one piece, so one with gaps or repeats is gathered first.
  TENON_LAZY void close_gaps() {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const TensorDesc& given = inputs[i].desc;
      gather_input(i, dense(given.type, given.shape, memory_order(given)));
    }
  }
};

}  // namespace tenon::detail

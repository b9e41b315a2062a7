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

  // For a GPU.
  std::vector<Buffer> gathered_inputs;
  std::vector<MemoryPtr> pages;
  std::vector<RecordingPtr> recordings;  ///< for each stage of the schedule that `recorded_for` stands for
  std::shared_ptr<const void> recorded_for;
  std::shared_ptr<Stream> stream;  ///< its own, so that its transfers overlap the work of other requests

  /// An input is uploaded as one piece, so one with gaps or repeats is gathered first.
  TENON_LAZY void close_gaps() {
    gathered_inputs.resize(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const TensorDesc gapless = dense(inputs[i].desc.type, inputs[i].desc.shape, memory_order(inputs[i].desc));
      if (same_places(inputs[i].desc, gapless)) continue;
      gathered_inputs[i].reserve(gapless.dense_bytes());
      copy_elements(inputs[i].desc, inputs[i].base, gapless, gathered_inputs[i].data());
      inputs[i] = {gathered_inputs[i].data(), gapless};
    }
  }
};

}  // namespace tenon::detail

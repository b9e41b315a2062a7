// A plan, as its user sees it.
#pragma once

#include "tenon/graph/ir/tensor_info.hpp"

namespace tenon {

/// What a network does for one set of input shapes.
struct PlanSummary {
  /// One kernel. It may do the work of several layers, and layers that only rearrange may need none.
  struct Step {
    std::string name;                     ///< of its first layer
    std::vector<std::string> operations;  ///< the type of each layer
    std::string last_layer;               ///< whose result it writes
    std::string output_name;              ///< of that result in the file, as LoadOptions::outputs takes it
    std::string device;                   ///< where it runs, as in "cpu" or "vulkan:0"
    std::string algorithm;                ///< how it computes, in a few words
    Shape input_shape;                    ///< as the kernel sees it: an image is NCHW, whatever its order in memory
    Shape output_shape;                   ///< likewise
    Index macs = 0;                       ///< multiply-adds
    Index parameters = 0;                 ///< elements of its constant inputs
    Index bytes = 0;                      ///< of its inputs, parameters and output together
  };

  /// With their actual shapes. Here and in the steps, an extent that a run may change is TensorInfo::open.
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;  ///< likewise
  std::vector<Step> steps;          ///< in the order in which they run
  Index arena_bytes = 0;            ///< the working memory of one run
  Index weight_bytes = 0;           ///< in the CPU's memory, where packed weights lie beside the plain ones
  std::string choice = {};          ///< for "auto": where it runs, and why
  std::string precision = {};       ///< a sentence on its arithmetic, unless that is plain float
  Index table_bytes = 0;            ///< what else its kernels keep, such as the taps of a resize
  /// Whether some of its shapes or branches follow from data. The figures are then those of one run, which allocates.
  bool depends_on_data = false;
  std::string caveat = {};  ///< a sentence on what it had to guess or leave out, if anything

  /// The weights and tables, and for each run that goes on at once, its working memory, inputs and outputs.
  Index peak_bytes(int runs_at_once = 1) const {
    Index each = arena_bytes;
    for (const auto* ports : {&inputs, &outputs})
      for (const TensorInfo& port : *ports)
        if (port.has_fixed_shape()) each += detail::dense(port.type, *port.shape).dense_bytes();
    return weight_bytes + table_bytes + runs_at_once * each;
  }
};

}  // namespace tenon

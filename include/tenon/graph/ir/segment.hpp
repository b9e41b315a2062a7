// The parts that a run is made of: static segments, and between them the layers whose shapes depend on data.
//
// Most models are one segment. graph/plan/segmentation.hpp makes the cuts, and executor/interpreter.hpp runs the parts.
#pragma once

#include "tenon/graph/ir/graph.hpp"

namespace tenon::detail {

/// Layers that are planned together, once for each set of input shapes.
struct Segment {
  struct Input {
    ValueId value;
    bool is_fixed = false;  ///< a plan takes its values as constants, and suits only those
  };
  struct Output {
    ValueId value;
    bool steers = false;  ///< a later part reads it as a parameter, a bound or a condition
  };

  std::vector<Layer> layers;
  std::vector<Input> inputs = {};  ///< all that the layers read from outside, but for the graph's constants
  std::vector<Output> outputs = {};
  bool gives_results = false;  ///< its outputs start with those of the graph, in their declared types
};

struct Part;

/// The main graph or a subgraph, cut into parts.
struct Routine {
  std::vector<Part> parts;
};

struct Part {
  enum class Kind {
    segment,
    slice,      ///< one layer whose bounds are data
    selection,  ///< one layer that keeps as many elements as the data says
    branch,     ///< ONNX's If
    loop,       ///< ONNX's Loop
    scan,       ///< ONNX's Scan
  };

  Kind kind;
  Segment segment;                     ///< of the other kinds, just the one layer
  std::size_t number = 0;              ///< among all the segments of the graph
  std::vector<Routine> routines = {};  ///< a loop's body, or the branches for true and for false
  std::vector<ValueId> expired = {};   ///< the values that no later part reads
  bool has_fixed_count = false;        ///< whether a loop's most turns follow from shapes

  const Layer& layer() const { return segment.layers[0]; }
};

}  // namespace tenon::detail

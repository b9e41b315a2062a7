// Several element-wise operations and conversions as one.
#pragma once

#include "tenon/ops/elementwise.hpp"

namespace tenon::detail {

/// A straight-line program, whose last link gives the output. All inputs have the output's shape.
///
/// It means just what its links do one after the other, bit for bit. So it has no loop of its own: the reference device
/// runs them apart, and is an independent check.
struct ChainOp {
  struct Source {
    enum class Kind { none, input, scalar, link } kind = Kind::none;
    std::size_t position = 0;  ///< of the input, or of an earlier link
    float value = 0;
  };
  /// With two types, it only converts, and drops any fraction. Otherwise its type is float, int32 or int64.
  struct Link {
    ElementwiseOp op;
    DataType from, to;
    std::array<Source, 3> sources = {};
  };

  /// A GPU's kernel also takes only floats, and no third source.
  static constexpr std::size_t max_gpu_links = 8, max_gpu_inputs = 3;

  std::vector<Link> links;
};

TENON_LAZY bool works_in_place(const ChainOp&, std::size_t) { return true; }

}  // namespace tenon::detail

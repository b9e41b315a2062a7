// The contract of the element-wise kernels.
#pragma once

#include "tenon/ops/elementwise.hpp"

namespace tenon::detail {

/// out = f(a) or f(a, b), over contiguous rows. The output may be `a` itself.
template <class T, class Out = T>
struct ElementRows {
  struct Operand {
    const T* first = nullptr;
    Index row_stride = 0;
    bool repeats = false;  ///< one value stands for the whole row; only in binary functions
  };
  Operand a, b;
  Out* out;
  Index out_stride, rows, cols;
  Operand addend = {};  ///< optional, in a multiplication
};

}  // namespace tenon::detail

// tenon::compiled: operations on 8-bit codes.
#include "tenon/cpu/quantized/conv.hpp"
#include "tenon/cpu/quantized/elementwise.hpp"
#include "tenon/cpu/quantized/filter.hpp"
#include "tenon/runtime/impl/prepare.hpp"

namespace tenon::detail {

template KernelPtr prepare(const Device&, const QuantizeOp&, const Signature&);
template KernelPtr prepare(const Device&, const QuantizedConvOp&, const Signature&);
template KernelPtr prepare(const Device&, const QuantizedBinaryOp&, const Signature&);
template KernelPtr prepare(const Device&, const QuantizedPoolOp&, const Signature&);
template KernelPtr prepare(const Device&, const QuantizedResizeOp&, const Signature&);

}  // namespace tenon::detail

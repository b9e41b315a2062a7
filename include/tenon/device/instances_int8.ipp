// For TENON_COMPILED: the explicit instantiations of the quantised operations.
#pragma once

#include "tenon/cpu/int8/conv.hpp"
#include "tenon/cpu/int8/elementwise.hpp"
#include "tenon/cpu/int8/resample.hpp"
#include "tenon/device/prepare.ipp"

namespace tenon::detail {

template KernelPtr prepare(const Device&, const QuantizeOp&, const Signature&);
template KernelPtr prepare(const Device&, const QuantizeRowsOp&, const Signature&);
template KernelPtr prepare(const Device&, const QuantizedConvOp&, const Signature&);
template KernelPtr prepare(const Device&, const QuantizedBinaryOp&, const Signature&);
template KernelPtr prepare(const Device&, const QuantizedPoolOp&, const Signature&);
template KernelPtr prepare(const Device&, const QuantizedResizeOp&, const Signature&);

}  // namespace tenon::detail

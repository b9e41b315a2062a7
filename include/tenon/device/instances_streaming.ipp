// For TENON_COMPILED: the explicit instantiations of the operations that memory limits rather than arithmetic.
#pragma once

#include "tenon/cpu/pointwise/chain.hpp"
#include "tenon/cpu/pointwise/elementwise.hpp"
#include "tenon/cpu/reduce/normalize.hpp"
#include "tenon/cpu/reduce/reduce.hpp"
#include "tenon/cpu/reduce/softmax.hpp"
#include "tenon/cpu/resample/separable.hpp"
#include "tenon/device/prepare.ipp"

namespace tenon::detail {

template KernelPtr prepare(const Device&, const CopyOp&, const Signature&);
template KernelPtr prepare(const Device&, const GatherOp&, const Signature&);
template KernelPtr prepare(const Device&, const ScatterOp&, const Signature&);
template KernelPtr prepare(const Device&, const TopKOp&, const Signature&);
template KernelPtr prepare(const Device&, const HostLoopOp&, const Signature&);
template KernelPtr prepare(const Device&, const ElementwiseOp&, const Signature&);
template KernelPtr prepare(const Device&, const ReduceOp&, const Signature&);
template KernelPtr prepare(const Device&, const SoftmaxOp&, const Signature&);
template KernelPtr prepare(const Device&, const NormalizeOp&, const Signature&);
template KernelPtr prepare(const Device&, const ChainOp&, const Signature&);
template KernelPtr prepare(const Device&, const PoolOp&, const Signature&);
template KernelPtr prepare(const Device&, const ResizeOp&, const Signature&);

}  // namespace tenon::detail

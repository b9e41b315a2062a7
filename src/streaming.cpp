// tenon::compiled: the operations that memory limits rather than arithmetic.
#include "tenon/cpu/elementwise.hpp"
#include "tenon/cpu/separable.hpp"
#include "tenon/cpu/softmax.hpp"
#include "tenon/runtime/impl/prepare.hpp"
#include "tenon/runtime/impl/preprocess.hpp"

namespace tenon::detail {

template KernelPtr prepare(const Device&, const CopyOp&, const Signature&);
template KernelPtr prepare(const Device&, const GatherOp&, const Signature&);
template KernelPtr prepare(const Device&, const ElementwiseOp&, const Signature&);
template KernelPtr prepare(const Device&, const ReduceOp&, const Signature&);
template KernelPtr prepare(const Device&, const SoftmaxOp&, const Signature&);
template KernelPtr prepare(const Device&, const PoolOp&, const Signature&);
template KernelPtr prepare(const Device&, const ResizeOp&, const Signature&);

}  // namespace tenon::detail

// tenon::compiled: matrix products and convolutions, which share their tiles.
#include "tenon/cpu/conv_transpose.hpp"
#include "tenon/cpu/gemm.hpp"
#include "tenon/runtime/impl/prepare.hpp"
#include "tenon/runtime/impl/small_product.hpp"

namespace tenon::detail {

template KernelPtr prepare(const Device&, const GemmOp&, const Signature&);
template KernelPtr prepare(const Device&, const GemmOf<float>&, const Signature&);
template KernelPtr prepare(const Device&, const GemmOf<double>&, const Signature&);
template KernelPtr prepare(const Device&, const ConvOp&, const Signature&);
template KernelPtr prepare(const Device&, const ConvTransposeOp&, const Signature&);
template void multiply_small<float>(const Device&, const GemmOptions&, const RawView&, const RawView&, const RawView&);
template void multiply_small<double>(const Device&, const GemmOptions&, const RawView&, const RawView&, const RawView&);

}  // namespace tenon::detail

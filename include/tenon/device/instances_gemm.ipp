// For TENON_COMPILED: the explicit instantiations of matrix products and convolutions, which share their microkernels.
#pragma once

#include "tenon/cpu/conv/transposed.hpp"
#include "tenon/cpu/gemm/attention.hpp"
#include "tenon/cpu/gemm/gemm.hpp"
#include "tenon/cpu/recurrent/recurrent.hpp"
#include "tenon/device/prepare.ipp"
#include "tenon/device/small_gemm.ipp"

namespace tenon::detail {

template KernelPtr prepare(const Device&, const GemmOp&, const Signature&);
template KernelPtr prepare(const Device&, const GemmOf<float>&, const Signature&);
template KernelPtr prepare(const Device&, const GemmOf<double>&, const Signature&);
template KernelPtr prepare(const Device&, const ConvOp&, const Signature&);
template KernelPtr prepare(const Device&, const ConvTransposeOp&, const Signature&);
template KernelPtr prepare(const Device&, const AttentionOp&, const Signature&);
template KernelPtr prepare(const Device&, const RecurrentOp&, const Signature&);
template KernelPtr prepare(const Device&, const QuantizedLstmOp&, const Signature&);
template void multiply_small(const Device&, const GemmOptions&, const SmallMatrix<const float>&,
                             const SmallMatrix<const float>&, const SmallMatrix<float>&);
template void multiply_small(const Device&, const GemmOptions&, const SmallMatrix<const double>&,
                             const SmallMatrix<const double>&, const SmallMatrix<double>&);

}  // namespace tenon::detail

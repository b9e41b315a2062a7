// For TENON_COMPILED: the explicit instantiations that only single operations use, and no network.
#pragma once

#include "tenon/cpu/pointwise/cast.hpp"
#include "tenon/cpu/resample/typed_resize.hpp"
#include "tenon/cpu/resample/warp.hpp"
#include "tenon/device/prepare.ipp"
#include "tenon/device/small_elementwise.ipp"

namespace tenon::detail {

#define TENON_INSTANTIATE(T, Out)                                                                                     \
  template KernelPtr prepare(const Device&, const ElementwiseOf<T, Out>&, const Signature&);                          \
  template void compute_small<T, Out>(SmallRows, SmallRows, void*, Index, Index, const Device&, const ElementwiseOp&, \
                                      DataType)
#define TENON_INSTANTIATE_ALL(T)                                                   \
  TENON_INSTANTIATE(T, T);                                                         \
  TENON_INSTANTIATE(T, Mask);                                                      \
  template KernelPtr prepare(const Device&, const ResizeOf<T>&, const Signature&); \
  template KernelPtr prepare(const Device&, const WarpOf<T>&, const Signature&)

TENON_INSTANTIATE_ALL(AnyElement);
TENON_INSTANTIATE_ALL(float);
TENON_INSTANTIATE_ALL(double);
TENON_INSTANTIATE_ALL(half);
TENON_INSTANTIATE_ALL(std::int8_t);
TENON_INSTANTIATE_ALL(std::int16_t);
TENON_INSTANTIATE_ALL(std::uint16_t);
TENON_INSTANTIATE_ALL(std::int32_t);
TENON_INSTANTIATE_ALL(std::int64_t);
TENON_INSTANTIATE(Mask, Mask);
template KernelPtr prepare(const Device&, const ResizeOf<std::uint8_t>&, const Signature&);
template KernelPtr prepare(const Device&, const WarpOf<std::uint8_t>&, const Signature&);
template KernelPtr prepare(const Device&, const CastOp&, const Signature&);

#undef TENON_INSTANTIATE_ALL
#undef TENON_INSTANTIATE

}  // namespace tenon::detail

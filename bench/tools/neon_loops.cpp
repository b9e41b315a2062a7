// Makes a compiler emit the NEON kernels that neon_loops.py reads.
#include "tenon/cpu/conv/depthwise.hpp"
#include "tenon/cpu/conv/direct.hpp"
#include "tenon/cpu/conv/fp16.hpp"
#include "tenon/cpu/conv/winograd_transforms.hpp"
#include "tenon/cpu/int8/microkernel.hpp"

#if TENON_NEON
namespace tenon::detail::neon {

template struct Microkernel<float, mr, nr_vectors>;
template void direct_row<2, 2>(const DirectRow&);
template void depthwise_row<3, 1>(const DepthwiseRow&);
template void depthwise_row<5, 1>(const DepthwiseRow&);
template void winograd_input<6, true>(const float* const*, Index, float*, Index);
template void winograd_output<6, 4, true>(const WinogradOutput&);
template void Microkernel<std::int32_t, mr, nr_vectors>::multiply(const MicrokernelArgs<std::int32_t>&, Index, Index,
                                                                  Prefetch&);

}  // namespace tenon::detail::neon
#endif

#if TENON_NEON == 64
namespace tenon::detail::neon_bytes {
template void Microkernel<std::int32_t, mr, nr_vectors>::multiply(const MicrokernelArgs<std::int32_t>&, Index, Index,
                                                                  Prefetch&);
}
#endif

#if TENON_ARMV82
namespace tenon::detail::armv82 {

template void Microkernel<std::int32_t, mr, nr_vectors>::multiply(const MicrokernelArgs<std::int32_t>&, Index, Index,
                                                                  Prefetch&);
template void Microkernel<HalfBits, mr, nr_vectors>::multiply(const MicrokernelArgs<HalfBits>&, Index, Index,
                                                              Prefetch&);

}  // namespace tenon::detail::armv82
#endif

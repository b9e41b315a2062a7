// Makes a compiler emit the NEON kernels that loops.py reads.
#include "tenon/cpu/conv/depthwise.hpp"
#include "tenon/cpu/conv/direct.hpp"
#include "tenon/cpu/conv/winograd_transforms.hpp"
#include "tenon/cpu/gemm/bf16_microkernel.hpp"
#include "tenon/cpu/int8/depthwise.hpp"
#include "tenon/cpu/int8/microkernel.hpp"

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define EMIT_TILE(T, Loop)                                                                                         \
  template void Microkernel<T, Loop::tallest, nr_vectors, Loop>::multiply(const MicrokernelArgs<T>&, Index, Index, \
                                                                          Prefetch&)

#if TENON_NEON
namespace tenon::detail::neon {

EMIT_TILE(float, ByLaneLoop);
EMIT_TILE(std::int32_t, ByLaneLoop);
template void direct_row<2, 2>(const DirectRow<float>&);
template void depthwise_row<3, 1>(const DepthwiseRow<float>&);
template void depthwise_row<5, 1>(const DepthwiseRow<float>&);
template void winograd_input<6, true>(const float* const*, Index, float*, Index);
template void winograd_output<6, 4, true>(const WinogradOutput<float>&);

#if TENON_NEON == 64
EMIT_TILE(float, A53Loop);
EMIT_TILE(float, A55Loop);
EMIT_TILE(std::int32_t, BytesLoop);
template void slide_quantized<3, 1, false, ModestRequantizer<>>(const QuantizedDepthwiseRow&, Index);
#else
template void convolve_some<3, 3, 1, 0, 4>(const QuantizedDepthwiseRow&, Index, Index);
#endif

}  // namespace tenon::detail::neon
#endif

#if TENON_ARMV82
namespace tenon::detail::armv82 {
EMIT_TILE(std::int32_t, ByLaneLoop);
EMIT_TILE(std::int32_t, A55Loop);
template void slide_quantized<3, 1, false, ModestRequantizer<>>(const QuantizedDepthwiseRow&, Index);
}  // namespace tenon::detail::armv82

namespace tenon::detail::halves {
EMIT_TILE(half, ByLaneLoop);
EMIT_TILE(half, A55Loop);
}  // namespace tenon::detail::halves
#endif

#if TENON_ARMV86
namespace tenon::detail::armv86 {
EMIT_TILE(std::int32_t, MatrixLoop);
EMIT_TILE(float, MatrixLoop);
}  // namespace tenon::detail::armv86
#endif

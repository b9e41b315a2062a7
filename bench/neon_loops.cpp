// Makes a compiler emit the NEON kernels that neon_loops.py reads.
#include "tenon/cpu/conv_depthwise.hpp"
#include "tenon/cpu/conv_direct.hpp"
#include "tenon/cpu/half_conv.hpp"
#include "tenon/cpu/quantized/product.hpp"
#include "tenon/cpu/winograd_transforms.hpp"

#if TENON_NEON
namespace tenon::detail::neon {

template struct Tile<float, tile_rows, tile_vectors>;
template void direct_row<2, 2>(const DirectRow&);
template void depthwise_row<3, 1>(const DepthwiseRow&);
template void depthwise_row<5, 1>(const DepthwiseRow&);
template void winograd_input<6, true>(const float* const*, Index, float*, Index);
template void winograd_output<6, 4, true>(const WinogradOutput&);
template void Tile<std::int32_t, tile_rows, tile_vectors>::multiply(const Strip<std::int32_t>&, Index, Index,
                                                                    Prefetch&);

}  // namespace tenon::detail::neon
#endif

#if TENON_NEON == 64
namespace tenon::detail::neon_bytes {
template void Tile<std::int32_t, tile_rows, tile_vectors>::multiply(const Strip<std::int32_t>&, Index, Index,
                                                                    Prefetch&);
}
#endif

#if TENON_ARMV82
namespace tenon::detail::armv82 {

template void Tile<std::int32_t, tile_rows, tile_vectors>::multiply(const Strip<std::int32_t>&, Index, Index,
                                                                    Prefetch&);
template void Tile<HalfBits, tile_rows, tile_vectors>::multiply(const Strip<HalfBits>&, Index, Index, Prefetch&);

}  // namespace tenon::detail::armv82
#endif

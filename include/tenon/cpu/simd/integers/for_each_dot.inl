// Includes TENON_KERNEL_FILE once for each instruction set that adds a dot product of bytes to another.

#if TENON_X86
TENON_TARGET_BEGIN(TENON_AVX512_FEATURES)
namespace tenon::detail::vnni {
#include TENON_KERNEL_FILE
}
TENON_TARGET_END
#endif

#if TENON_AVX_VNNI
TENON_TARGET_BEGIN(TENON_AVX2_FEATURES)
namespace tenon::detail::avx_vnni {
#include TENON_KERNEL_FILE
}
TENON_TARGET_END
#endif

#if TENON_ARMV82
TENON_TARGET_BEGIN(TENON_ARMV82_FEATURES)
namespace tenon::detail::armv82 {
#include TENON_KERNEL_FILE
}
TENON_TARGET_END
#endif

#undef TENON_KERNEL_FILE

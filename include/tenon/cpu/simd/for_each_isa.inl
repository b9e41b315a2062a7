// Includes TENON_KERNEL_FILE once for each instruction set, in that set's namespace.

namespace tenon::detail::scalar {
#include TENON_KERNEL_FILE
}

#if TENON_X86
namespace tenon::detail::sse2 {
#include TENON_KERNEL_FILE
}

TENON_TARGET_BEGIN(TENON_AVX2_FEATURES)
namespace tenon::detail::avx2 {
#include TENON_KERNEL_FILE
}
TENON_TARGET_END

TENON_TARGET_BEGIN(TENON_AVX512_FEATURES)
namespace tenon::detail::avx512 {
#include TENON_KERNEL_FILE
}
TENON_TARGET_END
#endif

#if TENON_NEON
namespace tenon::detail::neon {
#include TENON_KERNEL_FILE
}
#endif

#undef TENON_KERNEL_FILE

// Includes TENON_KERNEL_FILE once for each instruction set, and then once more for halves.

#pragma push_macro("TENON_KERNEL_FILE")
#include "tenon/cpu/simd/for_each_isa.inl"
#pragma pop_macro("TENON_KERNEL_FILE")

#if TENON_ARMV82
TENON_TARGET_BEGIN(TENON_ARMV82_FEATURES)
namespace tenon::detail::halves {
#include TENON_KERNEL_FILE
}
TENON_TARGET_END
#endif

#undef TENON_KERNEL_FILE

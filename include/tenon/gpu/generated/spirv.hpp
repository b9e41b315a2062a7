// Each kernel as SPIR-V, for Vulkan.
// Generated from kernels/ by tools/embed_kernels.py. Do not edit.
// clang-format off
#pragma once

#include "tenon/gpu/generated/spirv/attention.hpp"
#include "tenon/gpu/generated/spirv/convert.hpp"
#include "tenon/gpu/generated/spirv/copy.hpp"
#include "tenon/gpu/generated/spirv/depthwise.hpp"
#include "tenon/gpu/generated/spirv/elementwise.hpp"
#include "tenon/gpu/generated/spirv/filter.hpp"
#include "tenon/gpu/generated/spirv/finish.hpp"
#include "tenon/gpu/generated/spirv/frame.hpp"
#include "tenon/gpu/generated/spirv/half_product_in_registers.hpp"
#include "tenon/gpu/generated/spirv/int8_depthwise.hpp"
#include "tenon/gpu/generated/spirv/int8_direct.hpp"
#include "tenon/gpu/generated/spirv/int8_dots_in_local_memory.hpp"
#include "tenon/gpu/generated/spirv/int8_dots_in_registers.hpp"
#include "tenon/gpu/generated/spirv/int8_filter.hpp"
#include "tenon/gpu/generated/spirv/int8_finish.hpp"
#include "tenon/gpu/generated/spirv/int8_product_in_local_memory.hpp"
#include "tenon/gpu/generated/spirv/int8_product_in_registers.hpp"
#include "tenon/gpu/generated/spirv/integers.hpp"
#include "tenon/gpu/generated/spirv/normalize.hpp"
#include "tenon/gpu/generated/spirv/positions.hpp"
#include "tenon/gpu/generated/spirv/product_by_matrices.hpp"
#include "tenon/gpu/generated/spirv/product_in_local_memory.hpp"
#include "tenon/gpu/generated/spirv/product_in_registers.hpp"
#include "tenon/gpu/generated/spirv/quantize.hpp"
#include "tenon/gpu/generated/spirv/reduce.hpp"
#include "tenon/gpu/generated/spirv/reduce_integers.hpp"
#include "tenon/gpu/generated/spirv/softmax.hpp"
#include "tenon/gpu/generated/spirv/top_k.hpp"
#include "tenon/gpu/generated/spirv/warp.hpp"
#include "tenon/gpu/generated/spirv/winograd_input.hpp"
#include "tenon/gpu/generated/spirv/winograd_output.hpp"
#include "tenon/gpu/generated/spirv/winograd_repair.hpp"

namespace tenon::detail::gpu {

inline constexpr const PackedModule* packed_modules[] = {
    &attention_spirv,
    &convert_spirv,
    &copy_spirv,
    &depthwise_spirv,
    &elementwise_spirv,
    &filter_spirv,
    &finish_spirv,
    &frame_spirv,
    &half_product_in_registers_spirv,
    &int8_depthwise_spirv,
    &int8_direct_spirv,
    &int8_dots_in_local_memory_spirv,
    &int8_dots_in_registers_spirv,
    &int8_filter_spirv,
    &int8_finish_spirv,
    &int8_product_in_local_memory_spirv,
    &int8_product_in_registers_spirv,
    &integers_spirv,
    &normalize_spirv,
    &positions_spirv,
    &product_by_matrices_spirv,
    &product_in_local_memory_spirv,
    &product_in_registers_spirv,
    &quantize_spirv,
    &reduce_spirv,
    &reduce_integers_spirv,
    &softmax_spirv,
    &top_k_spirv,
    &warp_spirv,
    &winograd_input_spirv,
    &winograd_output_spirv,
    &winograd_repair_spirv,
};

}  // namespace tenon::detail::gpu

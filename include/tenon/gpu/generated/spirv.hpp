// Each kernel as SPIR-V, for Vulkan.
// Generated from kernels/ by tools/embed_kernels.py. Do not edit.
// clang-format off
#pragma once

#include <string_view>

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
#include "tenon/gpu/generated/spirv/winograd_input.hpp"
#include "tenon/gpu/generated/spirv/winograd_output.hpp"
#include "tenon/gpu/generated/spirv/winograd_repair.hpp"

namespace tenon::detail::gpu {

inline constexpr std::u16string_view packed_modules[] = {
    {attention_spirv, sizeof attention_spirv / 2 - 1},
    {convert_spirv, sizeof convert_spirv / 2 - 1},
    {copy_spirv, sizeof copy_spirv / 2 - 1},
    {depthwise_spirv, sizeof depthwise_spirv / 2 - 1},
    {elementwise_spirv, sizeof elementwise_spirv / 2 - 1},
    {filter_spirv, sizeof filter_spirv / 2 - 1},
    {finish_spirv, sizeof finish_spirv / 2 - 1},
    {frame_spirv, sizeof frame_spirv / 2 - 1},
    {half_product_in_registers_spirv, sizeof half_product_in_registers_spirv / 2 - 1},
    {int8_depthwise_spirv, sizeof int8_depthwise_spirv / 2 - 1},
    {int8_direct_spirv, sizeof int8_direct_spirv / 2 - 1},
    {int8_dots_in_local_memory_spirv, sizeof int8_dots_in_local_memory_spirv / 2 - 1},
    {int8_dots_in_registers_spirv, sizeof int8_dots_in_registers_spirv / 2 - 1},
    {int8_filter_spirv, sizeof int8_filter_spirv / 2 - 1},
    {int8_finish_spirv, sizeof int8_finish_spirv / 2 - 1},
    {int8_product_in_local_memory_spirv, sizeof int8_product_in_local_memory_spirv / 2 - 1},
    {int8_product_in_registers_spirv, sizeof int8_product_in_registers_spirv / 2 - 1},
    {integers_spirv, sizeof integers_spirv / 2 - 1},
    {normalize_spirv, sizeof normalize_spirv / 2 - 1},
    {positions_spirv, sizeof positions_spirv / 2 - 1},
    {product_by_matrices_spirv, sizeof product_by_matrices_spirv / 2 - 1},
    {product_in_local_memory_spirv, sizeof product_in_local_memory_spirv / 2 - 1},
    {product_in_registers_spirv, sizeof product_in_registers_spirv / 2 - 1},
    {quantize_spirv, sizeof quantize_spirv / 2 - 1},
    {reduce_spirv, sizeof reduce_spirv / 2 - 1},
    {reduce_integers_spirv, sizeof reduce_integers_spirv / 2 - 1},
    {softmax_spirv, sizeof softmax_spirv / 2 - 1},
    {top_k_spirv, sizeof top_k_spirv / 2 - 1},
    {winograd_input_spirv, sizeof winograd_input_spirv / 2 - 1},
    {winograd_output_spirv, sizeof winograd_output_spirv / 2 - 1},
    {winograd_repair_spirv, sizeof winograd_repair_spirv / 2 - 1},
};

}  // namespace tenon::detail::gpu

// Contexts and single operations: matrix math, convolution, pooling and resizing.
#pragma once

#include "tenon/core/hide_macros.inl"

#include "tenon/runtime/image_ops.hpp"
#include "tenon/runtime/operators.hpp"
#include "tenon/runtime/quantized_ops.hpp"
#include "tenon/runtime/reductions.hpp"
#include "tenon/tensor.hpp"

#ifndef TENON_COMPILED
#include "tenon/cpu/conv_transpose.hpp"
#include "tenon/cpu/gemm.hpp"
#include "tenon/cpu/quantized/conv.hpp"
#include "tenon/cpu/quantized/elementwise.hpp"
#include "tenon/cpu/quantized/filter.hpp"
#include "tenon/cpu/separable.hpp"
#include "tenon/cpu/softmax.hpp"
#include "tenon/runtime/impl/devices.hpp"
#include "tenon/runtime/impl/prepare.hpp"
#include "tenon/runtime/impl/small_product.hpp"
#endif

#include "tenon/core/restore_macros.inl"

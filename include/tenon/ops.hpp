// Contexts and single operations: matrix math, convolution, pooling and resizing.
#pragma once

#include "tenon/base/hide_macros.inl"

#include "tenon/api/image_ops.hpp"
#include "tenon/api/operators.hpp"
#include "tenon/api/quantized_ops.hpp"
#include "tenon/api/reductions.hpp"
#include "tenon/tensor.hpp"

#ifndef TENON_COMPILED
#include "tenon/cpu/conv/transposed.hpp"
#include "tenon/cpu/gemm/gemm.hpp"
#include "tenon/cpu/int8/conv.hpp"
#include "tenon/cpu/int8/elementwise.hpp"
#include "tenon/cpu/int8/resample.hpp"
#include "tenon/cpu/reduce/reduce.hpp"
#include "tenon/cpu/reduce/softmax.hpp"
#include "tenon/cpu/resample/separable.hpp"
#include "tenon/device/open.ipp"
#include "tenon/device/prepare.ipp"
#include "tenon/device/small_gemm.ipp"
#endif

#include "tenon/base/restore_macros.inl"

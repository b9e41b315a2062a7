// Contexts and single operations: NumPy's everyday ones, matrix math, convolution, pooling, resizing and warping.
#pragma once

#include "tenon/base/hide_macros.inl"

#include "tenon/api/arranging.hpp"
#include "tenon/api/comparisons.hpp"
#include "tenon/api/conversions.hpp"
#include "tenon/api/image_ops.hpp"
#include "tenon/api/linear_systems.hpp"
#include "tenon/api/operators.hpp"
#include "tenon/api/quantized_ops.hpp"
#include "tenon/api/sorting.hpp"
#include "tenon/api/statistics.hpp"
#include "tenon/api/trigonometry.hpp"
#include "tenon/api/volume_ops.hpp"
#include "tenon/tensor.hpp"

#ifndef TENON_COMPILED
#include "tenon/api/layers.ipp"
#include "tenon/cpu/conv/transposed.hpp"
#include "tenon/cpu/gemm/gemm.hpp"
#include "tenon/cpu/int8/conv.hpp"
#include "tenon/cpu/int8/elementwise.hpp"
#include "tenon/cpu/int8/resample.hpp"
#include "tenon/cpu/pointwise/cast.hpp"
#include "tenon/cpu/pointwise/chain.hpp"
#include "tenon/cpu/reduce/normalize.hpp"
#include "tenon/cpu/reduce/reduce.hpp"
#include "tenon/cpu/reduce/softmax.hpp"
#include "tenon/cpu/resample/typed_resize.hpp"
#include "tenon/cpu/resample/warp.hpp"
#include "tenon/device/open.ipp"
#include "tenon/device/prepare.ipp"
#include "tenon/device/small_elementwise.ipp"
#include "tenon/device/small_gemm.ipp"
#endif

#include "tenon/base/restore_macros.inl"

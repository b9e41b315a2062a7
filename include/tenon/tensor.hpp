// Tensors, matrices and views, with printing, and .npy and .safetensors files. Needs no other library.
#pragma once

#include "tenon/base/hide_macros.inl"
#include "tenon/tensor/random.hpp"

#include "tenon/tensor/any_tensor.hpp"
#include "tenon/tensor/making.hpp"
#include "tenon/tensor/npy.hpp"
#include "tenon/tensor/print.hpp"
#include "tenon/tensor/safetensors.hpp"

#include "tenon/base/restore_macros.inl"

// Tensors, matrices and views, with printing and .npy files. Needs no other library.
#pragma once

#include "tenon/core/hide_macros.inl"

#include "tenon/core/any_tensor.hpp"
#include "tenon/core/matrix.hpp"
#include "tenon/core/print.hpp"
#include "tenon/formats/npy.hpp"

#include "tenon/core/restore_macros.inl"

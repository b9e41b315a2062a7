// exp and its relatives, for each instruction set.
#pragma once

#include "tenon/cpu/simd/vec.hpp"

#define TENON_KERNEL_FILE "tenon/cpu/simd/math.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

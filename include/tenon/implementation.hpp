// Every definition of Tenon, for one source file of a program that defines TENON_COMPILED in all of its files:
//
//   // tenon.cpp
//   #include <tenon/implementation.hpp>
//
// The other files then see only declarations, and compile quickly. src/ is the same, split up for parallel builds.
#pragma once

#ifndef TENON_COMPILED
#error "Define TENON_COMPILED for every file of the program, as with -DTENON_COMPILED, or do without implementation.hpp"
#endif

#include "tenon/base/config.hpp"

#if !TENON_OPTIMIZED && !defined(TENON_ALLOW_UNOPTIMIZED)
#pragma message( \
    "This file holds Tenon's kernels, which are very much slower without -O2. TENON_ALLOW_UNOPTIMIZED silences this.")
#endif

#include "tenon/base/hide_macros.inl"

#include "tenon/api/layers.ipp"
#include "tenon/api/load_model.ipp"
#include "tenon/api/model.ipp"
#include "tenon/api/network.ipp"
#include "tenon/api/preprocess.ipp"
#include "tenon/device/instances_gemm.ipp"
#include "tenon/device/instances_int8.ipp"
#include "tenon/device/instances_single.ipp"
#include "tenon/device/instances_streaming.ipp"
#include "tenon/device/open.ipp"
#include "tenon/profiling/benchmark.ipp"
#include "tenon/profiling/profile.ipp"
#include "tenon/quantizer/quantize_model.ipp"
#include "tenon/tenon.hpp"

#include "tenon/base/restore_macros.inl"

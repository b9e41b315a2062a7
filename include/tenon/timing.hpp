// Benchmarks and profiles.
#pragma once

#include "tenon/base/hide_macros.inl"

#include "tenon/network.hpp"
#include "tenon/profiling/benchmark.hpp"
#include "tenon/profiling/profile.hpp"

#ifndef TENON_COMPILED
#include "tenon/profiling/benchmark.ipp"
#include "tenon/profiling/profile.ipp"
#endif

#include "tenon/base/restore_macros.inl"

// Benchmarks and profiles.
#pragma once

#include "tenon/core/hide_macros.inl"

#include "tenon/network.hpp"
#include "tenon/runtime/benchmark.hpp"
#include "tenon/runtime/profile.hpp"

#ifndef TENON_COMPILED
#include "tenon/runtime/impl/benchmark.hpp"
#include "tenon/runtime/impl/profile.hpp"
#endif

#include "tenon/core/restore_macros.inl"

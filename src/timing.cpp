// tenon::compiled: benchmarks and profiles.
#include "tenon/runtime/impl/benchmark.hpp"
#include "tenon/runtime/impl/profile.hpp"

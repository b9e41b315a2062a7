// tenon::compiled: benchmarks and profiles.
#include "tenon/profiling/benchmark.ipp"
#include "tenon/profiling/profile.ipp"

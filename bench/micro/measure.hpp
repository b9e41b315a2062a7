// Times a prepared operation, and reports its rate.
#pragma once

#include <benchmark/benchmark.h>

#include "../random_tensor.hpp"

namespace bench {

using tenon::Index;

inline tenon::Context context_for(const benchmark::State& state) {
  return tenon::Context("cpu", static_cast<int>(state.range(0)));
}

/// On one thread, and on the default number.
inline void by_threads(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("threads")->Arg(1)->UseRealTime()->Unit(benchmark::kMicrosecond);
  if (const int threads = tenon::Context().threads(); threads > 1) benchmark->Arg(threads);
}

/// Reports GFLOP/s if there are `macs`, and otherwise GB/s of all the inputs and the output.
template <class T, class... Inputs>
void measure(benchmark::State& state, tenon::PreparedOp<T> op, Index macs, const Inputs&... inputs) {
  tenon::Tensor<T> output = op.run(inputs...);
  while (state.KeepRunning()) op.run_into(output, inputs...);
  const auto bytes = static_cast<double>((output.size() + ... + inputs.size()) * sizeof(T));
  const double work = macs > 0 ? 2 * static_cast<double>(macs) : bytes;
  state.counters[macs > 0 ? "GFLOP" : "GB"] = {work / 1e9, benchmark::Counter::kIsIterationInvariantRate};
  state.SetLabel(op.algorithm());
}

}  // namespace bench

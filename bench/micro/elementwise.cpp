// Element-wise functions, reductions and softmax, on 2 MB.
#include "measure.hpp"

namespace bench {
namespace {

using tenon::Activation;
using tenon::Shape;

Shape matrix() { return {512, 1024}; }

void activate(benchmark::State& state, const Activation& activation) {
  measure(state, tenon::prepare_activate(context_for(state), matrix(), activation), 0, random_tensor(matrix()));
}
void add(benchmark::State& state, const Shape& other) {
  measure(state, tenon::prepare_add(context_for(state), matrix(), other), 0, random_tensor(matrix()),
          random_tensor(other));
}
void add_transposed(benchmark::State& state) {
  const auto other = random_tensor({1024, 512});
  measure(state, tenon::prepare_add(context_for(state), matrix(), matrix()), 0, random_tensor(matrix()),
          other.transpose());
}
void sum(benchmark::State& state, int axis) {
  measure(state, tenon::prepare_sum(context_for(state), matrix(), axis), 0, random_tensor(matrix()));
}
void softmax(benchmark::State& state) {
  measure(state, tenon::prepare_softmax(context_for(state), matrix()), 0, random_tensor(matrix()));
}

BENCHMARK_CAPTURE(activate, relu, Activation::relu())->Apply(by_threads);
BENCHMARK_CAPTURE(activate, swish, Activation::swish())->Apply(by_threads);
BENCHMARK_CAPTURE(activate, gelu, Activation::gelu())->Apply(by_threads);
BENCHMARK_CAPTURE(add, matrix, matrix())->Apply(by_threads);
BENCHMARK_CAPTURE(add, row, {1024})->Apply(by_threads);
BENCHMARK(add_transposed)->Apply(by_threads);
BENCHMARK_CAPTURE(sum, down, 0)->Apply(by_threads);
BENCHMARK_CAPTURE(sum, across, 1)->Apply(by_threads);
BENCHMARK(softmax)->Apply(by_threads);

}  // namespace
}  // namespace bench

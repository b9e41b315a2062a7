#include "measure.hpp"

namespace bench {
namespace {

/// Both operands change, so packing is part of the time.
template <class T>
void product(benchmark::State& state, Index m, Index n, Index k, const tenon::GemmOptions& options = {}) {
  const auto a = random_tensor<T>({m, k}),
             b = random_tensor<T>(options.transpose_b ? tenon::Shape{n, k} : tenon::Shape{k, n});
  measure(state, tenon::prepare_matmul<T>(context_for(state), a.shape(), b.shape(), options), m * n * k, a, b);
}

void sgemm(benchmark::State& state, Index m, Index n, Index k) { product<float>(state, m, n, k); }
void sgemm_transposed(benchmark::State& state, Index m, Index n, Index k) {
  product<float>(state, m, n, k, {1, 0, false, true});
}
void dgemm(benchmark::State& state, Index m, Index n, Index k) { product<double>(state, m, n, k); }

void dense_layer(benchmark::State& state, Index m, Index n, Index k) {
  measure(state, tenon::prepare_matmul(context_for(state), {m, k}, random_tensor({k, n})), m * n * k,
          random_tensor({m, k}));
}

BENCHMARK_CAPTURE(sgemm, 16, 16, 16, 16)->Apply(by_threads);
BENCHMARK_CAPTURE(sgemm, 64, 64, 64, 64)->Apply(by_threads);
BENCHMARK_CAPTURE(sgemm, 256, 256, 256, 256)->Apply(by_threads);
BENCHMARK_CAPTURE(sgemm, 1024, 1024, 1024, 1024)->Apply(by_threads);
BENCHMARK_CAPTURE(sgemm, vector_matrix, 1, 1024, 1024)->Apply(by_threads);
BENCHMARK_CAPTURE(sgemm, matrix_vector, 1024, 1, 1024)->Apply(by_threads);
BENCHMARK_CAPTURE(sgemm_transposed, 1024, 1024, 1024, 1024)->Apply(by_threads);
BENCHMARK_CAPTURE(dgemm, 1024, 1024, 1024, 1024)->Apply(by_threads);
BENCHMARK_CAPTURE(dense_layer, batch_32, 32, 1000, 2048)->Apply(by_threads);

}  // namespace
}  // namespace bench

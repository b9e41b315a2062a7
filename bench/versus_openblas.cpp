// Times Tenon's one-call GEMM and OpenBLAS's in turns, on the same data, and checks that they agree.
// Usage: versus-openblas [THREADS]
#include <cblas.h>

#include <cstdio>
#include <string>

#include "random_tensor.hpp"
#include "turns.hpp"

namespace {

template <class T, class Gemm, class Gemv>
void compare(const tenon::Context& cpu, const Gemm& gemm, const Gemv& gemv, int m, int n, int k) {
  const auto a = bench::random_tensor<T>({m, k}), b = bench::random_tensor<T>({k, n});
  tenon::Tensor<T> ours({m, n}), theirs({m, n});
  const auto run_ours = [&] { tenon::gemm(cpu, a, b, ours); };
  const auto run_theirs = [&] {
    if (n == 1) return gemv(CblasRowMajor, CblasNoTrans, m, k, 1, a.data(), k, b.data(), 1, 0, theirs.data(), 1);
    if (m == 1) return gemv(CblasRowMajor, CblasTrans, k, n, 1, b.data(), n, a.data(), 1, 0, theirs.data(), 1);
    gemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a.data(), k, b.data(), n, 0, theirs.data(), n);
  };
  const bench::Contest contest = bench::in_turns(21, run_ours, run_theirs);
  const T error = tenon::reduce_max(cpu, tenon::abs(cpu, tenon::subtract(cpu, ours, theirs))).item();
  if (!(error <= 100 * std::numeric_limits<T>::epsilon() * std::sqrt(static_cast<T>(k))))
    throw std::runtime_error("the results differ");
  const double giga_operations = 2e-9 * m * n * k;
  std::printf("| %s | %d × %d × %d | %.1f | %.1f | %.2f |\n", sizeof(T) == 4 ? "float" : "double", m, n, k,
              giga_operations / contest.our_seconds, giga_operations / contest.their_seconds, contest.ratio);
}

}  // namespace

int main(int argc, char** argv) try {
  const tenon::Context cpu("cpu", argc > 1 ? std::stoi(argv[1]) : 1);
  openblas_set_num_threads(cpu.threads());
  std::printf("Tenon on %s beside %s, threads: %d\n\n", cpu.isa().c_str(), openblas_get_config(), cpu.threads());
  std::printf("| Type | M × N × K | Tenon, GFLOP/s | OpenBLAS, GFLOP/s | Ratio |\n|---|---|--:|--:|--:|\n");
  for (const int side : {16, 64, 256, 1024, 2048}) compare<float>(cpu, cblas_sgemm, cblas_sgemv, side, side, side);
  compare<float>(cpu, cblas_sgemm, cblas_sgemv, 1, 1024, 1024);
  compare<float>(cpu, cblas_sgemm, cblas_sgemv, 1024, 1, 1024);
  compare<double>(cpu, cblas_dgemm, cblas_dgemv, 1024, 1024, 1024);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

// Times Tenon's one-call GEMM, OpenBLAS's and Eigen's in turns, on the same data, and checks that they agree.
// Usage: versus-blas [THREADS]
#include <cblas.h>

#include <cstdio>
#include <string>

#include "../random_tensor.hpp"
#include "../turns.hpp"
#include "eigen_peer.hpp"
#include "tenon/device/cpu_roofline.hpp"

namespace {

/// Returns the ratio to the faster peer.
template <class T, class Gemm, class Gemv>
double compare(const tenon::Context& cpu, const Gemm& gemm, const Gemv& gemv, int m, int n, int k) {
  const auto a = bench::random_tensor<T>({m, k}), b = bench::random_tensor<T>({k, n});
  tenon::Tensor<T> ours({m, n}), by_openblas({m, n}), by_eigen({m, n});
  const auto run_openblas = [&] {
    T* c = by_openblas.data();
    if (n == 1) return gemv(CblasRowMajor, CblasNoTrans, m, k, 1, a.data(), k, b.data(), 1, 0, c, 1);
    if (m == 1) return gemv(CblasRowMajor, CblasTrans, k, n, 1, b.data(), n, a.data(), 1, 0, c, 1);
    gemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a.data(), k, b.data(), n, 0, c, n);
  };
  double peak_operations = 0;
  enum Piece : std::size_t { tenon, openblas, eigen, peak };
  const bench::Turns turns(
      11,
      {[&] { tenon::gemm(cpu, a, b, ours); }, run_openblas,
       [&] { bench::eigen_gemm(m, n, k, a.data(), b.data(), by_eigen.data()); },
       [&] {
         peak_operations = tenon::detail::multiply_add_at_peak(*tenon::detail::backend_of(cpu).cpu) * 4 / sizeof(T);
       }},
      std::chrono::milliseconds(cpu.threads() > 1 ? 60 : 0));
  for (const tenon::Tensor<T>* theirs : {&by_openblas, &by_eigen}) {
    const T error = tenon::reduce_max(cpu, tenon::abs(cpu, tenon::subtract(cpu, ours, *theirs))).item();
    if (!(error <= 100 * std::numeric_limits<T>::epsilon() * std::sqrt(static_cast<T>(k))))
      throw std::runtime_error("the results differ");
  }
  const double operations = 2.0 * m * n * k, ratio = std::min(turns.ratio(openblas), turns.ratio(eigen));
  const auto rate = [&](Piece piece) { return 1e-9 * operations / turns.seconds(piece); };
  std::printf("| %s | %d × %d × %d | %.1f | %.1f | %.1f | %.2f | %.0f%% |\n", sizeof(T) == 4 ? "float" : "double", m, n,
              k, rate(tenon), rate(openblas), rate(eigen), ratio,
              100 * turns.ratio(peak) * operations / peak_operations);
  return ratio;
}

}  // namespace

int main(int argc, char** argv) try {
  const tenon::Context cpu("cpu", argc > 1 ? std::stoi(argv[1]) : 1);
  openblas_set_num_threads(cpu.threads());
  bench::set_eigen_threads(cpu.threads());
  std::printf("GFLOP/s of Tenon on %s, beside %s and Eigen, threads: %d\n\n", cpu.isa().c_str(), openblas_get_config(),
              cpu.threads());
  std::printf("| Type | M × N × K | Tenon | OpenBLAS | Eigen | Ratio to the faster | Of peak |\n");
  std::printf("|---|---|--:|--:|--:|--:|--:|\n");
  std::vector<std::array<int, 3>> shapes;
  for (int side = 16; side <= 2048; side *= 2) shapes.push_back({side, side, side});
  shapes.insert(shapes.end(), {{8, 1024, 1024}, {1024, 8, 1024}, {1024, 1024, 8}, {4096, 64, 64}, {64, 64, 4096}});
  shapes.insert(shapes.end(), {{1, 1024, 1024}, {1024, 1, 1024}, {1, 256, 256}, {256, 1, 256}});
  double logarithms = 0;
  for (const auto& [m, n, k] : shapes) logarithms += std::log(compare<float>(cpu, cblas_sgemm, cblas_sgemv, m, n, k));
  compare<double>(cpu, cblas_dgemm, cblas_dgemv, 1024, 1024, 1024);
  std::printf("\nGeometric mean of the ratios in float: %.2f\n",
              std::exp(logarithms / static_cast<double>(shapes.size())));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

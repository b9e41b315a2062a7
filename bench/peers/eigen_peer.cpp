#include "eigen_peer.hpp"

#include <Eigen/Core>

namespace bench {

void set_eigen_threads(int threads) { Eigen::setNbThreads(threads); }

template <class T>
void eigen_gemm(int m, int n, int k, const T* a, const T* b, T* c) {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Eigen::Map<Matrix>(c, m, n).noalias() = Eigen::Map<const Matrix>(a, m, k) * Eigen::Map<const Matrix>(b, k, n);
}

template void eigen_gemm(int, int, int, const float*, const float*, float*);
template void eigen_gemm(int, int, int, const double*, const double*, double*);

}  // namespace bench

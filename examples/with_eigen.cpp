// Tenon reads and writes Eigen's matrices where they are, whatever their order, and Eigen can read Tenon's.
#include <Eigen/Core>
#include <iostream>
#include <tenon/ops.hpp>

namespace {

/// For a matrix, or a block of one. The view is read-only if the matrix is.
template <class Dense>
auto view_of(Dense&& matrix) {
  using Element = std::remove_pointer_t<decltype(matrix.data())>;
  return tenon::MatrixView<Element>(matrix.data(), matrix.rows(), matrix.cols(), matrix.rowStride(),
                                    matrix.colStride());
}

}  // namespace

int main() try {
  using RowMajor = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Eigen::MatrixXf a = Eigen::MatrixXf::Random(40, 30);
  const RowMajor b = RowMajor::Random(30, 20);
  const Eigen::MatrixXf expected = a.lazyProduct(b);

  Eigen::MatrixXf larger = Eigen::MatrixXf::Zero(50, 50);
  tenon::matmul_into(tenon::Context(), view_of(larger.block(5, 5, 40, 20)), view_of(a), view_of(b));

  const tenon::Matrix<float> c = view_of(a) * view_of(b);
  const Eigen::Map<const RowMajor> seen_by_eigen(c.data(), c.rows(), c.cols());

  const bool agree = expected.isApprox(larger.block(5, 5, 40, 20)) && expected.isApprox(seen_by_eigen);
  std::cout << (agree ? "Tenon agrees with Eigen\n" : "They differ\n");
  return agree ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

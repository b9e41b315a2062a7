// Matrices, views and a small dense network.
#include <iostream>
#include <tenon/tenon.hpp>

int main() try {
  using Matrix = tenon::Matrix<float>;

  const Matrix a{{1, 2, 3}, {4, 5, 6}};
  std::cout << "a * a' + 1 =\n" << a * a.transpose() + 1 << "\n\n";
  std::cout << "column means = " << tenon::mean(a, 0) << "\n\n";

  // A view works on memory that is already there: here the middle of a 4 x 4 array.
  float grid[16] = {};
  tenon::MatrixView<float>(grid, 4, 4).block(1, 1, 2, 2) += Matrix::identity(2);
  std::cout << "grid =\n" << tenon::MatrixView<float>(grid, 4, 4) << "\n\n";

  // Two layers that compute exclusive or.
  const Matrix inputs{{0, 0}, {0, 1}, {1, 0}, {1, 1}};
  const Matrix w1{{1, 1}, {1, 1}}, b1{{0, -1}}, w2{{-4, 4}, {8, -8}}, b2{{2, -2}};
  const Matrix scores = tenon::softmax(tenon::relu(inputs * w1 + b1) * w2 + b2);
  std::cout << "xor = " << tenon::argmax(scores, 1) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

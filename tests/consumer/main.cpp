// Somebody's program, which runs the digit model.
#include <iostream>
#include <tenon/tenon.hpp>

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  tenon::Tensor<float> stroke({1, 1, 28, 28});
  for (int row = 4; row < 24; ++row) stroke(0, 0, row, 13) = stroke(0, 0, row, 14) = 1;
  const tenon::Network network(tenon::load_model(argv[1], {}));
  std::cout << "Read: " << tenon::argmax(network.run(stroke)).item() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

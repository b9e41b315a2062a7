// Asks for one reader, and must hold no other. Usage: run_onnx digits.onnx
#include <iostream>
#include <tenon/tenon.hpp>

int main(int count, char** words) try {
  if (count != 2) return 2;
  const tenon::Network network(tenon::Context{"cpu"}, tenon::load_onnx(words[1]));
  std::cout << network.run(tenon::Tensor<float>({1, 1, 28, 28})).shape() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

// Runs any model on any device, to measure what that costs to build. Usage: run_model MODEL DEVICE
#include <iostream>
#include <tenon/tenon.hpp>

int main(int count, char** words) try {
  if (count != 3) return 2;
  const tenon::Network network(tenon::Context{words[2]}, tenon::load_model(words[1]));
  tenon::Shape shape = network.inputs()[0].shape.value_or(tenon::Shape());
  for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = std::abs(shape[axis]);  // an open extent is -1
  std::cout << network.run(tenon::Tensor<float>(shape)).shape() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

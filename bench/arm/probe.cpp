// usage: probe MODEL INPUT.npy OUTPUT.npy fp32|fp16|bf16
//
// Runs a model twice on one thread. The second run lies between the two marks that count_blocks.cpp looks for.
#include <unistd.h>

#include <iostream>
#include <tenon/tenon.hpp>

int main(int count, char** arguments) try {
  if (count != 5) {
    std::cerr << "usage: probe MODEL INPUT.npy OUTPUT.npy fp32|fp16|bf16\n";
    return 2;
  }
  tenon::ContextOptions options{"cpu", 1};
  for (const auto precision : {tenon::Precision::fp16, tenon::Precision::bf16})
    if (std::string(arguments[4]) == name_of(precision)) options.precision = precision;
  const tenon::Network network(tenon::Context(options), tenon::load_model(arguments[1]));
  const tenon::AnyTensor input = tenon::load_npy(arguments[2]);
  tenon::save_npy(arguments[3], network.run({input})[0]);
  getppid();
  network.run({input});
  getppid();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

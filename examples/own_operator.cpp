// Runs a model that has an operator which Tenon does not know: Snake, which is x + sin(alpha x)^2 / alpha.
#include <iostream>
#include <tenon/tenon.hpp>
#include <vector>

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: own-operator MODEL INPUT.npy OUTPUT.npy\n";
    return 2;
  }
  tenon::CustomOperator snake;
  snake.outputs = [](const std::vector<tenon::TensorInfo>& inputs, const tenon::OperatorAttributes&) {
    return inputs;  // one output, of the input's type and shape
  };
  snake.run = [](const tenon::OperatorCall& call) {
    const double alpha = call.attributes().real("alpha", 1);
    const auto x = call.input<float>(0);
    tenon::add_into(tenon::Context(), call.output<float>(0), x, tenon::pow(tenon::sin(x * alpha), 2) / alpha);
  };

  tenon::LoadOptions options;
  options.operators["Snake"] = snake;
  const tenon::Network network(tenon::load_model(argv[1], options));
  tenon::save_npy(argv[3], network.run(tenon::load_npy<float>(argv[2])));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

// Tensors and operations, for a build with -fno-exceptions and -fno-rtti. With an argument, it makes a mistake.
#include <tenon/ops.hpp>

int main(int argc, char**) {
  const tenon::Context cpu("cpu", 2);
  tenon::Tensor<float> image({1, 2, 8, 8}), weights({3, 1 + argc, 3, 3});
  image.fill(1);
  weights.fill(0.5F);
  const auto pooled = tenon::max_pool(cpu, tenon::conv2d(cpu, image, weights));
  return tenon::sum(pooled).item() == 3 * 3 * 3 * 9 ? 0 : 1;
}

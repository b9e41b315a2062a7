// Runs Tenon on the application's threads, so that it starts none. Here they are OpenMP's.
#include <iostream>
#include <tenon/ops.hpp>

int main() try {
  int loops = 0;
  tenon::ContextOptions options;
  options.threads = 4;
  options.parallel_for = [&](int count, const std::function<void(int)>& task) {
    ++loops;  // a context makes one call at a time
#pragma omp parallel for
    for (int i = 0; i < count; ++i) task(i);
  };
  const tenon::Context context(options);

  tenon::Matrix<float> ones(512, 512);
  ones.fill(1);
  const tenon::Matrix<float> product = tenon::matmul(context, ones, ones);
  const bool right = loops > 0 && tenon::reduce_min(context, product).item() == 512;
  std::cout << (right ? "The product ran on OpenMP's threads\n" : "It did not\n");
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

// With second.cpp, a header-only program that checks its own results under whatever flags build it.
// As if windows.h, Qt and Unreal had come first:
#include <cstdio>
#include <cstdlib>
#include <iostream>
#ifdef _WIN32
#include <windows.h>
#else
#define near
#define far
#define small char
#define interface struct
#endif
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define emit
#define slots
#define signals public
#define check(condition) static_assert(condition)
#include <tenon/tenon.hpp>
check(max(1, 2) == 2 && min(1, 2) == 1);  // the macros are back
#undef min
#undef max

#include <cmath>

tenon::Matrix<float> squared(const tenon::Context& context, const tenon::Matrix<float>& matrix);

namespace {

using tenon::Tensor;

int failures = 0;

void expect(bool holds, const std::string& what) {
  if (!holds) std::cerr << "FAILED: " << what << '\n';
  failures += !holds;
}

Tensor<float> waves(const tenon::Shape& shape, float height = 1) {
  Tensor<float> tensor(shape);
  for (std::size_t i = 0; i < tensor.size(); ++i) tensor[i] = height * std::sin(static_cast<float>(i * i % 1009));
  return tensor;
}

/// Counts rather than takes a maximum, and tests bits, so that -Ofast cannot hide a NaN.
bool agree(const Tensor<float>& actual, const Tensor<float>& expected) {
  float largest = 0;
  for (const float value : expected) largest = std::max(largest, std::abs(value));
  std::size_t close = 0;
  for (std::size_t i = 0; i < expected.size(); ++i)
    close += !tenon::detail::is_nan(actual[i]) && std::abs(actual[i] - expected[i]) <= 1e-4F * largest;
  return largest > 0 && actual.shape() == expected.shape() && close == expected.size();
}

/// Reaches each kind of kernel.
tenon::Model small_network() {
  using tenon::Activation;
  tenon::Model model;
  auto x = model.conv2d(model.input("image", {1, 3, 30, 30}), waves({18, 3, 3, 3}), waves({18}),
                        {2, 1, 1, 1, Activation::swish()});
  x = model.add(x, model.conv2d(x, waves({18, 18, 3, 3}, 0.1F), {}, {1, 1, 1, 1, Activation::relu()}));
  x = model.conv2d(x, waves({18, 1, 3, 3}), {}, {1, 1, 1, 18, Activation::gelu()});
  x = model.resize(model.max_pool(x), {9, 9});
  x = model.dense(model.flatten(model.global_average_pool(x)), waves({18, 7}, 0.1F), waves({7}));
  model.output("scores", model.softmax(x));
  return model;
}

}  // namespace

#if __has_include(<protozero/pbf_reader.hpp>)
constexpr bool has_protozero = true;
#else
constexpr bool has_protozero = false;
#endif

int main(int argc, char** argv) try {
  tenon::Matrix<float> a(64, 128), b(128, 32);
  a(0, 0) = b(0, 0) = 2;
  expect((a * b)(0, 0) == 4, "the default context");

  const Tensor<float> deep = waves(std::vector<int>(TENON_MAX_RANK, 2));
  expect(agree(tenon::sum(deep.transpose() + deep), tenon::sum(deep) * 2), "the highest rank");

  const tenon::Context reference("reference");
  const tenon::Matrix<float> matrix = waves({37, 37});
  const Tensor<float> image = waves({1, 3, 30, 30}), wide = waves({100}, 20);
  const Tensor<float> scores = tenon::Network(reference, small_network()).run(image);
  const bool is_arm = tenon::Context().isa() == "neon" || tenon::Context().isa() == "dotprod";
  for (const char* cap : {"scalar", is_arm ? "neon" : "sse2", is_arm ? "neon" : "avx2", ""}) {
    const tenon::Context cpu({"cpu", 2, cap});
    expect(agree(squared(cpu, matrix), tenon::matmul(reference, matrix, matrix)), "a product on " + cpu.isa());
    expect(agree(tenon::Network(cpu, small_network()).run(image), scores), "a network on " + cpu.isa());
    expect(agree(tenon::exp(cpu, wide), tenon::exp(reference, wide)), "exp on " + cpu.isa());
    expect(agree(tenon::tanh(cpu, wide), tenon::tanh(reference, wide)), "tanh on " + cpu.isa());
    expect(agree(tenon::floor(cpu, wide), tenon::floor(reference, wide)), "floor on " + cpu.isa());
  }

  for (const tenon::DeviceInfo& device : tenon::list_devices()) {
    if (device.kind == "cpu") continue;
    std::cout << device.name << ": " << device.description << '\n';
    if (device.available)
      expect(agree(tenon::Network(tenon::Context(device.name), small_network()).run(image), scores),
             "a network on " + device.name);
  }

  for (int i = 1; i < argc; ++i) {
    try {
      const tenon::Network network(tenon::load_model(argv[i]));
      expect(has_protozero && network.run(waves({2, 1, 28, 28})).shape() == tenon::Shape{2, 10}, "the digit model");
    } catch (const tenon::Error& error) {
      expect(!has_protozero && std::string(error.what()).find("libprotozero-dev") != std::string::npos, error.what());
      std::cout << "without ONNX: ";
    }
  }
  std::cout << failures << " failures on " << tenon::Context().isa() << '\n';
  return failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

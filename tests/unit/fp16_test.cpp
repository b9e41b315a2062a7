// Precision::fp16, on an ARMv8.2 CPU or on the GPU under test.
#include <tenon/cpu/platform/extensions.hpp>

#include "conv_cases.hpp"

namespace test {
namespace {

/// A half has 11 bits, and up to 256 roundings meet in one sum.
constexpr double half_tolerance = 8e-3;

ContextOptions in_half(const std::string& device, int threads = 1, const std::string& isa = "") {
  ContextOptions options{device, threads, isa};
  options.tuning_seconds = 0;
  options.precision = Precision::fp16;
  return options;
}

std::optional<Context> half_device(int threads = 1) {
  if (gpu_under_test()) return Context(in_half(gpu_under_test()->device()));
  if (detail::best_extensions().half_arithmetic) return Context(in_half("cpu", threads));
  REQUIRE(variable("TENON_TEST_BEST_ISA") != "dotprod");
  WARN("skipped: this processor has no half arithmetic");
  return std::nullopt;
}

TEST_CASE("a device with no fp16 path says so") {
  CHECK_ERROR(Context(in_half("cpu", 1, "scalar")), "the CPU has no fp16 arithmetic");
  CHECK_ERROR(Context(in_half("reference")), "no fp16 arithmetic");
  CHECK(Context().precision() == Precision::fp32);
}

TEST_CASE("fp16 convolutions agree with the reference", "[narrow][kernels]") {
  const auto device = half_device();
  if (!device) return;
  const Context threaded = half_device(3).value_or(*device);
  Random random(80);
  for (int round = 0; round < (gpu_under_test() ? 6 : 60); ++round) {
    ConvCase layer = any_window(random, {1, 1, 2, 3});
    ConvOptions& options = layer.options;
    options.groups = random.among<Index>({1, 1, 2});
    options.activation = random.one_in(2) ? Activation::relu() : Activation::hard_swish();
    options.layout = Layout::nhwc;
    options.stride.height =
        std::max<Index>(options.stride.height, layer.kernel.height - 1);  // or it may be Winograd's, in float
    const Index inputs = 4 + random.near_tile_edge(round % 3 == 0 ? 300 : 20),
                outputs = options.groups * random.near_tile_edge(40);
    const auto x = random.tensor(image_shape(options.layout, layer.batch, inputs * options.groups, layer.size));
    const auto weights = random.tensor({outputs, inputs, layer.kernel.height, layer.kernel.width}),
               bias = random.tensor({outputs}, 1, 2);
    const Tensor<float> expected = conv2d(reference(), x, weights, bias, options);
    const Guarded image(x, random), output(DataType::float32, expected.shape(), random);
    auto conv = prepare_conv2d(*device, x.shape(), weights, bias, options);
    conv.run_into(output.view(), image.view());
    CAPTURE(x.shape(), weights.shape(), conv.algorithm());
    CHECK((contains(conv.algorithm(), "fp16") || contains(conv.algorithm(), "Winograd")));
    CHECK(relative_error(output.view(), expected) < half_tolerance);
    CHECK(output.gaps_are_untouched());
    if (!gpu_under_test())
      CHECK(same_bits(conv2d(threaded, x, weights, bias, options), conv2d(*device, x, weights, bias, options)));
  }
}

TEST_CASE("fp16 sums go far beyond the largest half", "[narrow][kernels]") {
  const auto device = half_device();
  if (!device) return;
  Tensor<float> a({3, 4000}), b({4000, 8});
  a.fill(60000);
  b.fill(20);
  auto product = prepare_matmul(*device, a.shape(), b);
  CHECK(contains(product.algorithm(), "fp16"));
  // Equal terms all round the same way, so this is looser than for random ones.
  CHECK(relative_error(product.run(a), matmul(reference(), a, b)) < 256.0 / 2048);
}

TEST_CASE("an fp16 network stays near the float one, and says what it is", "[narrow][kernels]") {
  const auto device = half_device();
  if (!device) return;
  Random random(81);
  Model model;
  const auto weights = [&](const Shape& shape) { return random.tensor(shape, -0.3, 0.3); };
  const auto stem = model.conv2d(model.input("x", {1, 3, 15, 13}), weights({8, 3, 3, 3}), weights({8}),
                                 {1, 1, 1, 1, Activation::relu()});
  const auto wide = model.conv2d(model.conv2d(stem, weights({21, 8, 1, 1})), weights({21, 1, 3, 3}), {}, {1, 1, 1, 21});
  const auto sum = model.add(model.conv2d(wide, weights({8, 21, 1, 1}), weights({8})), stem);
  const auto both = model.concat({model.max_pool(sum), model.resize(wide, {7, 6})}, 1);
  model.output("y", model.dense(model.flatten(model.global_average_pool(both)), weights({29, 5}), weights({5})));

  const Network network(*device, model);
  const auto x = random.tensor({1, 3, 15, 13}), expected = Network(reference(), model).run(x);
  const double error = relative_error(network.run(x), expected);
  CHECK(error < half_tolerance);
  CHECK(error > 1e-6);
  CHECK(contains(network.plan().precision, "fp16"));
  if (gpu_under_test()) CHECK(network.plan().arena_bytes < Network(*gpu_under_test(), model).plan().arena_bytes);
}

}  // namespace
}  // namespace test

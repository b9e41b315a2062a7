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
  REQUIRE((variable("TENON_TEST_BEST_ISA") != "dotprod" && variable("TENON_TEST_BEST_ISA") != "i8mm"));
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

using Layers = std::function<Model::Value(Model&, Model::Value)>;

/// Puts some layers between a convolution and a pooling, so that their tensors are halves. Returns their algorithms.
std::string check_in_halves(Random& random, const Shape& shape, const Layers& layers,
                            double tolerance = half_tolerance) {
  const Shape input{shape[0], 5, shape[2], shape[3]};
  Model model;
  const auto first = model.conv2d(model.input("x", input), random.tensor({shape[1], 5, 1, 1}));
  model.output("y", model.average_pool(layers(model, first), {{1, 2}, 1, {0, 0, 0, 1}}));
  const Network network(Context(in_half("cpu")), model);
  std::string algorithms;
  for (const auto& row : network.plan().steps) algorithms += row.algorithm + ';';
  CAPTURE(shape, algorithms);
  const auto x = random.tensor(input), result = network.run(x);
  CHECK(relative_error(result, Network(reference(), model).run(x)) < tolerance);
  CHECK(same_bits(Network(Context(in_half("cpu", 3)), model).run(x), result));
  return algorithms;
}

bool has_half_cpu() { return !gpu_under_test() && half_device(); }

TEST_CASE("convolutions on tensors of halves agree with the reference", "[narrow]") {
  if (!has_half_cpu()) return;
  Random random(86);
  std::string algorithms;
  for (int round = 0; round < 60; ++round) {
    ConvCase layer = any_window(random, {1, 2, 3, 3, 5});
    const bool depthwise = round % 3 == 0, has_residual = round % 6 == 1;
    layer.options.groups = depthwise ? random.near_tile_edge(40) : random.among<Index>({1, 1, 2});
    layer.inputs = depthwise ? 1 : random.near_tile_edge(round % 10 == 2 ? 300 : 40);
    layer.outputs = depthwise ? random.between(1, 2) : random.near_tile_edge(40);
    if (has_residual)
      layer = {1, 21 + round / 2, 21 + round / 2, {9, 14}, round % 12 == 1 ? 3 : 1, {1, Padding::same()}};
    if (!has_residual) layer.options.activation = random.activation();
    const Index outputs = layer.outputs * layer.options.groups;
    const double range = 1 / std::sqrt(layer.inputs * layer.kernel.height * layer.kernel.width);
    const Shape shape = image_shape(Layout::nchw, layer.batch, layer.inputs * layer.options.groups, layer.size);
    algorithms += check_in_halves(random, shape, [&](Model& model, Model::Value x) {
      const auto weights =
          random.tensor({outputs, layer.inputs, layer.kernel.height, layer.kernel.width}, -range, range);
      const auto y = model.conv2d(x, weights, random.tensor({outputs}), layer.options);
      return has_residual ? model.add(y, x) : y;
    });
  }
  for (const char* name : {"fp16 1x1 GEMM", "fp16 indirect GEMM", "fp16 depthwise", "fp16 Winograd F(4,3)"})
    CHECK(contains(algorithms, name));
}

TEST_CASE("a first layer rounds its photo to halves", "[narrow]") {
  if (!has_half_cpu()) return;
  Random random(87);
  for (int round = 0; round < 12; ++round) {
    const Layout layout = round % 2 == 0 ? Layout::nchw : Layout::nhwc;
    const Index kernel = random.among<Index>({3, 7}), outputs = random.near_tile_edge(34);
    const Shape shape = image_shape(layout, 1, 3, {random.between(7, 20), random.between(12, 40)});
    Model model;
    const auto first =
        model.conv2d(model.input("x", shape), random.tensor({outputs, 3, kernel, kernel}), random.tensor({outputs}),
                     {random.between(1, 2), Padding::same(), 1, 1, Activation::relu(), layout});
    model.output("y", model.global_average_pool(first, layout));
    const Network network(Context(in_half("cpu")), model);
    const auto x = random.tensor(shape);
    CHECK(contains(network.plan().steps[0].algorithm, "fp16 direct"));
    CHECK(relative_error(network.run(x), Network(reference(), model).run(x)) < half_tolerance);
  }
}

TEST_CASE("the layers between convolutions keep their tensors in halves", "[narrow]") {
  if (!has_half_cpu()) return;
  Random random(88);
  std::string algorithms;
  for (int round = 0; round < 8; ++round) {
    const Shape shape{random.between(1, 2), random.near_tile_edge(40), random.between(4, 12), random.between(4, 12)};
    const PoolOptions window{random_pair(random, {2, 3}), random_pair(random, {1, 2}), random.between(0, 1)};
    const auto check = [&](const Layers& layers) { algorithms += check_in_halves(random, shape, layers); };
    const auto pooled = [](Model& model, Model::Value x) { return model.max_pool(x, {3, 1, 1}); };
    check([&](Model& model, Model::Value x) { return model.max_pool(x, window); });
    check([&](Model& model, Model::Value x) { return model.average_pool(x, window); });
    check([&](Model& model, Model::Value x) {
      return model.resize(x, {random.between(2, 20), random.between(2, 20)});
    });
    check([&](Model& model, Model::Value x) { return model.concat({x, pooled(model, x), x}, 1); });
    check([&](Model& model, Model::Value x) { return model.subtract(x, pooled(model, x)); });
    check([&](Model& model, Model::Value x) {
      return model.multiply(pooled(model, x), random.tensor({shape[1], 1, 1}));
    });
    check([&](Model& model, Model::Value x) { return model.multiply(x, model.global_average_pool(pooled(model, x))); });
  }
  for (const char* name : {"fp16 separable", "fp16 element-wise", "fp16 reduce"}) CHECK(contains(algorithms, name));
}

TEST_CASE("activations in halves are good to a few units in the last place", "[narrow]") {
  if (!has_half_cpu()) return;
  Tensor<half> x({2 * 0x7C00});
  for (int i = 0; i < 2 * 0x7C00; ++i) x(i) = half::from_bits(static_cast<std::uint16_t>(i % 2 << 15 | i / 2));
  const Context device(in_half("cpu"));
  for (const Activation& function : {Activation::sigmoid(), Activation::swish(), Activation::hard_swish(),
                                     Activation::relu6(), Activation::leaky_relu(0.1), Activation::gelu()}) {
    const Tensor<half> actual = activate(device, x, function);
    const Tensor<float> expected = activate(reference(), cast<float>(reference(), x), function);
    double worst = 0;  // beyond the floor, which is where the sigmoid's tail ends
    for (std::size_t i = 0; i < x.size(); ++i)
      worst = std::max(worst, (std::abs(actual[i] - expected[i]) - 4e-4) / std::max(std::abs(expected[i]), 1e-6F));
    CHECK(worst < 4 * 0x1p-11);
    CHECK(std::isnan(float{activate(device, Tensor<half>({1}, {half(NAN)}), function).item()}));
  }
}

TEST_CASE("an fp16 network adds up a mean in float, and keeps a layer in float whose weights a half cannot hold",
          "[narrow]") {
  if (!has_half_cpu()) return;
  const Context device(in_half("cpu"));
  const auto mean_of = [&](float first, float second) {
    Tensor<float> x({1, 8, 64, 64}), weights({8, 8, 1, 1}), next({8, 8, 1, 1});
    x.fill(20);
    weights.fill(first / 8);
    next.fill(second / 8);
    Model model;
    model.output("y", model.global_average_pool(
                          model.conv2d(model.relu(model.conv2d(model.input("x", x.shape()), weights)), next)));
    return Network(device, model).run(x)[0];
  };
  CHECK(mean_of(1, 1) == 20);
  CHECK(mean_of(1024, 2) == 40960);
  CHECK(mean_of(1, 0x1p20F) == 20 * 0x1p20F);
  CHECK(mean_of(1, 0x1p-30F) == 20 * 0x1p-30F);
}

}  // namespace
}  // namespace test

#include "conv_cases.hpp"

namespace test {
namespace {

/// Leaves room for Winograd's transforms.
constexpr double conv_tolerance = 5e-5;

/// Returns the algorithms that it met.
std::string check_conv(Random& random, ConvCase layer) {
  ConvOptions& options = layer.options;
  options.activation = random.activation();
  options.layout = random.one_in(2) ? Layout::nchw : Layout::nhwc;
  const auto x = random.tensor(image_shape(options.layout, layer.batch, layer.inputs * options.groups, layer.size));
  const auto weights =
      random.tensor({layer.outputs * options.groups, layer.inputs, layer.kernel.height, layer.kernel.width});
  const auto bias = random.tensor({random.one_in(4) ? 0 : layer.outputs * options.groups}, 0.5, 1);
  const bool prepared = random.one_in(2);
  CAPTURE(options.groups, options.stride.height, options.stride.width, options.dilation.height, options.dilation.width,
          prepared);
  std::string algorithms;
  const auto operation = [&](const Context& context, const AnyMutableView& out, const std::vector<AnyView>& in) {
    if (!prepared) return conv2d_into(context, out, in[0], in[1], in[2], options);
    auto conv = prepare_conv2d(context, x.shape(), weights, bias, options);
    conv.run_into(out, in[0]);
    algorithms += conv.algorithm() + ';';
  };
  const Shape result = prepare_conv2d(reference(), x.shape(), weights, bias, options).output_shape();
  check_against_reference(random, {x, weights, bias}, DataType::float32, result, conv_tolerance, operation);
  return algorithms;
}

TEST_CASE("dense and grouped convolutions agree with the reference", "[kernels]") {
  Random random(20);
  std::string algorithms;
  for (int round = 0; round < 120; ++round) {
    ConvCase layer = any_window(random, {1, 1, 2, 3, 3, 5});
    layer.options.groups = random.among<Index>({1, 1, 1, 2, 3});
    layer.inputs = random.one_in(3) ? random.between(1, 4) : random.near_tile_edge(18);
    layer.outputs = random.near_tile_edge(layer.options.groups == 1 ? 70 : 18);
    algorithms += check_conv(random, layer);
  }
  CHECK(contains(algorithms, gpu_under_test() ? "local" : "1x1 GEMM"));
  CHECK(contains(algorithms, gpu_under_test() ? "implicit GEMM, register" : "indirect GEMM"));
  CHECK((gpu_under_test() || contains(algorithms, "direct;")));
}

TEST_CASE("deep convolutions agree with the reference across cache blocks", "[kernels][deep]") {
  Random random(21);
  for (int round = 0; round < 2; ++round) {
    check_conv(random, {1, 1030, 70, {3, 5}, 1});
    check_conv(random, {1, 130, 33, {7, 7}, 3, {2, 1}});
    check_conv(random, {1, 3, 17, {40, 37}, 7, {2, 3}});
  }
  if (gpu_under_test()) return;
  // Winograd: sums long enough to magnify their rounding, and tiles too large for the cache.
  check_conv(random, {1, 1100, 70, {5, 5}, {1, 7}, {1, {0, 3}}});
  check_conv(random, {1, 530, 70, {16, 16}, 3, {1, 1}});
}

TEST_CASE("depthwise convolutions agree with the reference", "[kernels]") {
  Random random(22);
  std::string algorithms;
  for (int round = 0; round < 120; ++round) {
    ConvCase layer = any_window(random, {2, 3, 3, 5, 7});
    if (round % 20 == 0) layer.size.height += 36;  // several bands of rows
    layer.options.groups = random.near_tile_edge(36);
    layer.outputs = random.among<Index>({1, 1, 1, 2, 3});
    algorithms += check_conv(random, layer);
  }
  CHECK(contains(algorithms, "depthwise"));
}

TEST_CASE("convolutions in small groups agree with the reference", "[kernels]") {
  Random random(25);
  std::string algorithms;
  for (int round = 0; round < 24; ++round) {
    const Index size = random.among<Index>({2, 4, 8});
    ConvCase layer{random.among<Index>({1, 2}), size, size, {random.between(3, 6), random.between(3, 17)}, 3};
    layer.options = {random.between(1, 2), random_padding(random, 2), 1, random.between(2, 7)};
    algorithms += check_conv(random, layer);
  }
  const bool shuffles = !gpu_under_test() && contains(cpu_contexts().back().first.isa(), "avx");
  CHECK(contains(algorithms, "small groups") == shuffles);
}

TEST_CASE("Winograd convolutions of 5 by 5 and of one line agree with the reference", "[kernels]") {
  Random random(26);
  std::string algorithms;
  for (int round = 0; round < 21; ++round) {
    const Index taps = 3 + round % 3 * 2;
    const Size2 kernel = round < 3 ? Size2(5) : round % 2 == 0 ? Size2(taps, 1) : Size2(1, taps);
    ConvCase layer{random.among<Index>({1, 1, 2}),
                   31 + random.near_tile_edge(20),
                   31 + random.near_tile_edge(36),
                   {random.between(7, 9), random.between(7, 9)},
                   kernel};
    layer.options.padding = random.one_in(2) ? Padding::same() : random_padding(random, kernel);
    algorithms += check_conv(random, layer);
  }
  for (const char* form : {"Winograd F(2,5)", "1-D Winograd F(4,3)", "1-D Winograd F(4,5)", "1-D Winograd F(4,7)"})
    CHECK((gpu_under_test() || contains(algorithms, form)));
}

TEST_CASE("Winograd convolutions agree with the reference", "[kernels]") {
  Random random(23);
  std::string algorithms;
  for (int round = 0; round < 30; ++round) {
    const Index side = round % 10 == 0 ? 30 : 14;
    ConvCase layer{random.among<Index>({1, 1, 2}),
                   15 + random.near_tile_edge(20),
                   15 + random.near_tile_edge(56),
                   {random.between(3, side), random.between(3, side)},
                   3};
    layer.options.padding = random_padding(random, 2);
    algorithms += check_conv(random, layer);
  }
  CHECK(contains(algorithms, "Winograd F(2,3)"));
  CHECK(contains(algorithms, "Winograd F(4,3)"));
}

TEST_CASE("transposed convolutions agree with the reference", "[kernels]") {
  Random random(24);
  for (int round = 0; round < 80; ++round) {
    ConvTransposeOptions options;
    const Size2 kernel = random_pair(random, {1, 2, 3, 4});
    options.stride = random_pair(random, {1, 2, 2, 3});
    options.dilation = random_pair(random, {1, 1, 2});
    options.padding = random_padding(random, {kernel.height / 2, kernel.width / 2});
    options.output_padding = {random.between(0, options.stride.height - 1),
                              random.between(0, options.stride.width - 1)};
    options.groups = random.among<Index>({1, 1, 2, 9});
    options.activation = random.activation();
    options.layout = random.one_in(2) ? Layout::nchw : Layout::nhwc;
    const Index limit = options.groups == 9 ? 2 : 18, inputs = options.groups * random.near_tile_edge(limit);
    const Index outputs = random.near_tile_edge(limit);
    const auto x =
        random.tensor(image_shape(options.layout, random.between(1, 2), inputs, random_pair(random, {2, 3, 5, 7})));
    const auto weights = random.tensor({inputs, outputs, kernel.height, kernel.width});
    const auto bias = random.tensor({random.one_in(4) ? 0 : outputs * options.groups}, 0.5, 1);
    CAPTURE(round);
    const Shape result = prepare_conv_transpose2d(reference(), x.shape(), weights, bias, options).output_shape();
    check_against_reference(random, {x, weights, bias}, DataType::float32, result, conv_tolerance,
                            [&](const Context& context, const AnyMutableView& out, const std::vector<AnyView>& in) {
                              conv_transpose2d_into(context, out, in[0], in[1], in[2], options);
                            });
  }
}

TEST_CASE("a convolution names what does not fit") {
  const Context cpu;
  const Tensor<float> image({1, 3, 4, 4}), weights({8, 3, 3, 3});
  CHECK_ERROR(conv2d(cpu, Tensor<float>({3, 4, 4}), weights), "[N, C, H, W], not [3, 4, 4]");
  CHECK_ERROR(conv2d(cpu, Tensor<float>({1, 4, 4, 3}), weights), "expect 3 input channels, but the image has 4");
  CHECK_ERROR(conv2d(cpu, image, weights, Tensor<float>({3})), "the bias must be [8], not [3]");
  CHECK_ERROR(conv2d(cpu, image, Tensor<float>({8, 3, 5, 5})), "does not fit");
  CHECK_ERROR(conv2d(cpu, image, weights, {}, {0, 0}), "stride");
}

}  // namespace
}  // namespace test

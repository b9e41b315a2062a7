// Precision::bf16, and Precision::any16.
#include <tenon/cpu/platform/extensions.hpp>

#include "conv_cases.hpp"

namespace test {
namespace {

/// A bf16 has 8 bits, and Winograd's transforms magnify its rounding several times.
constexpr double bf16_tolerance = 4e-2;

ContextOptions in_precision(Precision precision, int threads = 1, const std::string& isa = "") {
  return {"cpu", threads, isa, precision};
}

bool has_bf16() {
  if (detail::best_extensions().bf16_dots) return true;
  REQUIRE(variable("TENON_TEST_BF16").empty());
  WARN("skipped: this processor has no bf16 arithmetic");
  return false;
}

/// Numbers that bf16 holds exactly, so that products of them leave no room for a mistake.
Tensor<float> short_numbers(Random& random, const Shape& shape) {
  Tensor<float> values = random.tensor(shape, -64, 64);
  for (float& value : values) value = std::round(value) / 64;
  return values;
}

TEST_CASE("any16 is the form that the processor has, and says which") {
  const detail::Extensions best = detail::best_extensions();
  const Precision expected = best.half_arithmetic ? Precision::fp16
                             : best.bf16_dots     ? Precision::bf16
                                                  : Precision::fp32;
  CHECK(Context(in_precision(Precision::any16)).precision() == expected);

  const Context plain(in_precision(Precision::any16, 1, "scalar"));
  CHECK(plain.precision() == Precision::fp32);
  Model model;
  model.output("y", model.dense(model.input("x", {1, 2}), Tensor<float>({2, 2})));
  CHECK(contains(Network(plain, model).plan().precision, "no 16-bit arithmetic"));
  CHECK_ERROR(Context(in_precision(Precision::bf16, 1, "scalar")), "the CPU has no bf16 arithmetic");
  CHECK_ERROR(Context(ContextOptions{"reference", 1, "", Precision::bf16}), "no bf16 arithmetic");
}

TEST_CASE("bf16 convolutions agree with the reference", "[narrow]") {
  if (!has_bf16()) return;
  const Context device(in_precision(Precision::bf16)), threaded(in_precision(Precision::bf16, 3));
  Random random(82);
  std::string algorithms;
  for (int round = 0; round < 80; ++round) {
    ConvCase layer = round % 4 == 0 ? ConvCase{1, 1, 1, {random.between(8, 20), random.between(8, 20)}, 3, {1, 1}}
                                    : any_window(random, {1, 1, 2, 3});
    ConvOptions& options = layer.options;
    options.groups = random.among<Index>({1, 1, 2});
    options.activation = random.one_in(2) ? Activation::relu() : Activation::hard_swish();
    options.layout = Layout::nhwc;
    const Index inputs = detail::bf16_depth_unit *
                         random.near_tile_edge((round % 5 == 0 ? 1200 : 60) / detail::bf16_depth_unit),
                outputs = options.groups * random.near_tile_edge(70);
    const auto x = short_numbers(random, image_shape(options.layout, layer.batch, inputs * options.groups, layer.size));
    const auto weights = short_numbers(random, {outputs, inputs, layer.kernel.height, layer.kernel.width});
    const auto bias = random.tensor({outputs}, 1, 2);
    const Tensor<float> expected = conv2d(reference(), x, weights, bias, options);
    const Guarded image(x, random), output(DataType::float32, expected.shape(), random);
    auto conv = prepare_conv2d(device, x.shape(), weights, bias, options);
    conv.run_into(output.view(), image.view());
    algorithms += conv.algorithm();
    CAPTURE(x.shape(), weights.shape(), conv.algorithm());
    CHECK(relative_error(output.view(), expected) < (contains(conv.algorithm(), "Winograd") ? bf16_tolerance : 1e-5));
    CHECK(output.gaps_are_untouched());
    CHECK(same_bits(conv2d(threaded, x, weights, bias, options), conv2d(device, x, weights, bias, options)));
  }
  for (const char* name : {"bf16 1x1 GEMM", "bf16 indirect GEMM", "bf16 Winograd F(4,3)"})
    CHECK(contains(algorithms, name));
}

TEST_CASE("bf16 products have float's range, and keep a NaN to its row", "[narrow]") {
  if (!has_bf16()) return;
  Tensor<float> a({3, 4000}), b({4000, 8});
  a.fill(0x1p80F);
  b.fill(3);
  a(1, 3999) = std::numeric_limits<float>::quiet_NaN();
  auto product = prepare_matmul(Context(in_precision(Precision::bf16)), a.shape(), b);
  CHECK(contains(product.algorithm(), "bf16"));
  const Tensor<float> c = product.run(a);
  CHECK(c(0, 7) == 12000 * 0x1p80F);
  CHECK(std::isnan(c(1, 0)));
  CHECK(c(2, 0) == 12000 * 0x1p80F);
}

TEST_CASE("a bf16 network keeps its inner tensors narrow, and says what it is", "[narrow]") {
  if (!has_bf16()) return;
  Random random(83);
  Model model;
  const auto weights = [&](const Shape& shape) { return random.tensor(shape, -0.2, 0.2); };
  const auto stem = model.conv2d(model.input("x", {1, 3, 15, 13}), weights({20, 3, 3, 3}), weights({20}), {1, 1});
  const auto first = model.conv2d(stem, weights({36, 20, 1, 1}), weights({36}));
  const auto wide = model.conv2d(first, weights({200, 36, 1, 1}), {}, {1, 0, 1, 1, Activation::hard_swish()});
  const auto sum = model.add(model.conv2d(wide, weights({36, 200, 1, 1}), weights({36})), first);
  model.output("y", model.conv2d(sum, weights({17, 36, 3, 3}), weights({17}), {2, 1}));

  const Network network(Context(in_precision(Precision::bf16)), model);
  const auto x = random.tensor({1, 3, 15, 13});
  const double error = relative_error(network.run(x), Network(reference(), model).run(x));
  CHECK(error < 1e-2);
  CHECK(error > 1e-5);
  CHECK(same_bits(Network(Context(in_precision(Precision::bf16, 3)), model).run(x), network.run(x)));
  CHECK(contains(network.plan().precision, "in bf16"));
  CHECK(network.plan().arena_bytes < Network(Context("cpu", 1), model).plan().arena_bytes * 3 / 4);
}

}  // namespace
}  // namespace test

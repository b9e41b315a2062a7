// What only a GPU has kernels for in this form: integers in words, gathers that report, and products of halves.
#include <sstream>

#include "conv_cases.hpp"
#include "gpu_support.hpp"

namespace test {
namespace {

constexpr DataType integer_types[] = {DataType::int8,   DataType::uint8, DataType::int16,
                                      DataType::uint16, DataType::int32, DataType::int64};

/// Small numbers, the ends of each width, and any bits.
AnyTensor awkward_integers(Random& random, DataType type, const Shape& shape) {
  Tensor<Index> values(shape);
  for (Index& value : values) {
    const auto bits = static_cast<std::uint64_t>(random.between(0, UINT32_MAX)) << 32 |
                      static_cast<std::uint64_t>(random.between(0, UINT32_MAX));
    const std::uint64_t end =
        (std::uint64_t{1} << random.among({7, 8, 15, 16, 24, 31, 32, 63})) - (random.one_in(2) ? 1 : 0);
    value = random.among({random.between(-5, 5), static_cast<Index>(end), static_cast<Index>(0 - end),
                          static_cast<Index>(bits) >> random.between(0, 60)});
  }
  AnyTensor result(type, shape);
  copy_into(reference(), result, values);
  return result;
}

/// Doubles would not show the last bits of an int64.
template <class Describe, class... Inputs>
void check_bits(Random& random, const Describe& describe, const Inputs&... inputs) {
  const detail::Result result =
      describe(detail::PerInput<detail::TensorDesc>{detail::raw_of(AnyView(inputs)).desc...}).result;
  AnyTensor expected(result.type, result.shape);
  detail::compute_into(reference(), expected, describe, AnyView(inputs)...);
  const Guarded actual(result.type, result.shape, random);
  detail::compute_into(gpu(), actual.view(), describe, Guarded(inputs, random).view()...);
  CHECK(same_bits(actual.view(), expected));
}

TEST_CASE("arithmetic on integers of each width gives the reference's bits", "[.gpu]") {
  Random random(120);
  for (const DataType type : integer_types) {
    const AnyTensor a = awkward_integers(random, type, {7, 33}), b = awkward_integers(random, type, {33});
    for (int kind = 1; kind <= static_cast<int>(detail::Binary::not_equal); ++kind) {
      CAPTURE(type, kind);
      check_bits(random, binary_of(static_cast<detail::Binary>(kind)), a, b);
    }
    for (const detail::UnaryFunction& function :
         {detail::UnaryFunction{detail::Unary::abs}, {detail::Unary::negate}, {detail::Unary::clamp, -3, 1e10}})
      check_bits(random, unary_of(function), a);
    const AnyTensor long_rows = awkward_integers(random, type, {2, 9001});
    for (int kind = 0; kind <= static_cast<int>(detail::Reduction::last_argmax); ++kind) {
      CAPTURE(type, kind);
      for (const AnyTensor* x : {&a, &long_rows})
        check_bits(random, detail::reduction_of(static_cast<detail::Reduction>(kind), 1, false), *x);
    }
  }
  const Tensor<int> whole({2, 2});
  CHECK_ERROR(matmul(gpu(), whole, whole), "no matrix product of int32");
  CHECK_ERROR(sqrt(gpu(), whole), "no exact sqrt of int32");
}

TEST_CASE("conversions from and to integers give the reference's bits", "[.gpu]") {
  Random random(121);
  Floats reals{0, -0.9F, 0.5F, 1.5F, 127.9F, -128.9F, 255.5F, NAN, INFINITY, -INFINITY};
  for (int power = 0; power < 70; ++power)
    for (const float factor : {1.0F, -1.0F, 0.99999994F, -0.99999994F, 1.3F})
      reals.push_back(std::ldexp(factor, power));
  for (const DataType type : integer_types) {
    CAPTURE(type);
    check_bits(random, cast_to(type), Tensor<float>({reals.size()}, reals));
    for (const DataType to : {DataType::float32, DataType::float16, DataType::int8, DataType::uint16, DataType::int32,
                              DataType::int64, type})
      for (const Shape& shape : {Shape{9, 31}, Shape{4, 32}})
        check_bits(random, cast_to(to), awkward_integers(random, type, shape));
  }
}

TEST_CASE("8-bit images are pooled and resized on a GPU", "[.gpu]") {
  const auto image = Random(122).tensor<std::uint8_t>({1, 3, 9, 10}, 0, 256);
  CHECK(max_pool(gpu(), image) == max_pool(reference(), image));
  CHECK(resize(gpu(), image, {18, 20}) == resize(reference(), image, {18, 20}));
}

TEST_CASE("quantising takes the reference's side of every boundary", "[.gpu]") {
  for (const float scale : {0.1F, 1 / 255.0F, 3.0F, 7e-5F}) {
    Floats reals{NAN, INFINITY, -INFINITY, 0};
    for (int step = -140; step < 140; ++step) {
      float value = (static_cast<float>(step) + 0.5F) * scale;
      for (int i = 0; i < 2; ++i) value = std::nextafter(value, -INFINITY);
      for (int i = 0; i < 5; ++i, value = std::nextafter(value, INFINITY)) reals.push_back(value);
    }
    const Tensor<float> x({reals.size()}, reals);
    CHECK(quantize<std::int8_t>(gpu(), x, {scale, 3}) == quantize<std::int8_t>(reference(), x, {scale, 3}));
    CHECK(quantize<std::uint8_t>(gpu(), x, {scale, 128}) == quantize<std::uint8_t>(reference(), x, {scale, 128}));
  }
}

TEST_CASE("a gather takes new indices in each run, and a bad one is an error", "[.gpu]") {
  using namespace onnx;  // NOLINT(google-build-using-namespace)
  const Model model = load(file(input("x", {5, 6, 4}) + input("i", {3}, int64) + input("j", {2, 2}, int64) +
                                node("Gather", {"x", "i"}, "a", attribute("axis", {1})) +
                                node("GatherND", {"x", "j"}, "b") + output("a") + output("b")));
  const Network network(gpu(), model);
  const auto x = Random(123).tensor({5, 6, 4});
  const Tensor<Index> pairs({2, 2}, {4, -1, -5, 2});
  for (const Tensor<Index>& i : {integers({5, -6, 2}), integers({0, 0, -1})}) {
    const Index recordings = gpu().gpu_activity().recordings;
    const Outputs actual = network.run({x, i, pairs}), expected = Network(model).run({x, i, pairs});
    for (const int port : {0, 1}) CHECK(same_bits(actual[port], expected[port]));
    if (i[0] == 0) CHECK(gpu().gpu_activity().recordings == recordings);
  }
  CHECK_ERROR(network.run({x, integers({0, 6, 1}), pairs}),
              "layer 'a' (Gather): index 6 is outside axis 1 of [5, 6, 4]");
  CHECK_ERROR(network.run({x, integers({0, 1, Index{1} << 32}), pairs}), "index 4294967296 is outside");
  CHECK_ERROR(network.run({x.to(gpu()), integers({0, 1, 2}).to(gpu()), Tensor<Index>({2, 2}, {0, 0, 1, -7}).to(gpu())}),
              "layer 'b' (GatherND): index -7 is outside axis 1");
  CHECK(network.run({x, integers({1, 1, 1}), pairs})[0].shape() == Shape{5, 3, 4});
}

Context gpu_in_halves() {
  ContextOptions options = options_with_cache("");
  options.precision = Precision::fp16;
  return Context(options);
}

/// Those that need halves on both sides. TENON_TEST_EXTRAS has the words that must be among them.
std::vector<std::string> half_variants(const Context& context) {
  std::vector<std::string> names;
  for (const std::string& name : context.gpu_variants())
    if (contains(name, "matrices") || contains(name, "in halves")) names.push_back(name);
  std::istringstream words(variable("TENON_TEST_EXTRAS"));
  for (std::string word; words >> word;) REQUIRE(contains(detail::comma_separated(names), word));
  if (names.empty()) WARN("skipped: this GPU has neither fp16 arithmetic nor cooperative matrices");
  return names;
}

TEST_CASE("each variant for halves agrees with the reference", "[.gpu][halves]") {
  Random random(124);
  const Context context = gpu_in_halves();
  for (const std::string& variant : half_variants(context)) {
    ConvCase layer = any_window(random, {1, 2, 3});
    layer.size.width += 20;
    layer.options.groups = random.among<Index>({1, 1, 2});
    layer.options.activation = Activation::relu();
    const Index inputs = 4 * random.between(8, 24), outputs = layer.options.groups * random.near_tile_edge(140);
    const auto x = random.tensor({layer.batch, 4, layer.size.height, layer.size.width});
    Model model;
    const auto first =
        model.conv2d(model.input("x", x.shape()), random.tensor({inputs * layer.options.groups, 4, 1, 1}));
    const auto weights = random.tensor({outputs, inputs, layer.kernel.height, layer.kernel.width});
    model.output("y", model.max_pool(model.conv2d(first, weights, random.tensor({outputs}), layer.options),
                                     {{1, 2}, 1, {0, 0, 0, 1}}));
    const Network network(context.with_gpu_variant(variant), model);
    CAPTURE(variant, x.shape(), weights.shape());
    CHECK(contains(network.plan().steps.at(1).algorithm, variant));
    CHECK(relative_error(network.run(x), Network(reference(), model).run(x)) < 4e-3);
  }
}

TEST_CASE("sums of halves do not overflow, and small columns keep their digits", "[.gpu][halves]") {
  const Context context = gpu_in_halves();
  Tensor<float> x({8, 64}), weights({64, 4});
  x.fill(60000);
  for (Index k = 0; k < 64; ++k)
    std::copy_n(Floats{k < 32 ? 900.0F : -900.0F, 0.01F, 1e-4F, -1e-4F}.begin(), 4, &weights(k, 0));
  Model model;
  model.output("y", model.dense(model.dense(model.input("x", x.shape()), Matrix<float>::identity(64)), weights));
  for (const std::string& variant : half_variants(context)) {
    if (contains(variant, "split") || contains(variant, "images") ||
        !(contains(variant, "4x8") || contains(variant, "32x32")))
      continue;
    const Network network(context.with_gpu_variant(variant), model);
    CAPTURE(variant);
    CHECK(contains(network.plan().steps.at(1).algorithm, variant));
    const Tensor<float> y = network.run(x);
    CHECK(y(7, 0) == 0);
    for (const Index column : {1, 2, 3}) CHECK(std::abs(y(7, column) / (64 * 60000 * weights(0, column)) - 1) < 4e-3);
  }
}

}  // namespace
}  // namespace test

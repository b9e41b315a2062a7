// Every instruction set must give the reference's very bits, and the reference must be within a step of real
// arithmetic.
#include <tenon/cpu/platform/extensions.hpp>
#include <tenon/cpu/platform/topology.hpp>

#include "conv_cases.hpp"

namespace test {
namespace {

DataType any_code_type(Random& random) { return random.one_in(2) ? DataType::int8 : DataType::uint8; }

/// A third of the time only the two ends, which is where sums overflow.
AnyTensor random_codes(Random& random, DataType type, const Shape& shape, float lowest = 0) {
  Tensor<float> values = random.tensor(shape, lowest, 255.99);
  const bool extreme = random.one_in(3);
  for (float& value : values)
    value =
        (extreme ? (value < 128 ? lowest : 255) : std::floor(value)) + static_cast<float>(detail::quantized_min(type));
  AnyTensor codes(type, shape);
  copy_into(reference(), codes, values);
  return codes;
}

Quantization any_quantization(Random& random, DataType type, double scale) {
  const Index zero = random.among<Index>({0, 128, 255, random.between(0, 255), random.between(0, 255)});
  return {static_cast<float>(scale * static_cast<double>(random.between(50, 150)) / 100),
          static_cast<int>(zero) + detail::quantized_min(type)};
}

/// Symmetric by channel as converters make them now, with one zero point as they once did, or with anything.
std::vector<Quantization> weight_quantizations(Random& random, DataType type, Index channels) {
  const Index kind = random.between(0, 3);
  std::vector<Quantization> all;
  for (Index i = 0; i < (kind == 2 ? 1 : channels); ++i) {
    all.push_back(any_quantization(random, type, 0.01));
    if (kind < 2) all.back().zero_point = detail::quantized_min(type) + 128;
  }
  return all;
}

/// In steps of the output.
double distance_from_reals(const AnyView& codes, const Quantization& quantization, const Tensor<float>& reals) {
  const auto low = static_cast<float>(detail::quantized_min(codes.type()));
  const Tensor<float> got = cast<float>(reference(), codes);
  double worst = 0;
  for (std::size_t i = 0; i < got.size(); ++i)
    worst = std::max<double>(
        worst, std::abs(got[i] - std::clamp(reals[i] / quantization.scale + static_cast<float>(quantization.zero_point),
                                            low, low + 255)));
  return worst;
}

std::string check_quantized_conv(Random& random, ConvCase layer) {
  ConvOptions& options = layer.options;
  options.layout = random.one_in(4) ? Layout::nchw : Layout::nhwc;
  const Index channels = layer.outputs * options.groups,
              depth = layer.inputs * layer.kernel.height * layer.kernel.width;
  const AnyTensor x = random_codes(random, any_code_type(random),
                                   image_shape(options.layout, layer.batch, layer.inputs * options.groups, layer.size));
  const AnyTensor weights =
      random_codes(random, any_code_type(random), {channels, layer.inputs, layer.kernel.height, layer.kernel.width},
                   random.among({0.0F, 1.0F}));
  const auto bias = random.tensor<std::int32_t>({random.one_in(4) ? 0 : channels}, -20000, 20000);
  const DataType result = random.one_in(5) ? random.among({DataType::int32, DataType::float32}) : any_code_type(random);
  const ProductQuantization quantization{
      any_quantization(random, x.type(), 0.02), weight_quantizations(random, weights.type(), channels),
      any_quantization(random, result, random.one_in(10) ? 1e-9 : 0.03 * std::sqrt(depth))};
  if (detail::is_quantized_type(result))
    options.activation = random.among<Activation>({{}, Activation::relu(), Activation::relu6()});
  CAPTURE(options.groups, options.stride.height, options.stride.width, options.dilation.width, x.type(), weights.type(),
          result);

  const Shape shape = quantized_conv2d<std::int32_t>(
                          reference(), x, weights, bias, quantization,
                          {options.stride, options.padding, options.dilation, options.groups, {}, options.layout})
                          .shape();
  const bool prepared = x.type() == DataType::int8 && detail::is_quantized_type(result);
  std::string algorithms;
  check_against_reference(
      random, {x, weights, bias}, result, shape, 0,
      [&](const Context& context, const AnyMutableView& out, const auto& in) {
        if (!prepared) return quantized_conv2d_into(context, out, in[0], in[1], in[2], quantization, options);
        const auto run = [&](auto conv) {
          conv.run_into(out, in[0]);
          algorithms += conv.algorithm() + ';';
        };
        if (result == DataType::int8)
          return run(prepare_quantized_conv2d<std::int8_t>(context, x.shape(), weights, bias, quantization, options));
        run(prepare_quantized_conv2d<std::uint8_t, std::int8_t>(context, x.shape(), weights, bias, quantization,
                                                                options));
      });
  return algorithms;
}

#ifdef TENON_TEST_VNNI_STAND_IN
bool has_byte_dots() { return true; }
#else
bool has_byte_dots() { return integer_contexts().size() > cpu_contexts().size(); }
#endif

TEST_CASE("quantised convolutions give the reference's bits", "[narrow][kernels]") {
  Random random(70);
  std::string algorithms;
  // PoCL takes seconds to compile each variant.
  const bool is_brief = gpu_under_test() && variable("TENON_TEST_EVERY_VARIANT").empty();
  const auto has_met_every_gpu_form = [&] {
    const auto forms = {"int8 implicit GEMM", "int8 GEMM", "local", "register", "int8 direct"};
    return std::all_of(forms.begin(), forms.end(), [&](const char* form) { return contains(algorithms, form); });
  };
  for (int round = 0; round < 80; ++round) {
    if (is_brief && round >= 20 && has_met_every_gpu_form()) break;
    ConvCase layer = any_window(random, {1, 1, 2, 3, 3});
    if (round % 4 == 0) layer = {1, 1, 1, {random.between(1, 9), random.between(1, 9)}};
    layer.options.groups = random.among<Index>({1, 1, 1, 2, 3});
    layer.inputs = random.one_in(3) ? random.between(1, 4) : random.near_tile_edge(layer.kernel.width == 1 ? 70 : 18);
    layer.outputs = random.near_tile_edge(layer.options.groups == 1 ? 70 : 18);
    algorithms += check_quantized_conv(random, layer);
  }
  if (gpu_under_test()) {
    CHECK(has_met_every_gpu_form());
    return;
  }
  CHECK(contains(algorithms, "int8 indirect GEMM"));
  if (cpu_contexts().back().first.isa() == "neon" && sizeof(void*) == 8) CHECK(contains(algorithms, "by bytes"));
  CHECK(contains(algorithms, "GEMM, by dot products") == has_byte_dots());
}

TEST_CASE("quantised layers of whole words and panels give the reference's bits", "[narrow]") {
  Random random(79);
  std::string algorithms;
  for (int round = 0; round < 40; ++round) {
    ConvCase layer = any_window(random, {1, 1, 2, 3});
    layer.inputs = 8 * random.between(1, 7);
    layer.outputs = 4 * random.between(1, 11);
    algorithms += check_quantized_conv(random, layer);
  }
  CHECK(contains(algorithms, "by matrices") == detail::best_extensions().byte_matrices);
}

TEST_CASE("square quantised depthwise windows give the reference's bits", "[narrow][kernels]") {
  Random random(77);
  for (int round = 0; round < 48; ++round) {
    const Index kernel = random.among<Index>({3, 5}), stride = random.between(1, 2);
    const Index dilation = stride == 1 ? random.between(1, 3) : 1, span = (kernel - 1) * dilation + 1;
    const ConvOptions options{stride, random_padding(random, kernel), dilation, random.among<Index>({8, 16, 19})};
    check_quantized_conv(random,
                         {1, 1, 1, {span + random.between(0, 2), span + random.between(0, 40)}, kernel, options});
  }
}

TEST_CASE("quantised depthwise convolutions give the reference's bits", "[narrow][kernels]") {
  Random random(71);
  std::string algorithms;
  for (int round = 0; round < 80; ++round) {
    ConvCase layer = any_window(random, {1, 2, 3, 3, 3, 5, 7});
    layer.options.groups = random.near_tile_edge(40) + 1;
    layer.outputs = random.among<Index>({1, 1, 1, 2});
    algorithms += check_quantized_conv(random, layer);
  }
  CHECK(contains(algorithms, "int8 depthwise"));
  if (!gpu_under_test()) CHECK(contains(algorithms, "depthwise, by dot products") == has_byte_dots());
}

TEST_CASE("large quantised layers cross the edges of blocks, slabs and threads", "[narrow]") {
  Random random(72);
  for (int round = 0; round < 2; ++round) {
    check_quantized_conv(random, {1, 250, 70, {4, 5}, 3, {1, 1}});
    check_quantized_conv(random, {1, 2104, 16, {3, 3}, 1});
    check_quantized_conv(random, {1, 8, 20, {33, 31}, 1});
    check_quantized_conv(random, {1, 3, 8, {40, 41}, 3, {2, Padding::same()}});
    check_quantized_conv(random, {1, 1, 1, {18, 9}, 3, {1, 1, 1, 350}});
  }
}

TEST_CASE("quantised first layers and Winograd tiles give the reference's bits", "[narrow]") {
  Random random(78);
  std::string algorithms;
  for (int round = 0; round < 24; ++round) {
    const Index kernel = random.among<Index>({2, 3, 7});
    const ConvOptions options{random.between(1, 2), random_padding(random, kernel)};
    algorithms += check_quantized_conv(random, {random.between(1, 2),
                                                random.between(1, 5),
                                                random.near_tile_edge(20),
                                                {random.between(7, 20), random.between(30, 60)},
                                                kernel,
                                                options});
    if (round % 2 == 0)
      algorithms += check_quantized_conv(random, {1,
                                                  32 + 2 * random.between(0, 4),
                                                  random.between(17, 33),
                                                  {random.between(7, 8), random.between(14, 20)},
                                                  3,
                                                  {1, 1}});
  }
  CHECK(contains(algorithms, "int8 direct"));
  CHECK(contains(algorithms, "int8 Winograd"));
}

TEST_CASE("sums on either side of the bounds for short cuts give the reference's bits", "[narrow]") {
  // One weight of 1 adds each quantised value to the bias. 2^22 bounds the sums, and 2^15 their steps.
  Tensor<std::int8_t> x({256, 8}), weights({8, 8});
  for (Index i = 0; i < 256; ++i) x(i, 0) = static_cast<std::int8_t>(i - 128);
  for (Index c = 0; c < 8; ++c) weights(0, c) = 1;
  for (const std::int32_t center : {0, 31000, 32700, 65500, (1 << 22) - 200, 1 << 22, 1 << 23, 1 << 30}) {
    const Tensor<std::int32_t> bias({8}, {center, -center, center / 2, -center / 2, center / 3, 1, -1, 0});
    for (const float scale : {1.0F, 2.0F, 6.0F, 0x1p16F, 0x1.8p17F}) {
      const auto run = [&](const Context& context) {
        return prepare_quantized_matmul<std::int8_t, std::int8_t>(context, x.shape(), weights, bias,
                                                                  {{}, {{}}, {scale, 7}})
            .run(x);
      };
      CAPTURE(center, scale);
      for (const auto& [context, threaded] : integer_contexts()) CHECK(same_bits(run(context), run(reference())));
    }
  }
}

TEST_CASE("no pair of products saturates", "[narrow]") {
  const Tensor<std::uint8_t> a({1, 2}, {255, 255});
  for (const auto& [context, threaded] : integer_contexts()) {
    CHECK(quantized_matmul<std::int32_t>(context, a, Tensor<std::int8_t>({2, 1}, {127, 127})).item() == 64770);
    CHECK(quantized_matmul<std::int32_t>(context, a, Tensor<std::int8_t>({2, 1}, {-128, -128})).item() == -65280);
    const Tensor<std::int8_t> lowest({1, 4}, {-128, -128, -128, -128});
    CHECK(prepare_quantized_matmul<std::int32_t, std::int8_t>(context, {1, 4}, lowest.reshape({4, 1}))
              .run(lowest)
              .item() == 65536);
    Tensor<std::uint8_t> row({1, 33025}), column({33025, 1});
    row.fill(255);
    column.fill(255);
    CHECK(quantized_matmul<std::int32_t>(context, row, column).item() == 33025 * 255 * 255);
  }
}

TEST_CASE("ties round to an even number of steps", "[narrow]") {
  const Tensor<std::int8_t> sums({8, 1}, {1, 3, 5, -1, -3, -5, 127, -128}), one({1, 1}, {1});
  const Tensor<float> reals({8}, {0.5F, 1.5F, 2.5F, -0.5F, -1.5F, NAN, INFINITY, -1e30F});
  for (const auto& [context, threaded] : integer_contexts()) {
    CHECK(values_of(quantized_matmul<std::uint8_t>(context, sums, one, {}, {{}, {{}}, {2, 7}})) ==
          std::vector<std::uint8_t>{7, 9, 9, 7, 5, 5, 71, 0});
    CHECK(values_of(quantize<std::int8_t>(context, reals, {1, 7})) ==
          std::vector<std::int8_t>{7, 9, 9, 7, 5, -128, 127, -128});
  }
}

TEST_CASE("a quantised product is the float one, rounded") {
  Random random(73);
  const Tensor<float> a = random.tensor({9, 40}), b = random.tensor({40, 5});
  const ProductQuantization quantization{{1 / 100.0F, 120}, {{1 / 127.0F, 0}}, {0.05F, -3}};
  const auto a_codes = quantize<std::uint8_t>({}, a, quantization.input);
  const auto b_codes = quantize<std::int8_t>({}, b, quantization.weights[0]);
  const Tensor<float> exact =
      matmul(dequantize({}, a_codes, quantization.input), dequantize({}, b_codes, quantization.weights[0]));
  CHECK(relative_error(exact, matmul(a, b)) < 0.02);
  CHECK(relative_error(quantized_matmul<float>({}, a_codes, b_codes, {}, quantization), exact) < 1e-6);
  CHECK(distance_from_reals(quantized_matmul<std::int8_t>({}, a_codes, b_codes, {}, quantization), quantization.output,
                            exact) < 0.501);

  Tensor<float> into(exact.shape());
  quantized_matmul_into({}, into, a_codes, b_codes, {}, quantization);
  CHECK(relative_error(into, exact) < 1e-6);
  auto product = prepare_quantized_matmul<float, std::uint8_t>({}, a.shape(), b_codes, {}, quantization);
  Tensor<float> c({9, 5});
  CHECK(allocations_in([&] { product.run_into(c, a_codes); }) == 0);
  CHECK(relative_error(c, exact) < 1e-6);
  CHECK(quantized_matmul<float>({}, Tensor<std::int8_t>({0, 40}), b_codes).shape() == Shape{0, 5});
}

TEST_CASE("quantised operations say what is wrong with their arguments") {
  const Tensor<std::int8_t> a({2, 3}), b({3, 4});
  const auto with = [&](const ProductQuantization& quantization) {
    return quantized_matmul<std::int8_t>({}, a, b, {}, quantization);
  };
  CHECK_ERROR(quantized_matmul<float>({}, Tensor<float>({2, 3}), b), "convert it with tenon::quantize");
  CHECK_ERROR(quantized_matmul<float>({}, a, a), "cannot multiply [2, 3] by [2, 3]");
  CHECK_ERROR(quantized_matmul<float>({}, a, b, Tensor<float>({4})), "the bias must be int32");
  CHECK_ERROR(with({{0, 0}}), "the scale of the input");
  CHECK_ERROR(with({{}, {{}}, {1, 128}}), "the zero point of the result must fit int8");
  CHECK_ERROR(with({{}, {{}, {}}}), "one for each of their 4 outputs");
  CHECK_ERROR(with({{}, {}}), "one for each of their 4 outputs");
  CHECK_ERROR(quantized_matmul<float>({}, Tensor<std::int8_t>({1, 70000}), Tensor<std::int8_t>({70000, 1})),
              "could overflow");
  CHECK_ERROR(quantized_conv2d<std::int8_t>({}, a.reshape({1, 1, 2, 3}), b.reshape({12, 1, 1, 1}), {}, {},
                                            {1, 0, 1, 1, Activation::swish()}),
              "apply it afterwards");
}

/// For the layers that only a network reaches. `call` is that of the float form, which gives `reals`.
template <class FloatOp, class Op>
void check_layer(Random& random, const detail::Call<FloatOp>& call, const Op& op, const std::vector<AnyView>& inputs,
                 DataType type, const Quantization& quantization, const Tensor<float>& reals, double max_steps) {
  const auto run = [&](const Context& context, const AnyMutableView& out, const std::vector<AnyView>& in) {
    const auto describe = [&](const auto& given) {
      const auto arranged = [&](std::size_t i) {
        return i < in.size() ? detail::broadcast_to(given[i], call.inputs[i].shape) : detail::TensorDesc();
      };
      return detail::Call<Op>{op, {arranged(0), arranged(1)}, {type, call.result.shape}};
    };
    detail::compute_into(context, out, describe, in.front(), in.size() > 1 ? in.back() : AnyView());
  };
  check_against_reference(random, inputs, type, reals.shape(), 0, run);
  AnyTensor codes(type, reals.shape());
  run(reference(), codes, inputs);
  CHECK(distance_from_reals(codes, quantization, reals) <= max_steps);
}

TEST_CASE("quantised pooling, resizing and element-wise layers give the reference's bits", "[narrow][kernels]") {
  using namespace detail;  // NOLINT(google-build-using-namespace)
  Random random(74);
  for (int round = 0; round < 40; ++round) {
    const Shape shape{random.between(1, 2), random.near_tile_edge(70), random.between(3, 7), random.between(3, 9)};
    const DataType type = any_code_type(random);
    const AnyTensor x = random_codes(random, any_code_type(random), shape);
    const Quantization from = any_quantization(random, x.type(), 0.02), to = any_quantization(random, type, 0.02);
    const Tensor<float> reals = dequantize(reference(), x, from);
    const TensorDesc desc = detail::raw_of(AnyView(reals)).desc;
    const Rescaling rescaling{from.zero_point, ratio_of(from.scale, to.scale), {type, to.zero_point}};

    const PoolOptions window{random_pair(random, {2, 3}),
                             random_pair(random, {1, 2}),
                             random.between(0, 1),
                             1,
                             random.one_in(2),
                             random.one_in(2)};
    const auto pool = describe_pool(round % 2 == 0 ? Pooling::max : Pooling::average, window, desc);
    check_layer(random, pool, QuantizedPoolOp{pool.op, rescaling}, {x}, type, to,
                round % 2 == 0 ? max_pool(reference(), reals, window) : average_pool(reference(), reals, window),
                0.501);

    const ResizeTarget size{random.between(1, 12), random.between(1, 20)};
    const ResizeOptions how{round % 3 == 0 ? Interpolation::nearest : Interpolation::bilinear};
    const auto resizing = describe_resize(how, desc, size);
    REQUIRE(QuantizedResizeOp::suits(resizing.op));
    // Each axis's weights are off by at most 1/4096, of 255 input steps, which are up to 3 output steps each.
    check_layer(random, resizing, QuantizedResizeOp{resizing.op, rescaling}, {x}, type, to,
                resize(reference(), reals, size, how), 0.88);

    const AnyTensor y = random_codes(random, any_code_type(random), round % 2 == 0 ? shape : Shape{1, shape[1], 1, 1});
    const Quantization other = any_quantization(random, y.type(), 0.005);
    const Tensor<float> y_reals = dequantize(reference(), y, other);
    const Binary kind = random.among({Binary::add, Binary::subtract, Binary::multiply});
    check_layer(random, describe_binary(kind, desc, detail::raw_of(AnyView(y_reals)).desc),
                QuantizedBinaryOp(kind, from, other, to.scale, rescaling.range), {x, y}, type, to,
                kind == Binary::add        ? reals + y_reals
                : kind == Binary::subtract ? reals - y_reals
                                           : reals * y_reals,
                0.501);

    const Activation activation = random.activation();
    check_layer(random, describe_unary({}, desc), QuantizeOp{from, to, detail::function_of(activation), type}, {x},
                type, to, activate(reference(), reals, activation), 0.501);
    check_layer(random, describe_unary({}, desc), QuantizeOp{{}, to, {}, type}, {reals}, type, to, reals, 0.501);
    for (const Context& context : devices_under_test()) CHECK(same_bits(dequantize(context, x, from), reals));
  }
}

TEST_CASE("quantised layers on channels-last images give the reference's bits, by each rule for ties",
          "[narrow][kernels]") {
  using namespace detail;  // NOLINT(google-build-using-namespace)
  Random random(75);
  for (int round = 0; round < 40; ++round) {
    const Shape shape{1, random.between(4, 8), random.between(4, 9), random.among<Index>({3, 16, 17, 40, 64, 70})};
    const DataType type = any_code_type(random);
    const AnyTensor x = random_codes(random, type, shape);
    const Quantization scale = any_quantization(random, type, 0.02);
    const Ties ties = random.among({Ties::to_even, Ties::up, Ties::away_from_real_zero, Ties::away_from_integer_zero});
    const QuantizedRange range(type, scale, detail::function_of(random.among<Activation>({{}, Activation::relu()})),
                               ties);
    const auto check = [&](const std::vector<AnyView>& inputs, const Shape& output, const auto& describe) {
      check_against_reference(random, inputs, type, output, 0,
                              [&](const Context& context, const AnyMutableView& out, const std::vector<AnyView>& in) {
                                compute_into(context, out, describe, in.front(), in.size() > 1 ? in.back() : AnyView());
                              });
    };

    PoolOptions window{random_pair(random, {2, 3, 4}), random_pair(random, {1, 2}), random.between(0, 1)};
    window.layout = Layout::nhwc;
    const auto pool =
        describe_pool(round % 2 == 0 ? Pooling::max : Pooling::average, window, dense(DataType::float32, shape));
    check({x}, pool.result.shape, [&](const auto& given) {
      return Call<QuantizedPoolOp>{{pool.op, {scale.zero_point, 1, range}},
                                   {as_nchw("", given[0], Layout::nhwc)},
                                   {type, pool.result.shape, pool.result.axes}};
    });

    // Scales of a half and a whole make every other sum a tie.
    const AnyTensor row = random_codes(random, type, {shape[3]});
    const bool row_is_first = random.one_in(2);
    const Quantization halved{scale.scale / 2, scale.zero_point};
    const QuantizedBinaryOp binary(random.among({Binary::add, Binary::subtract, Binary::multiply}),
                                   round % 4 < 2 ? scale : halved, round % 4 < 2 ? halved : scale, scale.scale, range);
    check(row_is_first ? std::vector<AnyView>{row, x} : std::vector<AnyView>{x, row}, shape, [&](const auto& given) {
      return Call<QuantizedBinaryOp>{
          binary, {broadcast_to(given[0], shape), broadcast_to(given[1], shape)}, {type, shape}};
    });
  }
}

}  // namespace
}  // namespace test

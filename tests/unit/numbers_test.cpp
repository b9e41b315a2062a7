// NaNs, infinities, denormals and the caller's floating-point mode.
#include <cfenv>
#include <cmath>

#include "support.hpp"

namespace test {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

Tensor<float> with_holes(Random& random, const Shape& shape) {
  Tensor<float> x = random.tensor(shape);
  for (const float hole : {std::nanf(""), infinity, -infinity}) x[random.between(0, shape.elements() - 1)] = hole;
  return x;
}

TEST_CASE("a NaN or an infinity reaches only the outputs whose windows hold it", "[kernels]") {
  Random random(160);
  int winograd_rounds = 0;
  for (int round = 0; round < 36; ++round) {
    const Index groups = random.among({1, 1, 1, 8, 16, 32}), channels = groups == 1 && random.one_in(6) ? 3 : 32;
    const Size2 kernel = random.among<Size2>({3, 3, 3, 5, {1, 7}, {3, 1}, 1});
    const Tensor<float> x = with_holes(random, {1, channels, 14, 17});
    const Tensor<float> w = random.tensor({32, channels / groups, kernel.height, kernel.width}),
                        bias = random.tensor({32});
    const Activation activation = random.among({Activation(), Activation::relu6(), Activation::leaky_relu(0.1)});
    const ConvOptions options{random.among({1, 1, 1, 2}), Padding::same(), 1, groups, activation};
    CAPTURE(round, groups, channels, w.shape());
    const Context context = devices_under_test().back();
    winograd_rounds += contains(prepare_conv2d(context, x.shape(), w, bias, options).algorithm(), "Winograd") ? 1 : 0;
    check_against_reference(random, {x}, DataType::float32, conv2d(reference(), x, w, bias, options).shape(), 2e-5,
                            [&](const Context& device, const AnyMutableView& out, const std::vector<AnyView>& in) {
                              prepare_conv2d(device, x.shape(), w, bias, options).run_into(out, in[0]);
                            });
  }
  CHECK(winograd_rounds >= 3);
}

TEST_CASE("Winograd's error stays within the manual's bound", "[kernels]") {
  Random random(162);
  for (const Size2 kernel : {Size2(3), Size2(5), Size2(1, 7), Size2(5, 1)}) {
    // The worst case: one weight and a few pixels dwarf the rest, so that no error averages out.
    Tensor<float> x = random.tensor({1, 32, 28, 28}), w({32, 32, kernel.height, kernel.width});
    for (int spike = 0; spike < 400; ++spike) x[random.between(0, x.shape().elements() - 1)] = 1e4F;
    for (Index n = 0; n < 32; ++n) w(n, n, n % kernel.height, n / 5 % kernel.width) = 1;
    const ConvOptions options{1, Padding::same()};
    const Tensor<float> expected = conv2d(reference(), x, w, {}, options);
    for (const Context& context : devices_under_test()) {
      const Tensor<float> actual = prepare_conv2d(context, x.shape(), w, {}, options).run(x);
      CHECK(reduce_max(abs(actual - expected)).item() <= 1e-5F * 1e4F);
    }
  }
}

TEST_CASE("Winograd's repair keeps a residual that it writes over", "[kernels]") {
  Random random(161);
  Model model;
  const Model::Value x = model.input("x", {1, 32, 16, 16});
  const Model::Value residual = model.conv2d(x, random.tensor({32, 32, 1, 1}));
  model.output("y", model.relu(model.add(model.conv2d(x, random.tensor({32, 32, 3, 3}), {}, {1, 1}), residual)));
  const Tensor<float> image = with_holes(random, {1, 32, 16, 16}), expected = Network(reference(), model).run(image);
  for (const Context& context : devices_under_test())
    CHECK(relative_error(Network(context, model).run(image), expected) < 2e-5);
}

TEST_CASE("folding turns no finite or infinite result into NaN", "[kernels]") {
  const auto after_convolution = [](const Context& context, const Floats& input, const auto& layers) {
    Model model;
    const Model::Value y = model.conv2d(model.input("x", {1, 2, 1, 1}), Tensor<float>({1, 2, 1, 1}, {1e-10F, -1e-10F}));
    model.output("y", model.activate(layers(model, y), Activation::clamp(-6, 6)));
    return Network(context, model).run(Tensor<float>({1, 2, 1, 1}, input)).item();
  };
  const auto scalar = [](float value) { return Tensor<float>({1}, {value}); };
  for (const Context& context : devices_under_test()) {
    CHECK(after_convolution(context, {3, 1}, [&](Model& m, auto y) { return m.divide(y, scalar(0)); }) == 6);
    CHECK(after_convolution(context, {3, 1}, [&](Model& m, auto y) { return m.multiply(y, scalar(-infinity)); }) == -6);
    CHECK(after_convolution(context, {3e20F, 1e20F}, [&](Model& m, auto y) { return m.multiply(y, scalar(1e30F)); }) ==
          6);
    CHECK(after_convolution(context, {infinity, 1}, [&](Model& m, auto y) { return m.multiply(y, scalar(1e-37F)); }) ==
          6);
    CHECK(after_convolution(context, {3, 1}, [&](Model& m, auto y) {
            return m.batch_norm(y, scalar(1), scalar(0), scalar(1), /*variance=*/scalar(0), /*epsilon=*/0);
          }) == -6);
  }
}

TEST_CASE("denormals survive outside products and convolutions", "[kernels]") {
  const Tensor<float> zeros({1, 4, 64, 64}), tiny({1}, {1e-40F});
  for (const bool after_convolution : {false, true}) {
    Model model;
    Model::Value x = model.input("x", zeros.shape());
    if (after_convolution) x = model.conv2d(x, Tensor<float>({4, 4, 1, 1}));
    model.output("y", model.add(x, tiny));
    for (const Context& context : devices_under_test()) {
#if defined(__arm__)
      if (context.isa() == "neon") continue;  // ARMv7's vector unit always flushes
#endif
      CAPTURE(name_of(context), after_convolution);
      const Tensor<float> logarithms = log(context, maximum(context, Network(context, model).run(zeros), 0));
      CHECK(std::abs(reduce_min(logarithms).item() + 92.1034F) < 1e-3F);
    }
  }
}

TEST_CASE("sines are right far from zero", "[kernels]") {
  Random random(162);
  Tensor<float> x({1000});
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = std::ldexp(random.tensor({}).item(), static_cast<int>(i % 128));
  for (const detail::Unary kind : {detail::Unary::sin, detail::Unary::cos}) {
    const auto on = [&](const Context& context) {
      return detail::compute<Tensor<float>>(context, unary_of({kind}), AnyView(x));
    };
    for (const Context& context : devices_under_test()) CHECK(relative_error(on(context), on(reference())) < 1e-6);
  }
}

TEST_CASE("remainders are exact", "[kernels]") {
  Random random(163);
  Tensor<float> a({2000}), b({2000});
  for (Tensor<float>* side : {&a, &b})
    for (float& value : *side) value = std::ldexp(random.tensor({}).item(), static_cast<int>(random.between(-60, 100)));
  b[0] = infinity;
  Tensor<float> expected(a.shape());
  for (std::size_t i = 0; i < a.size(); ++i) expected[i] = std::fmod(a[i], b[i]);
  for (const Context& context : devices_under_test())
    CHECK(detail::compute<Tensor<float>>(context, binary_of(detail::Binary::fmod), AnyView(a), AnyView(b)) == expected);
}

/// Something of each kind that the library computes, on shapes that leave lanes unused.
std::vector<AnyTensor> results_of_everything(const Context& context, const Tensor<float>& x, const Tensor<float>& w) {
  Model model;
  model.output("y", model.softmax(model.divide(model.conv2d(model.input("x", x.shape()), w, {}, {1, 1}),
                                               Tensor<float>({1}, {3}))));
  const Tensor<std::int8_t> codes = quantize<std::int8_t>(context, x, {0.01F, 3});
  const std::uint8_t pixels[] = {1, 50, 99, 200, 7, 31};
  const MatrixView<const float> small(x.data(), 5, 7);
  const Box box = place_frame(7, 11).to_frame({1, 2, 3, 5});
  return {Network(context, model).run(x),
          prepare_conv2d(context, x.shape(), w).run(x),
          divide(context, x, x.slice(3, 0, 1)),
          multiply(context, x, 0.1),
          sqrt(context, x),
          exp(context, x),
          mean(context, x, 1),
          resize(context, x, Scale(0.7)),
          matmul(context, small, small.transpose()),
          codes,
          quantized_matmul<std::int8_t>(context, codes.reshape({-1, 9}), codes.reshape({9, -1}), {},
                                        {{0.01F}, {{0.03F}}, {0.7F}}),
          preprocess(context, {pixels, {1, 2}}, {3, 5}),
          Tensor<float>({2}, {box.x1, intersection_over_union(box, {0, 0, 3, 3})})};
}

TEST_CASE("the caller's rounding mode and traps change no result") {
  Random random(164);
  const Tensor<float> x = random.tensor({1, 9, 37, 41}), w = random.tensor({9, 9, 3, 3});
  const std::vector<AnyTensor> expected = results_of_everything(Context("cpu", 2), x, w);
  for (const int rounding : {FE_UPWARD, FE_TOWARDZERO, FE_TONEAREST}) {
    std::fenv_t usual;
    std::fegetenv(&usual);
    std::feclearexcept(FE_ALL_EXCEPT);
    std::fesetround(rounding);
#ifdef __GLIBC__
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW);
    const int traps = fegetexcept();
#endif
    const std::vector<AnyTensor> actual = results_of_everything(Context("cpu", 2), x, w);  // whose worker starts now
    bool is_restored = std::fegetround() == rounding;
#ifdef __GLIBC__
    is_restored = is_restored && fegetexcept() == traps;
#endif
    std::fesetenv(&usual);
    CHECK(is_restored);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      CAPTURE(rounding, i);
      CHECK(same_bits(actual[i], expected[i]));
    }
  }
}

}  // namespace
}  // namespace test

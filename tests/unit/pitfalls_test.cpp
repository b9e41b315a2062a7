// Cases that other libraries have got wrong, on each back end.
#include <numeric>

#include "support.hpp"

namespace test {
namespace {

Tensor<float> row_of(const Floats& values) { return {{1, 1, 1, values.size()}, values}; }

/// The expected values have four decimals.
void on_each_device(const Floats& expected, const std::function<Tensor<float>(const Context&)>& compute) {
  for (const Context& context : devices_under_test()) {
    const Tensor<float> actual = compute(context);
    CAPTURE(name_of(context), actual, expected);
    REQUIRE(actual.size() == expected.size());
    for (std::size_t i = 0; i < expected.size(); ++i) CHECK(std::abs(actual[i] - expected[i]) < 1e-4F);
  }
}

void check_resize(const Floats& input, const ResizeTarget& target, const ResizeOptions& options,
                  const Floats& expected) {
  on_each_device(expected, [&](const Context& context) { return resize(context, row_of(input), target, options); });
}

TEST_CASE("bilinear coordinate modes differ", "[kernels]") {
  const auto mode = [](Coordinates coordinates) { return ResizeOptions{Interpolation::bilinear, coordinates}; };
  check_resize({0, 12}, {1, 4}, mode(Coordinates::half_pixel), {0, 3, 9, 12});
  check_resize({0, 12}, {1, 4}, mode(Coordinates::align_corners), {0, 4, 8, 12});
  check_resize({0, 12}, {1, 4}, mode(Coordinates::asymmetric), {0, 6, 12, 12});
  check_resize({0, 12}, {1, 1}, mode(Coordinates::half_pixel), {6});
  check_resize({0, 12}, {1, 1}, mode(Coordinates::pytorch_half_pixel), {0});
  check_resize({0, 12}, {1, 1}, mode(Coordinates::align_corners), {0});
}

TEST_CASE("resizing by scale and by size differ, even for the same output shape", "[kernels]") {
  check_resize({0, 10, 20, 30, 40}, {1, 2}, {}, {7.5, 32.5});
  check_resize({0, 10, 20, 30, 40}, Scale(1, 0.5), {}, {5, 25});
}

TEST_CASE("nearest resizing neither drifts nor misplaces a tie", "[kernels]") {
  Floats positions(4998);
  std::iota(positions.begin(), positions.end(), 0.0F);
  for (const Index width : {714, 2499, 3570, 14994}) {
    Floats floors, ties_down;
    for (Index x = 0; x < width; ++x) {
      const Index floor = x * 4998 / width, tie_down = ((2 * x + 1) * 4998 - 1) / (2 * width);
      floors.push_back(static_cast<float>(floor));
      ties_down.push_back(static_cast<float>(tie_down));
    }
    const auto check = [&](const ResizeOptions& options, const Floats& expected) {
      for (const Context& context : devices_under_test())
        CHECK(same_bits(resize(context, row_of(positions), {1, width}, options), row_of(expected)));
    };
    check({Interpolation::nearest, Coordinates::asymmetric, Rounding::floor}, floors);
    check({Interpolation::nearest, Coordinates::half_pixel, Rounding::half_down}, ties_down);
  }
}

TEST_CASE("antialiasing keeps what plain shrinking loses", "[kernels]") {
  const Floats spike{0, 0, 0, 8, 0, 0, 0, 0};
  ResizeOptions options;
  check_resize(spike, {1, 2}, options, {0, 0});
  options.antialias = true;
  check_resize(spike, {1, 2}, options, {1.25, 0.75});
  options.exclude_outside = true;
  check_resize(spike, {1, 2}, options, {1.4286F, 0.8571F});
}

TEST_CASE("an average counts padding, but not the overhang of ceil mode", "[kernels]") {
  Tensor<float> image({1, 1, 4, 4});
  std::iota(image.begin(), image.end(), 1.0F);
  on_each_device({1.5556F, 3.3333F, 2, 6.3333F, 11, 6, 4.5, 7.5, 4}, [&](const Context& context) {
    return average_pool(context, image, {3, 2, 1, 1, true, true});
  });
}

TEST_CASE("no pooling window starts in the end padding", "[kernels]") {
  on_each_device({4}, [](const Context& context) {
    return max_pool(context, Tensor<float>({1, 1, 2, 2}, {1, 2, 3, 4}), {3, 3, 1, 1, true});
  });
}

TEST_CASE("padding never wins a maximum", "[kernels]") {
  on_each_device({-1, -1, -2}, [](const Context& context) {
    return max_pool(context, row_of({-3, -1, -2}), {2, 1, {0, 0, 1, 1}});
  });
}

TEST_CASE("SAME padding puts the odd pixel at the named end, and counts dilation", "[kernels]") {
  const auto check = [](const Floats& input, const ConvOptions& options, const Floats& expected) {
    on_each_device(expected, [&](const Context& context) {
      return conv2d(context, row_of(input), row_of({1, 1, 1}), {}, options);
    });
  };
  check({1, 2, 3, 4}, {2, Padding::same()}, {6, 7});
  check({1, 2, 3, 4}, {2, Padding::same_lower()}, {3, 9});
  check({1, 2, 3, 4, 5}, {1, Padding::same(), 2}, {4, 6, 9, 6, 8});
}

TEST_CASE("a depthwise multiplier keeps each channel's outputs together", "[kernels]") {
  on_each_device({1, 2, 30, 40}, [](const Context& context) {
    return conv2d(context, Tensor<float>({1, 2, 1, 1}, {1, 10}), Tensor<float>({4, 1, 1, 1}, {1, 2, 3, 4}), {},
                  {1, 0, 1, 2});
  });
}

TEST_CASE("the output padding of a transposed convolution is computed", "[kernels]") {
  on_each_device({10, 102, 20, 200}, [](const Context& context) {
    return conv_transpose2d(context, row_of({1, 2}), row_of({1, 10, 100}), {}, {{{1, 2}, {0, 1}}, {0, 1}});
  });
}

TEST_CASE("a NaN survives ReLU and every maximum, in each lane", "[kernels]") {
  for (const Context& context : devices_under_test()) {
    for (Index position = 0; position < 38; ++position) {
      CAPTURE(name_of(context), position);
      Tensor<float> x({1, 1, 2, 38});
      x(0, 0, position % 2, position) = NAN;
      const auto nans = [](const Tensor<float>& y) {
        return std::count_if(y.begin(), y.end(), [](float v) { return std::isnan(v); });
      };
      CHECK(nans(relu(context, x)) == 1);
      CHECK(nans(maximum(context, x, 1)) == 1);
      CHECK(nans(maximum(context, 1, x)) == 1);
      CHECK(nans(reduce_max(context, x)) == 1);
      CHECK(std::isnan(max_pool(context, x)[position / 2]));
      CHECK(nans(max_pool(context, Tensor<float>(x.permute({0, 3, 1, 2})).permute({0, 2, 3, 1}),
                          {{1, 2}, {}, 0, 1, false, false, Layout::nhwc})) == 1);
      CHECK(nans(conv2d(context, x, row_of({1}), {}, {1, 0, 1, 1, Activation::relu6()})) == 1);
    }
  }
}

TEST_CASE("a half average does not overflow on the way", "[kernels]") {
  Tensor<half> image({1, 1, 64, 64});
  image.fill(half(20));
  for (const Context& context : cpu_devices()) CHECK(float(global_average_pool(context, image).item()) == 20);
}

}  // namespace
}  // namespace test

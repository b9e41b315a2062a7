#include "support.hpp"

namespace test {
namespace {

using Views = std::vector<AnyView>;

template <class T = float>
Tensor<T> random_image(Random& random, Layout layout, Index min_side, double low = -2, double high = 1) {
  const Index n = random.between(1, 2), c = random.one_in(2) ? random.between(1, 4) : random.near_tile_edge(70);
  const Index h = min_side + random.between(0, 8), w = min_side + random.between(0, c > 8 ? 8 : 140);
  return random.tensor<T>(layout == Layout::nchw ? Shape{n, c, h, w} : Shape{n, h, w, c}, low, high);
}

Layout random_layout(Random& random) { return random.one_in(2) ? Layout::nchw : Layout::nhwc; }

TEST_CASE("pooling agrees with the reference", "[kernels]") {
  Random random(30);
  for (int round = 0; round < 160; ++round) {
    PoolOptions options;
    options.kernel = {random.between(1, 4), random.between(1, 5)};
    options.stride = Size2{random.between(1, 3), random.between(1, 4)};
    if (random.one_in(3)) options.stride.reset();
    options.dilation = random.among({1, 1, 1, 2});
    const Index rows = options.kernel.height / 2, columns = options.kernel.width / 2;
    options.padding = random.among<Padding>({0, Padding::same(), {rows, columns}, {0, columns, rows, 0}});
    options.ceil_mode = random.one_in(2);
    options.count_padding = random.one_in(2);
    options.layout = random_layout(random);
    const auto x = random_image(random, options.layout, 4 * options.dilation.height + 1);
    const bool takes_max = round % 2 == 0;
    CAPTURE(round);
    check_against_reference(
        random, {x}, DataType::float32, prepare_max_pool(reference(), x.shape(), options).output_shape(),
        takes_max ? 0 : 1e-6, [&](const Context& context, const AnyMutableView& out, const Views& in) {
          takes_max ? max_pool_into(context, out, in[0], options) : average_pool_into(context, out, in[0], options);
        });
  }
}

TEST_CASE("wide windows are pooled by doubling", "[kernels]") {
  Random random(35);
  for (int round = 0; round < 24; ++round) {
    PoolOptions options;
    const Index size = random.between(90, 140), other = random.between(1, 3), dilation = random.among({1, 1, 2});
    const bool is_tall = random.one_in(2);
    options.kernel = is_tall ? Size2(size, other) : Size2(other, size);
    options.stride = Size2{random.between(1, 2), random.between(1, 2)};
    options.dilation = is_tall ? Size2(dilation, 1) : Size2(1, dilation);
    options.padding = random.among<Padding>({0, Padding::same()});
    options.ceil_mode = random.one_in(2);
    options.count_padding = random.one_in(2);
    options.layout = random_layout(random);
    const Index length = random.between(1500, 2500), c = random.among({1, 2, 17});
    const Index h = is_tall ? length : 3, w = is_tall ? 3 : length;
    auto x = random.tensor(options.layout == Layout::nchw ? Shape{1, c, h, w} : Shape{1, h, w, c}, 0, 1);
    x[random.between(0, x.shape().elements() - 1)] = std::nanf("");
    const bool takes_max = round % 2 == 0;
    CAPTURE(round);
    const auto prepared = prepare_max_pool(devices_under_test().back(), x.shape(), options);
    if (options.stride->height * options.stride->width == 1) CHECK(contains(prepared.algorithm(), "doubling"));
    check_against_reference(random, {x}, DataType::float32, prepared.output_shape(), takes_max ? 0 : 1e-6,
                            [&](const Context& context, const AnyMutableView& out, const Views& in) {
                              takes_max ? max_pool_into(context, out, in[0], options)
                                        : average_pool_into(context, out, in[0], options);
                            });
  }
}

TEST_CASE("a window may be far taller than the image", "[kernels]") {
  Random random(37);
  for (int round = 0; round < 16; ++round) {
    PoolOptions options;
    options.kernel = Size2(random.between(100'000, 100'009), 120);
    options.stride = Size2(random.between(1, 2), 1);
    options.dilation = Size2(random.between(1, 3), 1);
    options.padding = Padding::same();
    options.count_padding = round % 4 == 1;
    const auto x = random.tensor({1, 1, random.between(1, 5), 1500}, 0, 1);
    const bool takes_max = round % 2 == 0;
    CAPTURE(round);
    const auto prepared = prepare_max_pool(devices_under_test().back(), x.shape(), options);
    CHECK(contains(prepared.algorithm(), "doubling"));
    check_against_reference(random, {x}, DataType::float32, prepared.output_shape(), takes_max ? 0 : 1e-6,
                            [&](const Context& context, const AnyMutableView& out, const Views& in) {
                              takes_max ? max_pool_into(context, out, in[0], options)
                                        : average_pool_into(context, out, in[0], options);
                            });
  }
}

TEST_CASE("long signals are pooled and resized without tables", "[kernels]") {
  Random random(36);
  for (int round = 0; round < 6; ++round) {
    const bool is_tall = round % 2 == 0;
    const auto x = random.tensor(is_tall ? Shape{1, 1, 50'000, 2} : Shape{1, 2, 1, 50'000});
    const ResizeOptions how{static_cast<Interpolation>(round / 2), Coordinates::align_corners, {}, /*antialias=*/true};
    const Size2 size = is_tall ? Size2(40'001, 1) : Size2(2, 70'001);
    CAPTURE(round);
    if (!gpu_under_test())
      CHECK(contains(prepare_resize(Context(), x.shape(), size, how).algorithm(), "without tables"));
    check_against_reference(random, {x}, DataType::float32,
                            prepare_resize(reference(), x.shape(), size, how).output_shape(), 1e-6,
                            [&](const Context& context, const AnyMutableView& out, const Views& in) {
                              resize_into(context, out, in[0], size, how);
                            });
    const PoolOptions window{3, Size2(1), 1};
    check_against_reference(random, {x}, DataType::float32, x.shape(), 1e-6,
                            [&](const Context& context, const AnyMutableView& out, const Views& in) {
                              average_pool_into(context, out, in[0], window);
                            });
  }
}

TEST_CASE("wide frames shrink in several stretches", "[kernels]") {
  Random random(34);
  for (const Index step : {1, 2, 3, 4}) {
    for (const Layout layout : {Layout::nchw, Layout::nhwc}) {
      const auto x = random.tensor(layout == Layout::nchw ? Shape{1, 2, 4, 3300} : Shape{1, 4, 600, 3 * step});
      const PoolOptions options{{2, step + 1}, Size2{2, step}, {0, 1}, 1, false, false, layout};
      check_against_reference(random, {x}, DataType::float32, max_pool(reference(), x, options).shape(), 1e-6,
                              [&](const Context& context, const AnyMutableView& out, const Views& in) {
                                step % 2 == 0 ? average_pool_into(context, out, in[0], options)
                                              : max_pool_into(context, out, in[0], options);
                              });
    }
  }
}

TEST_CASE("global pooling agrees with the reference", "[kernels]") {
  Random random(31);
  for (int round = 0; round < 40; ++round) {
    const Layout layout = random_layout(random);
    const auto x = random_image(random, layout, 1, 0, 1);
    check_against_reference(random, {x}, DataType::float32, global_max_pool(reference(), x, layout).shape(), 1e-6,
                            [&](const Context& context, const AnyMutableView& out, const Views& in) {
                              round % 2 ? global_max_pool_into(context, out, in[0], layout)
                                        : global_average_pool_into(context, out, in[0], layout);
                            });
  }
}

TEST_CASE("resizing agrees with the reference", "[kernels]") {
  Random random(32);
  for (int round = 0; round < 160; ++round) {
    ResizeOptions options;
    options.interpolation = static_cast<Interpolation>(random.between(0, 2));
    options.coordinates = static_cast<Coordinates>(random.between(0, 4));
    options.rounding = static_cast<Rounding>(random.between(0, 3));
    options.antialias = random.one_in(3);
    options.exclude_outside = random.one_in(3);
    options.layout = random_layout(random);
    const auto x = random_image(random, options.layout, 4);
    const ResizeTarget target = random.one_in(2)
                                    ? ResizeTarget{random.between(1, 12), random.near_tile_edge(40)}
                                    : Scale{random.among({0.25, 0.7, 2.0}), random.among({0.25, 0.5, 1.5, 2.0})};
    CAPTURE(round);
    const Shape result = prepare_resize(reference(), x.shape(), target, options).output_shape();
    check_against_reference(random, {x}, DataType::float32, result,
                            options.interpolation == Interpolation::nearest ? 0 : 2e-6,
                            [&](const Context& context, const AnyMutableView& out, const Views& in) {
                              resize_into(context, out, in[0], target, options);
                            });
  }
}

TEST_CASE("a large frame is shrunk on several threads", "[kernels]") {
  Random random(33);
  const auto frame = random.tensor({1, 3, 192, 260});
  const auto check = [&](const Operation& operation) {
    check_against_reference(random, {frame}, DataType::float32, {1, 3, 48, 65}, 1e-6, operation);
  };
  check([](const Context& context, const AnyMutableView& out, const Views& in) {
    resize_into(context, out, in[0], {48, 65});
  });
  check([](const Context& context, const AnyMutableView& out, const Views& in) {
    max_pool_into(context, out, in[0], {4});
  });
}

TEST_CASE("8-bit images are rounded, and saturate") {
  const Tensor<std::uint8_t> edge({1, 1, 1, 4}, {0, 0, 255, 255});
  for (const Context& context : cpu_devices()) {
    CHECK(values_of(resize(context, edge, {1, 8})) == std::vector<std::uint8_t>{0, 0, 0, 64, 191, 255, 255, 255});
    const auto cubic = resize(context, edge, {1, 8}, {Interpolation::bicubic});
    CHECK(cubic[2] == 0);
    CHECK(cubic[5] == 255);
  }
}

}  // namespace
}  // namespace test

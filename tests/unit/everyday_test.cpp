// The C++ side of the everyday operations: their types, views and temporaries. tests/command compares their values with
// NumPy's and OpenCV's.
#include "support.hpp"

namespace test {
namespace {

template <class Wanted, class Got>
constexpr bool is_a(const Got&) {
  return std::is_same_v<Wanted, Got>;
}

TEST_CASE("made tensors have NumPy's types") {
  CHECK(zeros({2}) == Tensor<float>({2}));
  CHECK(ones<std::int16_t>({2}) == Tensor<std::int16_t>({2}, {1, 1}));
  CHECK(full({2}, 7) == Tensor<Index>({2}, {7, 7}));
  CHECK(full({}, 0.5) == Tensor<float>({}, {0.5F}));
  CHECK(arange(3) == Tensor<Index>({3}, {0, 1, 2}));
  CHECK(arange(1, 2, 0.5) == Tensor<float>({2}, {1, 1.5F}));
  CHECK(arange(INT64_MAX - 2, INT64_MAX) == Tensor<Index>({2}, {INT64_MAX - 2, INT64_MAX - 1}));
  CHECK(linspace<int>(0, 5, 3) == Tensor<int>({3}, {0, 2, 5}));
  CHECK(eye(2) * eye(2, 3, 1) == Matrix<float>{{0, 1, 0}, {0, 0, 1}});
  CHECK_ERROR(full<std::uint8_t>({1}, 300), "300 does not fit uint8");
  CHECK_ERROR(arange(0, 1, 0), "steps of 0");
  CHECK_ERROR(arange(1e30), "too large");
}

TEST_CASE("random tensors follow their seed and their distribution") {
  const Tensor<float> even = random_uniform({20000}, 1, -1, 3), bell = random_normal({20000}, 1, 5, 2);
  CHECK(even == random_uniform({20000}, 1, -1, 3));
  CHECK(all(not_equal(even, random_uniform({20000}, 2, -1, 3))).item() == 1);
  CHECK((reduce_min(even).item() >= -1 && reduce_max(even).item() < 3));
  CHECK(allclose(stack({mean(even), var(even), mean(bell), stddev(bell)}), Tensor<float>({4}, {1, 16 / 12.0F, 5, 2}),
                 0.03));
  CHECK(allclose(mean(cast<float>(abs(bell - 5) < 2)), 0.6827, 0.02));
  const Tensor<int> dice = random_uniform<int>({600}, 3, 1, 7);
  for (int side = 0; side <= 7; ++side) CHECK((sum(equal(dice, side)).item() > 60) == (side >= 1 && side <= 6));
  CHECK_ERROR(random_uniform<int>({1}, 1, 0.2, 0.8), "no int32 lies");
  CHECK_ERROR(random_uniform<std::uint8_t>({1}, 1, 0, 300), "does not fit uint8");
}

TEST_CASE("slices count from the end, have open ends, and run backwards") {
  Tensor<float> x = arange<float>(6).reshape({2, 3});
  CHECK(values_of(x.slice(1, -2)) == Floats{1, 2, 4, 5});
  CHECK(values_of(x.slice(-1, {}, -1).select(0, -1)) == Floats{3, 4});
  CHECK(values_of(x.slice(1, {}, {}, -2)) == Floats{2, 0, 5, 3});
  CHECK(x.select(0, -1).select(0, 0).item() == 3);
  CHECK_ERROR(x.slice(1, -4), "cannot slice");
  CHECK_ERROR(x.slice(1, 0, 2, -1), "cannot slice");
  CHECK_ERROR(x.select(0, -3), "cannot select position -3");
  CHECK_ERROR(eye(3).block(2, 0, -1, 1), "cannot slice");

  x.slice(1, 0, {}, 2).fill(9);
  for (float& value : x.select(0, 1)) value += 1;
  const auto turned = x.transpose();
  CHECK(Floats(turned.begin(), turned.end()) == Floats{9, 10, 1, 5, 9, 10});
  CHECK(x.slice(0, 0, 0).begin() == x.slice(0, 0, 0).end());
}

TEST_CASE("a slice or a cast of a matrix stays a matrix") {
  const Matrix<float> m{{1, 2, 0}, {3, 4, 0}};
  const Matrix<float> square{{7, 10}, {15, 22}};
  CHECK(m.slice(1, 0, 2) * m.slice(1, 0, 2) == square);
  CHECK(cast<int>(m).slice(1, 0, 2) * cast<int>(m.block(0, 0, 2, 2)) == cast<int>(square));
  CHECK(split(m, {2}, 1)[0] * flip(flip(m.slice(1, 0, 2))) == square);
  const auto there = m.to(Context()).slice(1, {}, -1);
  CHECK((there * there.permute({0, 1})).to_host() == square);
  CHECK(values_of(m.row(-1)) == Floats{3, 4, 0});
}

TEST_CASE("arranging gives views of a named tensor, and tensors of a temporary") {
  Tensor<int> x({1, 2}, {1, 2});
  CHECK(is_a<TensorView<int>>(squeeze(x)));
  CHECK(is_a<TensorView<const int>>(broadcast_to(x, {3, 2})));
  CHECK(is_a<Tensor<int>>(unsqueeze(x + 1, 0)));
  CHECK(is_a<DeviceTensor<int>>(flip(x.to(Context()))));
  flip(x) = x;
  const auto halves = split(x + 1, 2, -1);
  CHECK((halves[0].item() == 3 && halves[1].item() == 2));
  CHECK_ERROR(split(x, 3, 1), "into 3 equal parts");
  CHECK_ERROR(squeeze(x, 1), "its extent is not 1");

  CHECK(concatenate({x, flip(x), x * 2}, 1) == Tensor<int>({1, 6}, {2, 1, 1, 2, 4, 2}));
  CHECK(stack(reference(), halves).shape() == Shape{2, 1, 1});
  CHECK(concatenate({x.to(Context()), x.to(Context())}).to_host() == tile(x, {2, 1}));
  CHECK_ERROR(concatenate({x, halves[0]}), "concatenate: cannot concatenate [1, 2] and [1, 1]");
  CHECK_ERROR(concatenate(std::vector<Tensor<int>>()), "nothing");
  CHECK(gather(x, {1, -1, 0}, 1) == Tensor<int>({1, 3}, {1, 1, 2}));
  CHECK(pad(x, {{0, 0}, {1, 2}}, Border::edge) == Tensor<int>({1, 5}, {2, 2, 1, 1, 1}));
  CHECK(pad(x, 1).shape() == pad(x, {0, 2}).shape());
  CHECK_ERROR(pad(x, -1), "use slice");
}

TEST_CASE("masks choose and filter") {
  const Tensor<float> scores({4}, {0.9F, 0.2F, 0.7F, NAN});
  CHECK(values_of(where(scores > 0.5, scores, 0)) == Floats{0.9F, 0, 0.7F, 0});
  CHECK(values_of(gather(scores, flatnonzero(logical_and(scores >= 0.2, 0.8 > scores)))) == Floats{0.2F, 0.7F});
  CHECK(where((scores > 0.5 && scores < 0.8) || !(scores > 0), 1, -1) == Tensor<Index>({4}, {-1, -1, 1, 1}));
  CHECK(where(eye(2) > 0, 0.5, 0) * eye(2) == Matrix<float>{{0.5F, 0}, {0, 0.5F}});
  CHECK(clip(Tensor<Index>({2}, {INT64_MAX, 0}), 1, INT64_MAX - 1) == Tensor<Index>({2}, {INT64_MAX - 1, 1}));
  CHECK(clip(full<std::uint8_t>({1}, 200), -5, 300).item() == 200);
  const auto [values, indices] = top_k(scores.slice(0, 0, 3), 2, 0);
  CHECK((values_of(values) == Floats{0.9F, 0.7F} && indices == Tensor<Index>({2}, {0, 2})));
  CHECK_ERROR(scores < cast<double>(scores), "a comparison needs tensors of one type");
  CHECK_ERROR(AnyTensor(arange(2)) * 0.5, "does not fit int64");
}

TEST_CASE("an expression writes over its temporaries, and never over anything else") {
  for (const Index side : {5, 300}) {
    const Tensor<float> a = random_uniform({side, side}, 1), b = random_uniform({side, side}, 2);
    Tensor<float> spare = a;
    const float* const memory = spare.data();
    const Tensor<float> result = b - sqrt(std::move(spare) * 2 + b.select(0, 0));
    CHECK(result.data() == memory);
    CHECK(allclose(result, subtract(reference(), b, sqrt(reference(), add(reference(), a + a, b.select(0, 0)))), 1e-5,
                   1e-6));

    // A view of the temporary would see it change.
    Tensor<float> first = a, second = a;
    const auto turned = first.transpose(), row = second.select(0, 0);
    const Tensor<float> sum = std::move(first) + turned, difference = std::move(second) - row;
    CHECK(sum == a + a.transpose());
    CHECK(difference == a - a.select(0, 0));
    CHECK((Tensor<float>(a.select(0, 0)) + b).shape() == b.shape());
  }
  const Tensor<float> x({64});
  CHECK(allocations_in([&] { static_cast<void>(tanh(x * 2 + x) - 1); }) == 1);
}

TEST_CASE("products of a few columns agree with the reference", "[kernels]") {
  Random random(210);
  for (int round = 0; round < 40; ++round) {
    const auto a = random.tensor({random.between(2, 20), random.between(1, 12)});
    const auto b = random.tensor({a.shape()[1], random.between(2, 17)});
    check_against_reference(random, {a, b}, DataType::float32, {a.shape()[0], b.shape()[1]}, 1e-6,
                            [](const Context& context, const AnyMutableView& out, const std::vector<AnyView>& in) {
                              const auto typed = [](const AnyView& x) {
                                return TensorView<const float>(static_cast<const float*>(x.data()), x.shape(),
                                                               x.strides());
                              };
                              matmul_into(context, out, typed(in[0]), typed(in[1]));
                            });
  }
}

TEMPLATE_TEST_CASE("typed resizing and warping agree with the reference, and touch only their own memory", "[kernels]",
                   std::uint8_t, std::uint16_t, float) {
  Random random(211);
  const double tolerance = std::is_integral_v<TestType> ? 1.01 / 200 : 1e-4;  // one level, at a tie
  for (int round = 0; round < (gpu_under_test() ? 4 : 24); ++round) {
    const Size2 from(2 * random.between(1, 9), 2 * random.near_tile_edge(80));
    const Size2 to = round % 4 == 0 ? Size2(from.height / 2, from.width / 2)
                                    : Size2(random.between(1, 20), random.near_tile_edge(140));
    const Index channels = random.between(1, 5);
    const auto image = random.tensor<TestType>({random.between(1, 2), from.height, from.width, channels}, 200, 256);
    const Shape shape{image.shape()[0], to.height, to.width, channels};
    ResizeOptions resizing{round % 4 == 1 ? Interpolation::nearest : Interpolation::bilinear};
    resizing.layout = Layout::nhwc;
    check_against_reference(random, {image}, detail::data_type_of<TestType>(), shape, tolerance,
                            [&](const Context& on, const AnyMutableView& out, const auto& in) {
                              resize_into(on, out, in[0], to, resizing);
                            });
    const Affine turn = Affine::rotation({9, 3}, static_cast<double>(random.between(-2, 2)) / 20, 1.1);
    const WarpOptions warping{Interpolation::bilinear, static_cast<Border>(round % 5), 200, Layout::nhwc};
    check_against_reference(random, {image}, detail::data_type_of<TestType>(), shape, tolerance,
                            [&](const Context& on, const AnyMutableView& out, const auto& in) {
                              warp_affine_into(on, out, in[0], turn, to, warping);
                            });
  }
}

}  // namespace
}  // namespace test

// The public face of the math, with answers worked out by hand.
#include "support.hpp"

namespace test {
namespace {

TEST_CASE("matrix operators") {
  const Matrix<float> a{{1, 2}, {3, 4}}, b{{0, 1}, {1, 1}};
  CHECK(values_of(a * b) == Floats{2, 3, 4, 7});
  CHECK(values_of(a.transpose() * b) == Floats{3, 4, 4, 6});
  CHECK(values_of(2 * a - b / 2.0 + 1) == Floats{3, 4.5, 6.5, 8.5});
  CHECK(values_of(-a) == Floats{-1, -2, -3, -4});
  CHECK(values_of(multiply(a, b)) == Floats{0, 2, 3, 4});
  CHECK(values_of(a * Tensor<float>({2}, {1, 10})) == Floats{21, 43});
  CHECK(values_of(Tensor<float>(a) * Tensor<float>(b)) == Floats{0, 2, 3, 4});
  CHECK(values_of(a * Matrix<float>::identity(2)) == values_of(a));
  STATIC_REQUIRE(std::is_same_v<decltype(relu(a * b + 1) * a.transpose()), Matrix<float>>);
  CHECK_ERROR(a * Matrix<float>(3, 2), "the left has 2 columns, but the right has 3 rows");
  CHECK_ERROR(a + Matrix<float>(3, 2), "[2, 2] and [3, 2] do not broadcast");
  CHECK_ERROR(a + Matrix<double>(2, 2), "float32 and float64");
}

TEST_CASE("compound assignment works in place, also where the operands overlap") {
  Matrix<float> a{{1, 2}, {3, 4}};
  a += a.transpose();
  CHECK(values_of(a) == Floats{2, 5, 5, 8});
  a.row(0) -= 1;
  a /= Tensor<float>({2}, {1, 4});
  CHECK(values_of(a) == Floats{1, 1, 5, 2});
  a *= a;
  CHECK(values_of(a) == Floats{6, 3, 15, 9});
  a -= a.row(0);
  CHECK(values_of(a) == Floats{0, 0, 9, 6});
  CHECK_ERROR(a.row(0) += a, "the output must be float32 [2, 2], but it is float32 [1, 2]");
}

TEST_CASE("reductions and softmax") {
  const Matrix<double> m{{1, 5, 3}, {4, 2, 6}};
  CHECK(sum(m).item() == 21);
  CHECK(values_of(mean(m, 0)) == std::vector{2.5, 3.5, 4.5});
  CHECK(values_of(reduce_max(m, -1)) == std::vector{5.0, 6.0});
  CHECK(reduce_min(m, {0, 1}, true).shape() == Shape{1, 1});
  CHECK(values_of(argmax(m, 1)) == std::vector<Index>{1, 2});
  CHECK(relative_error(softmax(Tensor<float>({2}, {1000, 1000 + std::log(3.0F)})), Tensor<float>({2}, {0.25, 0.75})) <
        1e-4);
  CHECK_ERROR(sum(m, 2), "axis 2 does not exist");
}

TEST_CASE("integers stay exact") {
  const Index big = (Index{1} << 60) + 1;
  CHECK((Tensor<Index>({1}, {big}) + 2).item() == big + 2);
  CHECK(values_of(Tensor<std::int32_t>({3}, {7, -7, 1}) / Tensor<std::int32_t>({3}, {2, 2, 0})) ==
        std::vector{3, -3, 0});
  CHECK((Matrix<std::int32_t>{{255, 255}} * Matrix<std::int32_t>{{127}, {127}}).item() == 64770);
  CHECK(values_of(cast<std::uint8_t>(Tensor<float>({4}, {-5, 1.9F, 300, NAN}))) ==
        std::vector<std::uint8_t>{0, 1, 255, 0});
}

TEST_CASE("empty tensors have defined results") {
  CHECK(values_of(Matrix<float>(2, 0) * Matrix<float>(0, 1)) == Floats{0, 0});
  CHECK((Matrix<float>(0, 3) * Matrix<float>(3, 2)).shape() == Shape{0, 2});
  CHECK(sum(Tensor<float>({0})).item() == 0);
  CHECK(reduce_max(Tensor<float>({0})).item() == -INFINITY);
  CHECK(conv2d(Context(), Tensor<float>({0, 2, 5, 5}), Tensor<float>({3, 2, 3, 3})).shape() == Shape{0, 3, 3, 3});
}

TEST_CASE("an output whose elements share memory is refused") {
  float one = 0;
  CHECK_ERROR(relu_into(Context(), TensorView<float>(&one, {4}, {0}), Tensor<float>({4})), "share memory");
}

}  // namespace
}  // namespace test

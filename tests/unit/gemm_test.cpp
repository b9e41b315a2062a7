#include "support.hpp"

namespace test {
namespace {

template <class T>
constexpr double product_tolerance = std::is_same_v<T, double> ? 1e-13 : 2e-5;

template <class T>
void check_gemm(Random& random, const Shape& a_batch, const Shape& b_batch, Index m, Index n, Index k) {
  const GemmOptions options{random.among({1.0, 1.0, -0.5}), random.among({0.0, 0.0, 1.0, 2.0}), random.one_in(3),
                            random.one_in(3)};
  // Positive values, so that no single sum cancels to nearly nothing.
  const auto a = random.tensor<T>(detail::joined(a_batch, options.transpose_a ? Shape{k, m} : Shape{m, k}), 0, 1);
  const auto b = random.tensor<T>(detail::joined(b_batch, options.transpose_b ? Shape{n, k} : Shape{k, n}), 0, 1);
  const auto c = random.tensor<T>(detail::joined(detail::broadcast_shapes(a_batch, b_batch), {m, n}), 0, options.alpha);
  const bool prepared = random.one_in(3);
  CAPTURE(options.alpha, options.beta, options.transpose_a, options.transpose_b, prepared);
  const auto operation = [&](const Context& context, const AnyMutableView& out, const std::vector<AnyView>& in) {
    const auto typed = [](const AnyView& x) {
      return TensorView<const T>(static_cast<const T*>(x.data()), x.shape(), x.strides());
    };
    if (options.beta != 0) copy_into(context, out, c);
    if (prepared) return prepare_matmul(context, a.shape(), b, options).run_into(out, in[0]);
    gemm(context, typed(in[0]), typed(in[1]), out, options);
  };
  check_against_reference(random, {a, b}, detail::data_type_of<T>(), c.shape(), product_tolerance<T>, operation);
}

TEMPLATE_TEST_CASE("GEMM agrees with the reference around every tile edge", "[kernels]", float, double) {
  Random random(10);
  for (Index m = 1; m <= 13; ++m)
    for (const Index n : {1, 3, 4, 7, 8, 9, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65})
      check_gemm<TestType>(random, {}, {}, m, n, random.between(1, 20));
  for (int round = 0; round < 60; ++round) {
    const Index m = random.near_tile_edge(70), n = random.near_tile_edge(140), k = random.near_tile_edge(70);
    check_gemm<TestType>(random, {}, {}, m, n, k);
  }
}

TEMPLATE_TEST_CASE("GEMM agrees with the reference across cache blocks, and on thin shapes", "[kernels][deep]", float,
                   double) {
  Random random(11);
  for (const Shape& size : {Shape{270, 70, 20}, Shape{14, 130, 1100}, Shape{1, 333, 300}, Shape{333, 1, 300},
                            Shape{3, 515, 190}, Shape{1, 1, 5000}, Shape{300, 300, 1}, Shape{9, 512, 160},
                            Shape{9, 517, 60}, Shape{40, 7, 300}, Shape{1, 1100, 9}})
    for (int round = 0; round < 3; ++round) check_gemm<TestType>(random, {}, {}, size[0], size[1], size[2]);
  if (!gpu_under_test()) check_gemm<TestType>(random, {}, {}, 14, 600, 530);  // several blocks of panels
}

TEST_CASE("batches of GEMMs broadcast", "[kernels]") {
  Random random(12);
  for (int round = 0; round < 60; ++round) {
    const Shape a = random.among<Shape>({{}, {3}, {2, 3}, {2, 1}}), b = random.among<Shape>({{}, {3}, {2, 3}, {1, 1}});
    const Index m = random.near_tile_edge(14), n = random.near_tile_edge(40), k = random.near_tile_edge(70);
    check_gemm<float>(random, a, b, m, n, k);
  }
}

TEST_CASE("a small product may overwrite its operand, and checks its output") {
  Random random(13);
  for (const Context& context : cpu_devices()) {
    Tensor<float> a = random.tensor({20, 20});
    const Tensor<float> expected = matmul(reference(), a, a);
    gemm(context, a, a, a);
    CHECK(relative_error(a, expected) < product_tolerance<float>);
    Tensor<float> wrong({20, 19});
    CHECK_ERROR(gemm(context, a, a, wrong), "the output must be float32 [20, 20]");
  }
}

TEST_CASE("GEMM takes leading dimensions and column-major order as views") {
  const float a[] = {1, 2, NAN, 3, 4, NAN};
  float c[] = {10, 20, -1, 30, 40, -1};
  for (const Context& context : cpu_devices()) {
    const MatrixView<const float> rows(a, 2, 2, 3);
    gemm(context, rows, Matrix<float>::identity(2), MatrixView<float>(c, 2, 2, 1, 3), {2, 0});
    CHECK(Floats(c, c + 6) == Floats{2, 6, -1, 4, 8, -1});
  }
}

TEST_CASE("GEMM on half sums in float") {
  Tensor<half> row({1, 4096});
  row.fill(half(1));
  for (const Context& context : cpu_devices()) CHECK(float(matmul(context, row, row.transpose()).item()) == 4096);
}

}  // namespace
}  // namespace test

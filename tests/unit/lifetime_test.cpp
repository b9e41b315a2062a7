// C++ that would otherwise compile into a wrong answer: assignments to views, temporaries, empty handles and scalars.
#include <memory>

#include "support.hpp"

namespace test {
namespace {

using Bytes = Tensor<std::uint8_t>;

Network doubling() {
  Model model;
  const Model::Value x = model.input("x", {-1});
  model.output("y", model.add(x, x));
  return Network(model);
}

/// Takes the memory that a temporary of this size has just left, if it has.
Tensor<float> other_values(Index size) {
  Tensor<float> values({size});
  values.fill(-7);
  return values;
}

TEST_CASE("assigning to part of a tensor copies the elements") {
  Matrix<float> m(2, 3);
  const Matrix<float> k{{1, 2, 3}, {4, 5, 6}};
  m.row(0) = k.row(1);
  CHECK(values_of(m) == Floats{4, 5, 6, 0, 0, 0});
  m.block(0, 1, 2, 2) = Matrix<float>{{7, 8}, {9, 10}};
  CHECK(values_of(m) == Floats{4, 7, 8, 0, 9, 10});
  m.row(1) = m.row(0);  // both of one type
  CHECK(values_of(m) == Floats{4, 7, 8, 4, 7, 8});
  m.slice(1, 0, 2) = Tensor<float>({2}, {1, 2});
  CHECK(values_of(m) == Floats{1, 2, 8, 1, 2, 8});
  m.slice(1, 1, 3) = m.slice(1, 0, 2);  // overlapping
  CHECK(values_of(m) == Floats{1, 1, 2, 1, 1, 2});
  m.select(0, 0) = k.select(0, 0) + 1;
  CHECK(values_of(m) == Floats{2, 3, 4, 1, 1, 2});
  CHECK_ERROR(m.row(0) = k, "cannot broadcast");
  CHECK_ERROR(TensorView<float>(m.data(), {3}, {0}) = k.select(0, 0), "share memory");
}

TEST_CASE("assigning to a named view points it elsewhere") {
  Matrix<float> m{{1, 2}, {3, 4}};
  auto row = m.row(0);
  row = m.row(1);
  CHECK(row.data() == &m(1, 0));
  CHECK(values_of(m) == Floats{1, 2, 3, 4});
}

static_assert(!std::is_assignable_v<DeviceTensor<float>, DeviceTensor<float>>);
static_assert(!std::is_assignable_v<DeviceMatrix<float>, DeviceMatrix<float>>);
static_assert(!std::is_constructible_v<TensorView<const float>, Tensor<float>>);
static_assert(!std::is_constructible_v<TensorView<const float>, const Tensor<float>>);
static_assert(!std::is_constructible_v<TensorView<float>, Tensor<float>>);
static_assert(!std::is_convertible_v<Matrix<float>, TensorView<const float>>);
static_assert(!std::is_convertible_v<Matrix<float>, MatrixView<const float>>);
static_assert(!std::is_assignable_v<TensorView<const float>&, Tensor<float>>);
static_assert(std::is_convertible_v<const Matrix<float>&, MatrixView<const float>>);
static_assert(std::is_same_v<decltype(Tensor<float>().shape()), Shape>);

TEST_CASE("view() and the erased views keep a temporary's elements") {
  const Tensor<float> x({4}, {1, 2, 3, 4});
  const Matrix<float> a{{1, 2}, {3, 4}};
  const auto of_outputs = doubling().run({x})["y"].view<float>();
  const auto of_product = (a * a).view();
  const AnyView erased = x + x;
  const AnyInput on_host = x + x, on_device = x.to(Context()) + 1;
  const Tensor<float> others[] = {other_values(4), other_values(4), other_values(4), other_values(4)};
  CHECK(values_of(of_outputs) == Floats{2, 4, 6, 8});
  CHECK(values_of(of_product) == Floats{7, 10, 15, 22});
  CHECK(values_of(cast<float>(erased)) == Floats{2, 4, 6, 8});
  CHECK(static_cast<const float*>(on_host.data())[3] == 8);
  CHECK(static_cast<const float*>(on_device.data())[3] == 5);
}

TEST_CASE("an input keeps a temporary alive") {
  const Network network = doubling();
  const Tensor<float> x = Random(150).tensor({1000});
  std::vector<Input> inputs{x + 1}, named;
  named.emplace_back("x", x + 1);
  std::future<Outputs> later = network.run_async({x + 1});
  Model model;
  const Model::Source weights = x + 1;
  const Tensor<float> others[] = {other_values(1000), other_values(1000), other_values(1000), other_values(1000)};
  const Tensor<float> expected = (x + 1) * 2;
  CHECK(same_bits(network.run(inputs)[0], expected));
  CHECK(same_bits(network.run(named)[0], expected));
  CHECK(same_bits(later.get()[0], expected));
  model.output("y", model.add(model.input("x", {1000}), weights));
  CHECK(same_bits(Network(model).run(x + 1), expected));
}

// NOLINTBEGIN(bugprone-use-after-move,performance-move-const-arg)
TEST_CASE("a handle that is empty or was moved from does not crash") {
  const Tensor<float> x({1}, {1});
  CHECK_ERROR(Outputs()["y"], "these outputs are empty");
  CHECK_ERROR(Outputs()[0], "these outputs are empty");
  Outputs outputs = doubling().run({x});
  const Outputs taken = std::move(outputs);
  CHECK_ERROR(outputs["y"], "moved from");

  DeviceTensor<float> resident = x.to(Context());
  const DeviceTensor<float> same = std::move(resident);
  CHECK(resident.to_host() == same.to_host());
  CHECK_ERROR(Network(Model()), "no outputs");
}
// NOLINTEND(bugprone-use-after-move,performance-move-const-arg)

TEST_CASE("a scalar that does not fit the tensor's type is refused") {
  const Bytes x({2}, {100, 200});
  CHECK_ERROR(minimum(x, 300), "the scalar 300 does not fit uint8");
  CHECK_ERROR(x / 300, "does not fit uint8");
  CHECK_ERROR(maximum(-1, x), "the scalar -1 does not fit uint8");
  CHECK_ERROR(Tensor<int>({1}) / (Index{1} << 32), "does not fit int32");
  CHECK_ERROR(Tensor<Index>({1}) + UINT64_MAX, "does not fit int64");
  CHECK_ERROR(Tensor<half>({1}) / 100000, "does not fit float16");
  CHECK_ERROR(Tensor<half>({1}) * 1e-9, "does not fit float16");
  CHECK_ERROR(Tensor<float>({1}) / 1e300, "does not fit float32");
  CHECK(minimum(x, 255) == x);
  CHECK(minimum(Tensor<float>({1}, {2}), 1e300).item() == 2);
  CHECK((Tensor<float>({1}, {2}) + 1e-300).item() == 2);
}

TEST_CASE("sums of integers are 64 bits wide") {
  const Bytes x({3}, {100, 200, 250});
  for (const Context& context : cpu_devices()) {
    CHECK(sum(context, x).item() == 550);
    CHECK(prepare_sum<std::uint8_t>(context, x.shape()).run(x).item() == 550);
    CHECK(sum(context, Tensor<std::int8_t>({2}, {-128, -128})).item() == -256);
    CHECK(sum(context, Tensor<int>({2}, {INT32_MAX, INT32_MAX})).item() == 2 * Index{INT32_MAX});
    CHECK(mean(context, x).item() == 183);
    CHECK(reduce_max(context, Tensor<int>({0})).item() == INT32_MIN);
    CHECK(reduce_min(context, Bytes({0})).item() == 255);
  }
}

TEST_CASE("top_k ranks one list, and has a form for a batch") {
  const Tensor<float> batch({2, 3}, {1, 3, 2, 9, 7, 8});
  CHECK_ERROR(top_k(batch, 1), "top_k_per_row");
  const auto best = top_k_per_row(batch, 2);
  REQUIRE(best.size() == 2);
  CHECK(std::vector{best[0][0].class_index, best[0][1].class_index, best[1][0].class_index, best[1][1].class_index} ==
        std::vector<Index>{1, 2, 0, 2});
  CHECK(top_k(batch.slice(0, 1, 2).reshape({1, 3, 1, 1}), 5).size() == 3);
  CHECK_ERROR(top_k_per_row(Tensor<float>({2, 3, 4}), 1), "[N, classes]");
}

}  // namespace
}  // namespace test

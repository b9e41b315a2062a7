#include <thread>

#include "support.hpp"

namespace test {
namespace {

TEST_CASE("a prepared operation allocates nothing, and equals the one-call form") {
  Random random(50);
  const Context cpu("cpu", 2);
  const auto x = random.tensor({1, 16, 40, 40}), weights = random.tensor({16, 16, 3, 3}), bias = random.tensor({16});
  const auto matrix = random.tensor({40, 33});
  const auto check = [&](PreparedOp<float> op, const Tensor<float>& expected) {
    INFO(op.algorithm());
    Tensor<float> y = op.run(x);  // may start the threads
    CHECK(relative_error(y, expected) < 5e-5);
    y.fill(NAN);
    const std::function<void()> run_into = [&] { op.run_into(y, x); }, run = [&] { op.run(x); };
    CHECK(allocations_in(run_into) == 0);
    CHECK(relative_error(y, expected) < 5e-5);
    CHECK(allocations_in(run) == 1);
  };
  check(prepare_conv2d(cpu, x.shape(), weights, bias), conv2d(cpu, x, weights, bias));
  check(prepare_conv_transpose2d(cpu, x.shape(), weights), conv_transpose2d(cpu, x, weights));
  check(prepare_matmul(cpu, x.shape(), matrix), matmul(cpu, x, matrix));
  check(prepare_average_pool(cpu, x.shape(), {3}), average_pool(cpu, x, {3}));
  check(prepare_global_max_pool(cpu, x.shape()), global_max_pool(cpu, x));
  check(prepare_resize(cpu, x.shape(), {25, 70}), resize(cpu, x, {25, 70}));
  check(prepare_sigmoid(cpu, x.shape()), sigmoid(cpu, x));
  check(prepare_activate(cpu, x.shape(), Activation::elu()), activate(x, Activation::elu()));
  check(prepare_softmax(cpu, x.shape(), 1), softmax(cpu, x, 1));
  check(prepare_sum(cpu, x.shape(), {1, 3}), sum(cpu, x, {1, 3}));
}

TEST_CASE("an activation has all three forms") {
  const Tensor<float> x({3}, {-4, 1, 9}), expected({3}, {-2, 1, 9});
  const Activation leaky = Activation::leaky_relu(0.5);
  Tensor<float> into({3});
  activate_into({}, into, x, leaky);
  CHECK(into == expected);
  CHECK(activate(x, leaky) == expected);
  CHECK(prepare_activate({}, {3}, leaky).run(x) == expected);
}

TEST_CASE("operations on images take the default context") {
  const auto x = Random(59).tensor({1, 2, 6, 6}), weights = Random(58).tensor({2, 2, 3, 3});
  const Context cpu;
  CHECK(conv2d(x, weights, {}, {2, 1}) == conv2d(cpu, x, weights, {}, {2, 1}));
  CHECK(conv_transpose2d(x, weights) == conv_transpose2d(cpu, x, weights));
  CHECK(average_pool(x, {3}) == average_pool(cpu, x, {3}));
  CHECK(global_max_pool(x, Layout::nhwc) == global_max_pool(cpu, x, Layout::nhwc));
  CHECK(resize(x, {4, 9}) == resize(cpu, x, {4, 9}));
}

TEST_CASE("a prepared operation keeps its weights and its context") {
  auto scale = [] { return prepare_matmul(Context("cpu", 2), {1, 2}, Matrix<float>{{2, 0}, {0, 3}}); }();
  CHECK(values_of(scale.run(Matrix<float>{{1, 1}})) == Floats{2, 3});
  CHECK_ERROR(scale.run(Matrix<float>(2, 2)), "prepared for float32 [1, 2], but was given float32 [2, 2]");
  CHECK_ERROR(scale.run(), "takes 1 input, not 0");
}

TEST_CASE("a prepared product takes two inputs, accumulates, and may write over its input") {
  auto product = prepare_matmul(Context(), {2, 2}, {2, 2}, {1, 10});
  Matrix<float> a{{1, 2}, {3, 4}};
  CHECK(values_of(product.run(a, a.transpose())) == Floats{5, 11, 11, 25});
  product.run_into(a, a, a);
  CHECK(values_of(a) == Floats{17, 30, 45, 62});
}

TEST_CASE("copies of a prepared operation run on several threads at once") {
  Random random(51);
  const auto x = random.tensor({1, 16, 24, 24}), weights = random.tensor({24, 16, 3, 3});
  auto conv = prepare_conv2d(Context("cpu", 2), x.shape(), weights);
  const Tensor<float> expected = conv.run(x);
  std::atomic<int> wrong{0};
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads)
    thread = std::thread([&] {
      PreparedOp<float> own = conv;
      for (int round = 0; round < 10; ++round) wrong += own.run(x) != expected;
    });
  for (std::thread& thread : threads) thread.join();
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace test

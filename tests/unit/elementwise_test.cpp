// Element-wise functions, copies, reductions and softmax.
#include "support.hpp"

namespace test {
namespace {

using Operands = std::vector<AnyView>;

Shape random_shape(Random& random) {
  if (random.one_in(12)) return {3, 130, 131};  // enough for several threads
  Shape shape;
  for (Index axis = random.between(0, 4); axis > 0; --axis)
    shape.push_back(shape.elements() < 40 && random.one_in(2) ? random.near_tile_edge(70) : random.between(1, 4));
  return shape;
}

Shape broadcastable_to(Random& random, const Shape& shape) {
  Shape part =
      detail::sub_shape(shape, random.one_in(3) ? static_cast<int>(random.between(0, shape.rank())) : 0, shape.rank());
  for (int axis = 0; axis < part.rank(); ++axis)
    if (random.one_in(4)) part[axis] = 1;
  return part;
}

Tensor<float> unary_result(const Context& context, const detail::UnaryFunction& function, const Tensor<float>& x) {
  return detail::compute<Tensor<float>>(context, unary_of(function), AnyView(x));
}

std::vector<detail::UnaryFunction> unary_functions() {
  std::vector<detail::UnaryFunction> all;
  for (int kind = 0; kind <= static_cast<int>(detail::Unary::ceil); ++kind)
    all.push_back({static_cast<detail::Unary>(kind), 0.25, 0.5});
  return all;
}

TEST_CASE("unary functions agree with the reference in any arrangement", "[kernels]") {
  Random random(40);
  for (const detail::UnaryFunction& function : unary_functions()) {
    INFO(detail::name_of(function.kind));
    for (int round = 0; round < 4; ++round) {
      const auto x = random.tensor(random_shape(random), -4, 4);
      check_against_reference(random, {x}, DataType::float32, x.shape(), 1e-5,
                              [&](const Context& context, const AnyMutableView& out, const Operands& in) {
                                detail::compute_into(context, out, unary_of(function), in[0]);
                              });
    }
  }
}

TEST_CASE("unary functions are accurate at each magnitude", "[kernels]") {
  Floats points{0, NAN};
  for (int step = -240; step < 160; ++step)
    for (const float sign : {-1.0F, 1.0F}) points.push_back(sign * std::exp2(static_cast<float>(step) / 8));
  const Tensor<float> x({points.size()}, points);
  for (const detail::UnaryFunction& function : unary_functions()) {
    const Tensor<float> expected = unary_result(reference(), function, x);
    for (const Context& context : devices_under_test()) {
      const Tensor<float> actual = unary_result(context, function, x);
      for (std::size_t i = 0; i < x.size(); ++i) {
        // Far tails and hard zeros are held to the size of small inputs, not to their own.
        const float allowed = 2e-6F * std::abs(expected[i]) + 4e-7F * std::min(std::abs(x[i]), 1.0F);
        const bool agrees = std::isnan(expected[i])
                                ? std::isnan(actual[i])
                                : actual[i] == expected[i] || std::abs(actual[i] - expected[i]) <= allowed;
        if (!agrees)
          FAIL(name_of(context) << ' ' << detail::name_of(function.kind) << '(' << x[i] << ") is " << actual[i]
                                << ", not " << expected[i]);
      }
    }
  }
}

TEMPLATE_TEST_CASE("binary functions agree with the reference under broadcasting", "[kernels]", float, double) {
  Random random(41);
  for (int round = 0; round < 96; ++round) {
    const auto kind = static_cast<detail::Binary>(1 + round % static_cast<int>(detail::Binary::prelu));
    INFO(detail::name_of(kind));
    const Shape shape = random_shape(random);
    const auto a =
        random.tensor<TestType>(broadcastable_to(random, shape), kind == detail::Binary::power ? 0.5 : -2, 2);
    const auto b = random.tensor<TestType>(broadcastable_to(random, shape), 0.5, 2);
    check_against_reference(random, {a, b}, detail::data_type_of<TestType>(),
                            detail::broadcast_shapes(a.shape(), b.shape()), 2e-7,
                            [&](const Context& context, const AnyMutableView& out, const Operands& in) {
                              detail::compute_into(context, out, binary_of(kind), in[0], in[1]);
                            });
  }
}

TEST_CASE("copies transpose, broadcast and convert exactly", "[kernels]") {
  Random random(42);
  for (int round = 0; round < 200; ++round) {
    const Shape shape =
        round % 2 ? random_shape(random) : Shape{random.near_tile_edge(70), 2, random.near_tile_edge(70)};
    const auto x = random.tensor(broadcastable_to(random, shape), -200, 200);
    const DataType type = round % 4 == 3 ? static_cast<DataType>(random.between(0, 6)) : DataType::float32;
    check_against_reference(
        random, {x}, type, shape, 0,
        [](const Context& context, const AnyMutableView& out, const Operands& in) { copy_into(context, out, in[0]); });
  }
}

TEMPLATE_TEST_CASE("reductions agree with the reference over any axes", "[kernels]", float, double) {
  Random random(43);
  for (int round = 0; round < 120; ++round) {
    const auto kind = static_cast<detail::Reduction>(round % 5);
    const auto x = random.tensor<TestType>(random_shape(random), 0, 1);
    const Axes axes = detail::sub_shape(random.order(x.rank()), 0, std::min(x.rank(), round % 3));
    const auto describe = detail::reduction_of(kind, axes, random.one_in(2));
    const detail::Result result =
        describe(detail::PerInput<detail::TensorDesc>{detail::raw_of(AnyView(x)).desc}).result;
    CAPTURE(detail::name_of(kind), axes);
    check_against_reference(random, {x}, result.type, result.shape, 1e-6,
                            [&](const Context& context, const AnyMutableView& out, const Operands& in) {
                              detail::compute_into(context, out, describe, in[0]);
                            });
  }
}

TEST_CASE("a long float sum does not drift", "[kernels]") {
  Tensor<float> tenths({1 << 20, 2});
  tenths.fill(0.1F);
  const Context context = devices_under_test().back();
  CHECK(std::abs(mean(context, tenths).item() - 0.1F) < 1e-6F);
  CHECK(std::abs(mean(context, tenths, 0)[1] - 0.1F) < 1e-6F);
}

TEST_CASE("softmax agrees with the reference along any axis", "[kernels]") {
  Random random(44);
  for (int round = 0; round < 60; ++round) {
    const auto x = random.tensor(detail::joined(random_shape(random), {random.between(1, 3)}), 90, 110);
    const Index axis = random.between(0, x.rank() - 1);
    check_against_reference(random, {x}, DataType::float32, x.shape(), 1e-5,
                            [&](const Context& context, const AnyMutableView& out, const Operands& in) {
                              round % 2 ? softmax_into(context, out, in[0], axis)
                                        : log_softmax_into(context, out, in[0], axis);
                            });
  }
}

}  // namespace
}  // namespace test

// The graph as data, and the parts that its passes share.
#include <numeric>
#include <tenon/formats/borrowing.hpp>
#include <tenon/graph/ir/print.hpp>
#include <tenon/graph/ir/use_def.hpp>
#include <tenon/graph/passes/int8_products.hpp>

#include "support.hpp"

namespace test {
namespace {

/// x + relu(x), where the ReLU is an output too.
Model residual_model() {
  Model model;
  const auto x = model.input("x", {1, 4});
  const auto positive = model.relu(x);
  model.output("positive", positive);
  model.output("y", model.softmax(model.add(x, positive), 1));
  return model;
}

TEST_CASE("a model's layers are data") {
  const Model model = residual_model();
  const std::vector<detail::Layer>& layers = detail::graph_of(model).layers;
  REQUIRE(layers.size() == 3);
  CHECK(layers[1].inputs == std::vector<detail::ValueId>{0, 1});
  CHECK(layers[2].integer("axis") == 1);
  const std::string lines = detail::listing(detail::graph_of(model));
  CHECK(lines.substr(lines.find("(%2)")) == "(%2) axis=1\nreturn %1, %3\n");
}

TEST_CASE("the use-def index knows which tensors a fusion may remove") {
  const detail::UseDef index(detail::graph_of(residual_model()));
  CHECK(index.readers(0) == detail::UseDef::Nodes{0, 1});
  CHECK(index.writers(0).empty());
  CHECK(index.readers(1) == detail::UseDef::Nodes{1, detail::UseDef::caller});
  CHECK_FALSE(index.private_producer(1).has_value());
  CHECK(index.private_producer(2).value_or(0) == 1);
  CHECK_FALSE(index.sole_reader(3).has_value());
}

TEST_CASE("a step has any number of inputs") {
  detail::PerInput<int> inputs{1, 2};
  CHECK(inputs[3] == 0);
  inputs.resize(9);
  std::iota(inputs.begin(), inputs.end(), 1);
  const detail::PerInput<int> copy = inputs;
  inputs[8] = 0;
  CHECK(std::vector<int>(copy.begin(), copy.end()) == std::vector<int>{1, 2, 3, 4, 5, 6, 7, 8, 9});
}

TEST_CASE("a constant borrows bytes that are aligned, of its type, and owned") {
  auto file = std::make_shared<Floats>(Floats{1, 2, 3});
  const auto* bytes = reinterpret_cast<const char*>(file->data());
  const detail::TensorDesc two = detail::dense(DataType::float32, {2});
  const auto borrowed = detail::constant_from_bytes(two, bytes + 4, DataType::float32, file);
  CHECK(borrowed->borrows_from(file.get()));
  CHECK_FALSE(detail::constant_from_bytes(two, bytes + 1, DataType::float32, file)->borrows_from(file.get()));
  CHECK_FALSE(detail::constant_from_bytes(two, bytes, DataType::float64, file)->borrows_from(file.get()));
  CHECK_FALSE(detail::constant_from_bytes(two, bytes, DataType::float32, nullptr)->borrows_from(file.get()));

  const std::weak_ptr<Floats> watch = std::exchange(file, nullptr);
  REQUIRE_FALSE(watch.expired());
  CHECK(static_cast<const float*>(borrowed->raw().base)[1] == 3);
}

TEST_CASE("an int8 bias is in the units of the sums, unless that could overflow them") {
  const auto quantized = [](const std::vector<double>& bias, double largest_sum) {
    return detail::quantize_bias(bias, 0.5F, {{0.25F, 0}, {2.0F, 0}}, largest_sum).value_or(std::vector<int32_t>());
  };
  CHECK(quantized({1, -3.2}, 1000) == std::vector<std::int32_t>{8, -3});
  CHECK(quantized({1, 0}, INT32_MAX - 8.0).empty());
  CHECK(quantized({NAN, 0}, 0).empty());
}

}  // namespace
}  // namespace test

// State, the user's own operators, cancelling, and what a run of several parts costs.
#include <thread>

#include "flat_writer.hpp"
#include "onnx_writer.hpp"
#include "support.hpp"

namespace test::onnx {
namespace {

/// An RNN of one unit, whose weights are 1: each run gives the sum of all its inputs so far.
Model running_sum() {
  FlatWriter w;
  const auto one_by_one = w.list({1, 1});
  const auto tensors = w.tables(
      {{{0, one_by_one}}, {{0, one_by_one}, {2, 1}}, {{0, w.list({1})}, {2, 2}}, {{0, one_by_one}, {5, 1}}, {}});
  const auto steps = w.tables({{{1, w.list({0, 1, 1, 2, 3})}, {2, w.list({4})}}});
  const auto buffers =
      w.tables({{}, {{0, w.list<std::uint8_t>({0, 0, 0x80, 0x3F})}}, {{0, w.list<std::uint8_t>({0, 0, 0, 0})}}});
  const auto graphs = w.tables({{{0, tensors}, {1, w.list({0})}, {2, w.list({4})}, {3, steps}}});
  return load(w.finish(w.table({{0, 3}, {1, w.tables({{{0, 24}}})}, {2, graphs}, {4, buffers}})));
}

Tensor<float> one(float value) { return {{1, 1}, {value}}; }

void check_sessions(const Context& context) {
  const Network network(context, running_sum());
  CHECK(network.has_state());
  Session first(network), second(network);
  CHECK(first.run(one(2)).item() == 2);
  CHECK(second.run(one(10)).item() == 10);
  CHECK(first.run({one(3)})[0].view<float>().item() == 5);
  CHECK(network.run(one(7)).item() == 7);

  Session copy = first;
  CHECK(copy.run(one(1)).item() == 6);
  CHECK(first.run(one(100)).item() == 105);
  first.reset();
  CHECK(first.run(one(4)).item() == 4);
  CHECK(second.run(one(10)).item() == 20);
}

TEST_CASE("each session has its own state, and a network has none") {
  for (const Context& context : cpu_devices()) check_sessions(context);
}

TEST_CASE("a run that fails or is cancelled leaves the state, and a good one allocates nothing") {
  Session session{Network(running_sum())};
  const Tensor<float> x = one(1);
  Tensor<float> y({1, 1});
  for (int run = 0; run < 2; ++run) session.run_into({y}, {x});
  CancelToken token;
  CHECK(allocations_in([&] { session.run_into({y}, {x}, token); }) == 0);
  token.cancel();
  CHECK_ERROR(session.run({x}, token), "cancelled");
  CHECK_ERROR(session.run(Tensor<float>({2, 2})), "must be");
  CHECK(session.run(x).item() == 4);
}

/// What the engine, which is a template too, does when a variable changes its shape.
template <int = 0>
void replace_with(detail::DenseStorage& variable, const Shape& shape) {
  variable = {DataType::float32, shape};
}

TEST_CASE("a variable that changes its shape frees its old memory") {
  detail::DenseStorage variable(DataType::float32, {1});
  const long before = live_allocations();
  replace_with(variable, {3});
  const long after = live_allocations();
  CHECK(after == before);
  CHECK(variable.shape() == Shape{3});
}

TEST_CASE("sessions run at once on one network") {
  const Network network(running_sum());
  Floats totals(3);
  std::vector<std::thread> threads;
  threads.reserve(totals.size());
  for (std::size_t i = 0; i < totals.size(); ++i)
    threads.emplace_back([&, i] {
      Session session(network);
      for (int run = 0; run < 200; ++run) totals[i] = session.run(one(static_cast<float>(i))).item();
    });
  for (std::thread& thread : threads) thread.join();
  CHECK(totals == Floats{0, 200, 400});
}

/// y = relu(Repeat(-x) * w), where Repeat, of the domain "own", gives each element `times` times, and then a count.
std::string with_own_operator() {
  return file(input("x", {2}) + weights("w", Tensor<float>({}, {-3})) + node("Neg", {"x"}, "n") +
              node("Repeat", {"n"}, "r", field(2, "count") + field(7, "own") + attribute("times", {2})) +
              node("Mul", {"r", "w"}, "m") + node("Relu", {"m"}, "y") + output("y") + output("count", int64));
}

CustomOperator repeat() {
  return {[](const std::vector<TensorInfo>& inputs, const OperatorAttributes& attributes) {
            return std::vector<TensorInfo>{
                {"", inputs[0].type, Shape{inputs[0].shape->elements() * attributes.integer("times")}},
                {"", DataType::int64, Shape{}}};
          },
          [](const OperatorCall& call) {
            const TensorView<const float> x = call.input<float>(0);
            const TensorView<float> y = call.output<float>(0);
            for (Index i = 0; i < y.shape()[0]; ++i) y(i) = x(i / call.attributes().integer("times"));
            *call.output<Index>(1).data() = y.shape()[0];
          }};
}

LoadOptions with(const char* name, const CustomOperator& op) {
  LoadOptions options;
  options.operators[name] = op;
  return options;
}

void check_own_operator(const Context& context) {
  const Network network(context, load(with_own_operator(), with("own.Repeat", repeat())));
  const Outputs outputs = network.run({Tensor<float>({2}, {1, -2})});
  CHECK(values_of(outputs["y"].view<float>()) == Floats{3, 3, 0, 0});
  CHECK(outputs["count"].as<Index>().item() == 4);
  for (const PlanSummary::Step& step : network.plan().steps)
    CHECK(step.device == (step.algorithm == "custom" && !context.gpu_name().empty() ? "cpu" : context.device()));
}

TEST_CASE("an operator of one's own runs between Tenon's") {
  CHECK_ERROR(load(with_own_operator()), "own.Repeat");
  check_own_operator(Context());
  check_own_operator(reference());

  const Network network(load(with_own_operator(), with("Repeat", repeat())));
  Tensor<float> x({2}), y({4});
  Tensor<Index> count(Shape{});
  network.run_into({y, count}, {x});
  CHECK(allocations_in([&] { network.run_into({y, count}, {x}); }) == 0);
}

TEST_CASE("state and operators of one's own need no fallback on a GPU", "[kernels]") {
  for (const Context& context : devices_under_test()) {
    check_own_operator(context);
    check_sessions(context);
  }
}

TEST_CASE("an operator of one's own replaces Tenon's, and is never folded") {
  int calls = 0;
  const CustomOperator counter{
      [](const std::vector<TensorInfo>& inputs, const OperatorAttributes&) { return inputs; },
      [&](const OperatorCall& call) { call.output<float>(0)(0) = static_cast<float>(++calls); }};
  const Network network(load(file(input("x", {1}) + weights("w", Tensor<float>({1})) + node("Neg", {"w"}, "n") +
                                  node("Add", {"x", "n"}, "y") + output("y")),
                             with("Neg", counter)));
  for (const float expected : {1.0F, 2.0F}) CHECK(network.run(Tensor<float>({1})).item() == expected);
}

TEST_CASE("mistakes in an operator of one's own are named") {
  const auto run = [](const CustomOperator& op) {
    return Network(load(with_own_operator(), with("Repeat", op))).run({Tensor<float>({2})});
  };
  const auto giving = [](const std::vector<TensorInfo>& outputs) {
    return CustomOperator{[outputs](const std::vector<TensorInfo>&, const OperatorAttributes&) { return outputs; },
                          repeat().run};
  };
  const TensorInfo four{"", DataType::float32, Shape{4}};
  CHECK_ERROR(run({repeat().outputs, nullptr}), "both of its functions");
  CHECK_ERROR(run(giving({four})), "gave 1 output, but the layer has 2");
  CHECK_ERROR(run(giving({four, {"", DataType::int64, Shape{-1}}})), "give every extent");
  CHECK_ERROR(run(giving({four, four})), "its output 1 holds float32, not int64");
  CHECK_ERROR(run({repeat().outputs, [](const OperatorCall& call) { call.input<float>(1); }}), "there is no input 1");
  CHECK_THROWS_AS(run({repeat().outputs, [](const OperatorCall&) { throw std::logic_error("mine"); }}),
                  std::logic_error);
}

TEST_CASE("a token stops a run between two steps") {
  CancelToken token;
  CustomOperator cancelling = repeat();
  cancelling.run = [token](const OperatorCall&) { token.cancel(); };
  const Network network(load(with_own_operator(), with("Repeat", cancelling)));
  CHECK_ERROR(network.run({Tensor<float>({2})}, token), "cancelled");
  CHECK(network.run({Tensor<float>({2})}).size() == 2);
}

TEST_CASE("another thread cancels a loop that would never end") {
  const Fields body =
      input("i", {}, int64) + input("c", {}) + input("v", {1}) + node("Neg", {"v"}, "w") + output("c") + output("w");
  LoadOptions options;
  options.limits.turns = INT64_MAX;
  const Network network(
      load(file(input("x", {1}) + node("Loop", {"", "", "x"}, "y", field(5, field(1, "body") + field(6, body))) +
                output("y")),
           options));
  const CancelToken token;
  std::future<Outputs> result = network.run_async({Tensor<float>({1})}, token);
  CHECK(result.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout);
  token.cancel();
  CHECK_ERROR(result.get(), "cancelled");
}

TEST_CASE("new indices and starts make no new plan") {
  const Fields ports = input("x", {6}) + input("at", {1}, int64) + weights("shape", integers({1, 1})) +
                       weights("two", integers({2})) + output("y");
  const Fields rows = node("Reshape", {"at", "shape"}, "rows");
  const Tensor<float> x({6}, {0, 1, 2, 3, 4, 5});
  const std::pair<Fields, std::size_t> cases[] = {
      {rows + node("GatherND", {"x", "rows"}, "y"), 0},
      {node("GatherElements", {"x", "at"}, "y"), 0},
      {node("Add", {"at", "two"}, "end") + node("Slice", {"x", "at", "end"}, "s") + node("Relu", {"s"}, "y"), 1}};
  for (const auto& one : cases) {
    const Network network(load(file(ports + one.first)));
    CHECK(network.plan().depends_on_data == (one.second == 1));
    const auto allocations_for = [&](Index at) {
      const Tensor<Index> index = integers({at});
      float first = -1;
      const long count = allocations_in([&] { first = network.run({x, index})[0].view<float>()[0]; });
      CHECK(first == static_cast<float>(at));
      return count;
    };
    allocations_for(0);
    const long repeated = allocations_for(0);
    for (const Index at : {1, 2, 3}) CHECK(allocations_for(at) == repeated);
  }
}

TEST_CASE("run_into takes memory of the shape that the data gives") {
  const Network network(load(file(input("x", {4}) + node("NonZero", {"x"}, "y") + output("y", int64))));
  Tensor<Index> two({1, 2});
  network.run_into({two}, {Tensor<float>({4}, {0, 1, 0, 1})});
  CHECK(values_of(two) == std::vector<Index>{1, 3});
  CHECK_ERROR(network.run_into({two}, {Tensor<float>({4})}), "[1, 0]");
  CHECK(network.plan().outputs[0].shape == Shape{1, TensorInfo::open});
}

TEST_CASE("recurrences agree with the reference on every instruction set") {
  Random random(3);
  for (const Index batch : {1, 2, 7}) {
    const Index units = random.between(1, 70);
    const auto codes = [&](Index rows) {
      const Tensor<std::int8_t> values = random.tensor<std::int8_t>({1, rows, 4 * units}, -128, 127);
      return field(9, std::string(values.begin(), values.end()));
    };
    const Fields in_float = weights("w", random.tensor({1, 4 * units, 3})) +
                            weights("r", random.tensor({1, 4 * units, units}, -0.3, 0.3)) +
                            node("LSTM", {"x", "w", "r"}, "y");
    const Fields quantized = field(5, tensor_header("w", int8, {1, 3, 4 * units}) + codes(3)) +
                             field(5, tensor_header("r", int8, {1, units, 4 * units}) + codes(units)) +
                             field(5, tensor_header("z", int8, {1}) + field(9, "\3")) +
                             weights("s", Tensor<float>({1}, {0.002F})) +
                             node("DynamicQuantizeLSTM", {"x", "w", "r", "", "", "", "", "", "s", "z", "s", "z"}, "y",
                                  field(7, "com.microsoft"));
    const Tensor<float> x = random.tensor({3, batch, 3});
    for (const Fields& layer : {in_float, quantized}) {
      const Model model = load(file(input("x", x.shape()) + layer + output("y")));
      const Tensor<float> expected = Network(reference(), model).run(x);
      // A state that is quantised may round the other way.
      for (const auto& contexts : cpu_contexts())
        for (const Context& context : {contexts.first, contexts.second})
          CHECK(relative_error(Network(context, model).run(x), expected) < (layer == in_float ? 1e-5 : 2e-3));
    }
  }
}

}  // namespace
}  // namespace test::onnx

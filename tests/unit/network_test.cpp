// Models built in code, against the same operations called one by one.
#include <tenon/graph/plan/arena.hpp>
#include <thread>

#include "support.hpp"

namespace test {
namespace {

/// Builds a model, and works out each of its values on the reference device.
class RandomNetwork {
 public:
  RandomNetwork(unsigned seed, Layout layout) : random_(seed), layout_(layout) {
    const Index channels = random_.among<Index>({3, 8, 17}), height = random_.between(4, 9),
                width = random_.between(4, 9);
    input =
        random_.tensor(layout == Layout::nchw ? Shape{2, channels, height, width} : Shape{2, height, width, channels});
    values_.push_back({model.input("x", input.shape()), input});
    for (int layer = 0; layer < 12; ++layer) values_.push_back(add_layer());
    for (const Known& output : {values_.back(), any_value()}) {
      model.output(text("y", expected.size()), output.value);
      expected.push_back(output.tensor);
    }
  }

  Model model;
  Tensor<float> input;
  std::vector<Tensor<float>> expected;

 private:
  struct Known {
    Model::Value value;
    Tensor<float> tensor;
  };

  int channel_axis() const { return layout_ == Layout::nchw ? 1 : 3; }
  Known any_value() { return values_[detail::to_size(random_.between(0, detail::to_index(values_.size()) - 1))]; }
  Known like(const Known& x) {
    const Known other = any_value();
    return other.tensor.shape() == x.tensor.shape() ? other : x;
  }
  Tensor<float> by_channel(const Tensor<float>& values) const {
    return layout_ == Layout::nchw ? values.reshape({-1, 1, 1}) : values.view();
  }

  Known add_layer() {
    const Known x = random_.one_in(4) ? any_value() : values_.back(), other = like(x);
    const Index channels = x.tensor.shape()[channel_axis()];
    switch (random_.between(0, 9)) {
      case 0: return {model.add(other.value, x.value), add(reference(), other.tensor, x.tensor)};
      case 1: {
        const Activation activation = random_.activation();
        return {model.activate(x.value, activation), activate(reference(), x.tensor, activation)};
      }
      case 2: {
        const Activation gate =
            random_.among({Activation::sigmoid(), Activation::hard_sigmoid(), Activation::hard_sigmoid(0.2)});
        return {model.multiply(x.value, model.activate(x.value, gate)),
                x.tensor * activate(reference(), x.tensor, gate)};
      }
      case 3: {
        const auto scale = random_.tensor({channels}), shift = random_.tensor({channels}),
                   variance = random_.tensor({channels}, 0.5, 2);
        return {
            model.batch_norm(x.value, scale, shift, scale, variance, 0.1, layout_),
            (x.tensor - by_channel(scale)) / sqrt(by_channel(variance) + 0.1) * by_channel(scale) + by_channel(shift)};
      }
      case 4: return channels > 40 ? x : concatenated(x, other, random_.one_in(4) ? 2 : channel_axis());
      case 5: {
        const PoolOptions options{3, 1, 1, 1, false, false, layout_};
        return {model.max_pool(x.value, options), max_pool(reference(), x.tensor, options)};
      }
      case 6:
        return {model.subtract(x.value, model.global_average_pool(x.value, layout_)),
                x.tensor - global_average_pool(reference(), x.tensor, layout_)};
      default: return convolved(x, channels);
    }
  }

  Known concatenated(const Known& x, const Known& y, int axis) {
    const Index extent = x.tensor.shape()[axis];
    Tensor<float> both(detail::spliced(x.tensor.shape(), axis, 1, {2 * extent}));
    copy_into(reference(), both.slice(axis, 0, extent), x.tensor);
    copy_into(reference(), both.slice(axis, extent, 2 * extent), y.tensor);
    return {model.concat({x.value, y.value}, axis), both};
  }

  Known convolved(const Known& x, Index channels) {
    const Index side = random_.among<Index>({1, 3}), groups = random_.one_in(4) ? channels : 1;
    const Index outputs = groups > 1 || random_.one_in(2) ? channels : random_.among<Index>({1, 8, 20});
    const auto weights = random_.tensor({outputs, channels / groups, side, side}, -0.3, 0.3);
    const auto bias = random_.tensor({random_.one_in(2) ? outputs : 0});
    const ConvOptions options{1, Padding::same(), 1, groups, {}, layout_};
    if (outputs == channels && random_.one_in(4))
      return {model.conv_transpose2d(x.value, weights, bias, {options}),
              conv_transpose2d(reference(), x.tensor, weights, bias, {options})};
    return {model.conv2d(x.value, weights, bias, options), conv2d(reference(), x.tensor, weights, bias, options)};
  }

  Random random_;
  Layout layout_;
  std::vector<Known> values_;
};

std::vector<std::string> steps_of(const Model& model) {
  std::vector<std::string> steps;
  for (const PlanSummary::Step& step : Network(model).plan().steps)
    steps.push_back(detail::comma_separated(step.operations));
  return steps;
}

/// A residual block for pictures of any size.
Model residual_block(Random& random, const Shape& shape) {
  Model model;
  const auto x = model.conv2d(model.input("image", shape), random.tensor({16, 3, 3, 3}));
  const auto ones = random.tensor({16}, 1, 2);
  const auto y = model.batch_norm(model.conv2d(x, random.tensor({16, 16, 3, 3}), {}, {1, 1}), ones, ones, ones, ones);
  const auto pooled = model.flatten(model.global_average_pool(model.relu(model.add(x, y))));
  model.output("scores", model.dense(pooled, random.tensor({16, 5}), random.tensor({5}), Activation::relu6()));
  return model;
}

Model difference_and_product() {
  Model model;
  const auto a = model.input("a", {-1}), b = model.input("b", {-1});
  model.output("difference", model.subtract(a, b));
  model.output("product", model.multiply(a, b));
  return model;
}

TEST_CASE("random networks give what their operations give one by one", "[kernels]") {
  const std::vector<Context> devices = devices_under_test();
  for (unsigned seed = 0; seed < 100; ++seed) {
    const RandomNetwork random(seed, seed % 3 == 0 ? Layout::nhwc : Layout::nchw);
    const Context& context = devices[seed % devices.size()];
    CAPTURE(seed, name_of(context));
    const Outputs outputs = Network(context, random.model).run({random.input});
    for (std::size_t i = 0; i < outputs.size(); ++i) REQUIRE(relative_error(outputs[i], random.expected[i]) < 1e-4);
  }
}

TEST_CASE("batch norm, a residual and an activation fuse into one convolution") {
  Random random(70);
  CHECK(steps_of(residual_block(random, {1, 3, 12, 12})) ==
        std::vector<std::string>{"conv2d", "conv2d, batch_norm, add, relu", "global_average_pool", "dense"});
}

TEST_CASE("concatenation and constant layers cost no step") {
  Random random(71);
  Model model;
  const auto x = model.input("x", {1, 8, 6, 6});
  const auto weights = model.multiply(random.tensor({8, 8, 1, 1}), random.tensor({}));
  const auto left = model.conv2d(x, weights), right = model.conv2d(left, weights);
  model.output(
      "y", model.global_max_pool(model.concat({model.concat({left, right}, 1), model.max_pool(right, {3, 1, 1})}, 1)));
  CHECK(steps_of(model) == std::vector<std::string>{"conv2d", "conv2d", "max_pool", "global_max_pool"});
}

TEST_CASE("a chain of layers reuses its memory") {
  Model model;
  auto x = model.input("x", {1000, 64});
  for (int layer = 0; layer < 20; ++layer) x = model.softmax(x);
  model.output("y", x);
  CHECK(Network(model).plan().arena_bytes == 2 * 1000 * 64 * 4);
}

TEST_CASE("the arena never overlaps ranges that live at once") {
  Random random(72);
  std::vector<detail::LiveRange> ranges(GENERATE(200U, 4200U));  // each has an algorithm of its own
  for (detail::LiveRange& range : ranges) {
    const Index first = random.between(0, detail::to_index(ranges.size() / 3));
    range = {random.between(1, 5000), detail::to_size(first), detail::to_size(first + random.between(0, 8))};
  }
  const Index total = detail::place_in_arena(ranges);
  CHECK(total < 300'000);
  for (const detail::LiveRange& a : ranges) {
    REQUIRE((a.offset % 64 == 0 && a.offset + a.bytes <= total));
    const auto meets = [&](const detail::LiveRange& b) {
      return a.first_step <= b.last_step && b.first_step <= a.last_step && a.offset < b.offset + b.bytes &&
             b.offset < a.offset + a.bytes;
    };
    REQUIRE(std::count_if(ranges.begin(), ranges.end(), meets) == 1);
  }
}

TEST_CASE("a run allocates only its output, also between shapes that it has seen") {
  Random random(73);
  const Network network(Context("cpu", 2), residual_block(random, {-1, 3, -1, -1}));
  const auto wide = random.tensor({1, 3, 20, 60}), tall = random.tensor({2, 3, 50, 9});
  Tensor<float> scores = network.run(wide);
  network.run(tall);
  const std::function<void()> both = [&] { network.run(wide), network.run(tall); };
  const std::function<void()> in_place = [&] { network.run_into({scores}, {wide}); };
  CHECK(allocations_in(both) == 2);
  scores.fill(NAN);
  CHECK(allocations_in(in_place) == 0);
  CHECK(scores == network.run(wide));
}

TEST_CASE("inputs may be strided, and of another precision") {
  Random random(74);
  const Network network(residual_block(random, {1, 3, 10, 10}));
  const auto frame = random.tensor({1, 14, 16, 3});
  const auto crop = frame.slice(1, 2, 12).slice(2, 3, 13).permute({0, 3, 1, 2});
  const Tensor<float> expected = network.run(Tensor<float>(crop));
  CHECK(relative_error(network.run(crop), expected) < 1e-6);
  CHECK(relative_error(network.run(cast<double>(crop)), expected) < 1e-6);
  CHECK_ERROR(network.run(cast<std::uint8_t>(crop)), "but was given uint8");
  CHECK_ERROR(network.run(frame), "input 'image' must be float32 [1, 3, 10, 10], but was given float32 [1, 14, 16, 3]");
  CHECK_ERROR(network.run<double>(crop), "is float32, not float64");
}

TEST_CASE("inputs and outputs go by position or by name") {
  const Network network(difference_and_product());
  Tensor<float> five({1}, {5}), two({1}, {2}), spare({1});
  CHECK(network.run({five, two})[0].as<float>().item() == 3);
  CHECK(network.run({{"b", five}, {"a", two}})["difference"].as<float>().item() == -3);
  CHECK(network.run({five, {"a", two}})["difference"].as<float>().item() == -3);
  CHECK(network.run({five, two})["product"].as<float>().item() == 10);
  CHECK_ERROR(network.run({five}), "input 'b' (float32 [?]) was not given");
  CHECK_ERROR(network.run({five, two, two}), "takes 2 inputs, but was given 3");
  CHECK_ERROR(network.run({{"a", five}, {"a", two}}), "'a' was given twice");
  CHECK_ERROR(network.run({{"c", five}}), "no input called 'c': it has 'a', 'b'");
  CHECK_ERROR(network.run({five, two})["sum"], "no output called 'sum'");
  CHECK_ERROR(network.run({five, two})[2], "no output 2");
  CHECK_ERROR(network.run(five), "has 2 outputs");
  CHECK_ERROR(network.run_into({spare, five}, {five, two}), "output 'product': it overlaps");
  CHECK_ERROR(network.run({Tensor<float>({2}), Tensor<float>({3})}),
              "layer 'subtract_0' (subtract): shapes [2] and [3]");
  CHECK(network.plan().outputs[1].shape == Shape{TensorInfo::open});
  CHECK(network.plan({{4}, {1}}).outputs[1].shape == Shape{4});
}

TEST_CASE("weights can be inputs") {
  Model model;
  const auto x = model.input("x", {1, 1, 1, 2});
  model.output("y", model.conv2d(x, model.input("w", {1, 1, 1, 1})));
  const Network network(model);
  for (const float weight : {2.0F, 3.0F})
    CHECK(
        network.run({Tensor<float>({1, 1, 1, 2}, {1, 10}), Tensor<float>({1, 1, 1, 1}, {weight})})[0].as<float>()[1] ==
        10 * weight);
}

TEST_CASE("many threads run one network on changing shapes") {
  Random random(75);
  const Network network(Context("cpu", 2), residual_block(random, {1, 3, -1, -1}));
  std::vector<Tensor<float>> images, expected;
  for (Index side = 5; side < 25; ++side) {  // more shapes than a network keeps plans for
    images.push_back(random.tensor({1, 3, side, 8}));
    expected.push_back(network.run(images.back()));
  }
  std::atomic<int> wrong{0};
  std::vector<std::thread> threads;
  for (const std::size_t step : {1U, 3U, 7U})
    threads.emplace_back([&, step] {
      for (std::size_t i = 0; i < 30 * step; i += step) wrong += network.run(images[i % 20]) != expected[i % 20];
    });
  for (std::thread& thread : threads) thread.join();
  CHECK(wrong == 0);
}

TEST_CASE("a model refuses what it cannot mean") {
  Model model, other;
  const auto x = model.input("x", {2}), foreign = other.input("x", {2});
  CHECK_ERROR(Network(model), "no outputs");
  CHECK_ERROR(model.relu(foreign), "another model");
  CHECK_ERROR(model.input("x", {2}), "already has an input called 'x'");
  model.output("y", model.reshape(x, {3}));
  CHECK_ERROR(Network(model), "cannot reshape [2] to [3]");
}

TEST_CASE("a network lets go of plain weights only if nothing else has them") {
  const auto make = [] {
    Random random(90);
    Model model;
    model.output("y", model.dense(model.input("x", {9, 512}), random.tensor({512, 512})));
    return model;
  };
  const Context cpu("cpu", 1);
  const Tensor<float> x = Random(91).tensor({9, 512});
  const Model kept = make();
  const Network sharing(cpu, kept), owning(cpu, make());
  CHECK(relative_error(sharing.run(x), Network(reference(), kept).run(x)) < 1e-5);
  CHECK(same_bits(owning.run(x), sharing.run(x)));
  CHECK(owning.plan().peak_bytes() <= sharing.plan().peak_bytes());

  const Tensor<float> by_columns = Random(92).tensor({512, 9});  // other strides, for which it cannot plan again
  CHECK(same_bits(owning.run(by_columns.transpose()), sharing.run(by_columns.transpose())));
}

}  // namespace
}  // namespace test

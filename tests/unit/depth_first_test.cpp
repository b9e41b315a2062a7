// Steps that run depth-first, against the same steps on whole images. The kernel tests vouch for those.
#include <tenon/cpu/platform/cpu.hpp>

#include "support.hpp"

namespace test {
namespace {

Context with_cache(Index bytes, int threads) {
  auto device = std::make_shared<detail::Device>(detail::backend_of(Context("cpu", threads)));
  auto cpu = std::make_shared<detail::Cpu>(device->cpu->isa, threads);
  cpu->l2_bytes = bytes;
  device->cpu = cpu;
  return detail::make<Context>(std::shared_ptr<const detail::Device>(device));
}

class RandomImageLayers {
 public:
  explicit RandomImageLayers(unsigned seed) : random_(seed), channels_(random_.among<Index>({3, 8})) {
    input = random_.tensor({random_.among<Index>({1, 1, 2}), channels_, random_.between(120, 150), 40});
    Model::Value x = model.input("x", input.shape());
    for (int layer = 0; layer < 5; ++layer) x = add_layer(x);
    model.output("y", model.relu(pointwise(x, 8)));
  }

  Model model;
  Tensor<float> input;

 private:
  Model::Value conv(Model::Value x, Index outputs, Size2 kernel, ConvOptions options) {
    options.activation = random_.activation();
    const auto weights = random_.tensor({outputs, channels_ / options.groups, kernel.height, kernel.width}, -0.3, 0.3);
    return model.conv2d(x, weights, random_.tensor({outputs}), options);
  }
  Model::Value pointwise(Model::Value x, Index outputs) {
    const Model::Value y = conv(x, outputs, 1, {});
    channels_ = outputs;
    return y;
  }
  Size2 stride() { return {shrinks_left_ > 0 && random_.one_in(2) ? 1 + shrinks_left_-- : 1, 1}; }

  Model::Value add_layer(Model::Value x) {
    switch (random_.between(0, 7)) {
      case 0: return pointwise(x, random_.among<Index>({8, 16, 20}));
      case 1: {
        const Index side = random_.among<Index>({1, 3, 5});
        const Padding padding{random_.between(0, side - 1), side / 2, random_.between(0, side - 1), side / 2};
        return conv(x, channels_, side, {stride(), padding, random_.among<Index>({1, 1, 2}), channels_});
      }
      case 2: return conv(x, channels_, random_.among<Size2>({3, {7, 1}, {1, 3}}), {stride(), Padding::same()});
      case 3: return model.max_pool(x, {3, stride(), 1, 1, random_.one_in(2)});
      case 4: return model.average_pool(x, {3, stride(), 1, 1, random_.one_in(2), random_.one_in(2)});
      case 5: return model.add(x, conv(conv(x, channels_, 3, {1, 1, 1, channels_}), channels_, 1, {}));
      case 6: return model.multiply(x, random_.tensor({channels_, 1, 1}));
      default: {
        const Model::Value both = model.concat({conv(x, 8, 1, {}), conv(x, 16, 3, {1, 1})}, 1);
        channels_ = 24;
        return both;
      }
    }
  }

  Random random_;
  Index channels_, shrinks_left_ = 1;
};

TEST_CASE("steps give the same bits depth-first, on any number of threads", "[kernels][deep]") {
  const Context roomy = with_cache(Index{1} << 30, 1);
  std::string algorithms;
  for (unsigned seed = 0; seed < 60; ++seed) {
    const RandomImageLayers layers(seed);
    const Network whole(roomy, layers.model);
    const Tensor<float> expected = whole.run(layers.input);
    for (const PlanSummary::Step& step : whole.plan().steps) REQUIRE(!contains(step.algorithm, "depth-first"));
    for (const int threads : {1, 3}) {
      CAPTURE(seed, threads);
      const Network banded(with_cache(seed % 2 == 0 ? 96 << 10 : 192 << 10, threads), layers.model);
      for (const PlanSummary::Step& step : banded.plan().steps) algorithms += text(step.algorithm, threads, ';');
      Tensor<float> actual = banded.run(layers.input);
      CHECK(same_bits(actual, expected));
      CHECK(allocations_in([&] { banded.run_into({actual}, {layers.input}); }) == 0);
      CHECK(same_bits(actual, expected));
    }
  }
  // Each thread works out some rows again. Without vectors that costs so much that only some kernels are chained.
  CHECK(contains(algorithms, ", depth-first3"));
  for (const char* kernel : {"direct", "1x1 GEMM", "depthwise", "F(4,3)", "by channels", "element-wise"}) {
    CAPTURE(kernel);
    CHECK(contains(algorithms, text(kernel, ", depth-first1")));
    if (roomy.isa() != "scalar") CHECK(contains(algorithms, text(kernel, ", depth-first3")));
  }
}

TEST_CASE("a memory budget trades Winograd's larger weights away, or refuses", "[kernels][deep]") {
  Random random(70);
  Model model;
  const Tensor<float> image = random.tensor({1, 16, 16, 16});
  Model::Value x = model.conv2d(model.input("x", image.shape()), random.tensor({128, 16, 3, 3}), {}, {1, 1});
  x = model.conv2d(x, random.tensor({256, 128, 3, 3}), {}, {1, 1});  // 1.1 MB of weights
  model.output("y", x);
  const auto within = [&](Index bytes) {
    ContextOptions options{"cpu", 1};
    options.memory_budget = bytes;
    return Network(Context(options), model);
  };
  const Network free = within(0), tight = within(5 << 20);
  CHECK(contains(free.plan().steps[1].algorithm, "Winograd"));
  CHECK(contains(tight.plan().steps[0].algorithm, "Winograd"));
  CHECK(!contains(tight.plan().steps[1].algorithm, "Winograd"));
  CHECK(relative_error(tight.run(image), free.run(image)) < 5e-5);
  CHECK_ERROR(within(2 << 20), "needs at least 3 MB, but the memory budget is 2 MB");
  CHECK_ERROR(within(-1), "memory budget");
}

TEST_CASE("the concatenations of a dense block need no copies") {
  Random random(71);
  Model model;
  const Tensor<float> image = random.tensor({1, 8, 5, 5});
  std::vector<Model::Source> parts{model.conv2d(model.input("x", image.shape()), random.tensor({8, 8, 1, 1}))};
  for (Index channels = 8; channels <= 32; channels += 8)
    parts.emplace_back(model.conv2d(model.concat(parts, 1), random.tensor({8, channels, 1, 1})));
  model.output("y", model.global_average_pool(model.concat(parts, 1)));
  const Network network(model);
  CHECK(network.plan().steps.size() == 6);
  CHECK(relative_error(network.run(image), Network(reference(), model).run(image)) < 1e-5);
}

}  // namespace
}  // namespace test

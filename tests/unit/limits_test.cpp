// Files that ask for too much are refused before it is allocated.
#include "onnx_writer.hpp"
#include "support.hpp"

namespace test::onnx {
namespace {

Network planned(const std::string& bytes, const ModelLimits& limits = {}) {
  return Network(load_model(bytes.data(), bytes.size(), {{}, "", true, limits}));
}

Fields list(const std::string& name, std::initializer_list<Index> values) {
  return weights(name, Tensor<Index>({values.size()}, values));
}

std::string chain_of(int layers) {
  Fields graph = input("0", {1, 4}) + output(text(layers));
  for (int i = 0; i < layers; ++i) graph += node("Softmax", {text(i)}, text(i + 1));
  return file(graph);
}

TEST_CASE("each limit can be moved, and its refusal says how") {
  CHECK_ERROR(planned(chain_of(11), {10}),
              "limit of 10 layers: if the file is sound, raise LoadOptions::limits.layers");
  CHECK(planned(chain_of(10), {10}).plan().steps.size() == 10);
  CHECK_ERROR(planned(chain_of(1), {10, 3}), "--max-extent");
  CHECK(planned(chain_of(1), {10, 4}).plan().steps.size() == 1);

  const std::string cfg = "[net]\nwidth=256\nheight=256\nchannels=3\n[convolutional]\nfilters=64\nsize=1\n[maxpool]\n";
  CHECK_ERROR(planned(cfg, {1}), "--max-layers");
  CHECK_ERROR(planned(cfg, {2, 256, 10 << 20}), "but the limit is 10 MB");
  CHECK(planned(cfg, {2, 256, 100 << 20}).plan().peak_bytes() < 100 << 20);
}

TEST_CASE("the part of a window that only ever covers padding takes no memory") {
  const Fields window = attribute("kernel_shape", {100'001, 120}) + attribute("pads", {50'000, 0, 50'000, 0});
  const Fields graph = input("x", {1, 1, 1, 1500}) + node("MaxPool", {"x"}, "y", window) + output("y");
  CHECK(planned(file(graph)).plan().peak_bytes() < 200'000);
}

TEST_CASE("a small file cannot ask for a large memory") {
  const Fields x = input("x", {1, 1, 4, 4}), y = output("y"), huge = list("huge", {1, 1, 1 << 20, 1 << 20});
  const Fields window =
      attribute("kernel_shape", {1 << 27, 1}) + attribute("pads", {(1 << 27) - 1, 0, (1 << 27) - 1, 0});
  const Fields graph =
      GENERATE_COPY(huge + node("ConstantOfShape", {"huge"}, "y"), x + huge + node("Tile", {"x", "huge"}, "y"),
                    x + huge + node("Resize", {"x", "", "", "huge"}, "y"),
                    input("x", {1, 1, 1, 1}) + huge + node("Expand", {"x", "huge"}, "y"),
                    x + list("pads", {0, 0, 1 << 20, 1 << 20, 0, 0, 0, 0}) + node("Pad", {"x", "pads"}, "y"),
                    x + list("pads", {0, 0, 0, 0, 0, 0, 1 << 14, 1 << 14}) +
                        node("Pad", {"x", "pads"}, "y", field(5, field(1, "mode") + field(4, "reflect"))),
                    x + list("tall", {1, 1, 1 << 27, 1}) + node("Resize", {"x", "", "", "tall"}, "y"),
                    input("x", {1, 1, 1 << 20, 1}) + node("MaxPool", {"x"}, "y", window),
                    input("x", {1 << 20, 1 << 20}) + node("Relu", {"x"}, "y"),
                    input("x", {1 << 20, 1}) + input("w", {1, 1 << 20}) + node("MatMul", {"x", "w"}, "y"),
                    weights("a", Tensor<Index>({}, {0})) + weights("b", Tensor<Index>({}, {Index{1} << 40})) +
                        weights("c", Tensor<Index>({}, {1})) + node("Range", {"a", "b", "c"}, "y"));
  CHECK_ERROR(planned(file(graph + y), {100, 1 << 28, 256 << 20}), "LoadOptions::limits");
}

TEST_CASE("tensors that each fit the limit are refused together") {
  Fields graph = input("0", {1 << 18});
  for (int i = 1; i <= 20; ++i) graph += node("Exp", {"0"}, text(i)) + output(text(i));
  CHECK_ERROR(planned(file(graph), {100, 1 << 18, 20 << 20}), "--max-bytes");
  CHECK(planned(file(graph), {100, 1 << 18, 22 << 20}).outputs().size() == 20);
}

TEST_CASE("a long signal needs no tables") {
  const Fields x = input("x", {1, 1, 4'800'000}) + output("y");
  const Fields graph = GENERATE_COPY(node("AveragePool", {"x"}, "y", attribute("kernel_shape", {101})),
                                     node("MaxPool", {"x"}, "y", attribute("kernel_shape", {3})),
                                     list("size", {1, 1, 6'000'001}) + node("Resize", {"x", "", "", "size"}, "y"));
  const PlanSummary plan = planned(file(x + graph)).plan();
  CHECK(plan.table_bytes + plan.arena_bytes < 1 << 20);
}

TEST_CASE("tables count in the limit, the budget and the plan") {
  Fields graph = input("0", {1, 1, 1, 10'000});
  for (int i = 0; i < 100; ++i)
    graph +=
        list(text("size", i), {1, 1, 1, 10'001 + i}) + node("Resize", {text(i), "", "", text("size", i)}, text(i + 1));
  const std::string bytes = file(graph + output("100"));
  const PlanSummary plan = planned(bytes).plan();
  CHECK(plan.table_bytes > 100 * 10'000 * 24);
  CHECK(plan.peak_bytes() > plan.table_bytes);
  CHECK_ERROR(planned(bytes, {1000, 1 << 20, 16 << 20}), "needs at least 17 MB");  // and not all of them
  ContextOptions options;
  options.memory_budget = 16 << 20;
  CHECK_ERROR(Network(Context(options), load_model(bytes.data(), bytes.size())), "needs at least 17 MB");
}

TEST_CASE("packed weights are counted before they are made") {
  Fields graph = input("0", {1, 1024}) + weights("one", Tensor<float>({}, {1}));
  for (int i = 0; i < 50; ++i)
    graph += list(text("shape", i), {1024 + i, 1025 + i}) + node("Expand", {"one", text("shape", i)}, text('w', i)) +
             node("MatMul", {text(i), text('w', i)}, text(i + 1));
  const std::string bytes = file(graph + output("50"));
  LoadOptions options;
  options.limits = {1000, 1 << 20, 16 << 20};
  const Context scalar(ContextOptions{"cpu", 1, "scalar"});  // since wider panels have more padding
  CHECK_ERROR(Network(scalar, load_model(bytes.data(), bytes.size(), options)),
              "layer '4' (MatMul): the model needs at least 17 MB");
}

TEST_CASE("an input that is too large is refused, and the network still works") {
  const Network network = planned(file(input("x", {-1}) + node("Exp", {"x"}, "y") + output("y")), {10, 100});
  CHECK_ERROR(network.run(Tensor<float>({101})), "--max-extent");
  CHECK(values_of(network.run(Tensor<float>({2}))) == Floats{1, 1});
}

}  // namespace
}  // namespace test::onnx

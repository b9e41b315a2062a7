// Reading ONNX files. The meaning of each operator is tested against other runtimes, through the command.
#include "onnx_writer.hpp"
#include "support.hpp"

namespace test::onnx {
namespace {

Fields scaling(const Fields& factors) { return input("x", {2}) + factors + node("Mul", {"x", "w"}, "y") + output("y"); }

Floats run_on_ones(const Model& model) { return values_of(Network(model).run(Tensor<float>({2}, {1, 1}))); }

TEST_CASE("a model loads from a path or from memory") {
  const std::string bytes = file(scaling(weights("w", Tensor<float>({2}, {2, 3}))));
  const TemporaryFolder folder;
  CHECK(run_on_ones(load_model(folder.write("modèle 1.onnx", bytes))) == Floats{2, 3});
  CHECK(run_on_ones(load(bytes)) == Floats{2, 3});
  CHECK_ERROR(load_model(folder.path() + "/absent.onnx"), "absent.onnx");
  CHECK_ERROR(load_model(folder.path()), "cannot read");
}

TEST_CASE("the reader of one format refuses the others") {
  const TemporaryFolder folder;
  const std::string path = folder.write("model.onnx", file(scaling(weights("w", Tensor<float>({2}, {2, 3})))));
  CHECK(run_on_ones(load_onnx(path)) == Floats{2, 3});
  CHECK_ERROR(load_tflite(path), "ONNX");
  CHECK_ERROR(load_darknet(path), "ONNX");
  CHECK_ERROR(load_onnx(folder.write("net.cfg", "[net]\nwidth=1\n")), "Darknet");
}

TEST_CASE("every missing operator is listed at load") {
  const Fields graph = input("x", {2}) + node("Det", {"x"}, "a") + node("Relu", {"a"}, "b") +
                       node("Bernoulli", {"b"}, "c") + node("Det", {"c"}, "d") +
                       node("Relu", {"d"}, "y", field(7, "com.example")) + output("y");
  CHECK_ERROR(load(file(graph)), "3 operators that Tenon lacks: Bernoulli, Det, com.example.Relu");
}

TEST_CASE("nodes may come in any order, but not in a cycle") {
  const Fields ends = input("x", {2}) + output("y");
  CHECK(run_on_ones(load(file(ends + node("Add", {"a", "a"}, "y") + node("Neg", {"x"}, "a")))) == Floats{-2, -2});
  CHECK_ERROR(load(file(ends + node("Neg", {"a"}, "y") + node("Neg", {"y"}, "a"))), "cycle");
  CHECK_ERROR(load(file(ends + node("Neg", {"z"}, "y"))), "'z', which nothing writes");
}

TEST_CASE("old files list weights as inputs, and store them in typed fields") {
  const Fields typed =
      field(5, tensor_header("w", float16, {2}) + field(5, half(2).bits()) + field(5, half(0.5F).bits()));
  const Model model = load(file(scaling(typed) + input("w", {2}), 6));
  CHECK(model.inputs().size() == 1);
  CHECK(run_on_ones(model) == Floats{2, 0.5});
}

TEST_CASE("a half model keeps its types at the edges") {
  const Network network(load(file(input("x", {1}, float16) + node("Add", {"x", "x"}, "y") + output("y", float16))));
  const Tensor<half> x({1}, {half(1.5F)});
  CHECK(network.run({x})[0].type() == DataType::float16);
  CHECK(network.run(x).item() == 3);
}

TEST_CASE("shape arithmetic is folded for each input shape") {
  const Fields graph = input("x", {-1, 2, -1}) + weights("first", Tensor<Index>({}, {0})) +
                       weights("rest", integers({-1})) + node("Shape", {"x"}, "shape") +
                       node("Gather", {"shape", "first"}, "batch") +
                       node("Unsqueeze", {"batch"}, "list", attribute("axes", {0})) +
                       node("Concat", {"list", "rest"}, "target", attribute("axis", {0})) +
                       node("Reshape", {"x", "target"}, "flat") + node("Relu", {"flat"}, "y") + output("y");
  const Network network(load(file(graph, 11)));
  CHECK(network.run(Tensor<float>({3, 2, 4})).shape() == Shape{3, 8});
  CHECK(network.run(Tensor<float>({1, 2, 5})).shape() == Shape{1, 10});
  CHECK(network.plan({{3, 2, 4}}).steps.size() == 1);
}

TEST_CASE("a plan follows the values of an input that sets a shape") {
  const Network network(load(file(input("x", {6}) + input("to", {2}, int64) + node("Neg", {"to"}, "shape") +
                                  node("Reshape", {"x", "shape"}, "y") + output("y"))));
  for (const Index rows : {2, 3, 2})
    CHECK(network.run({Tensor<float>({6}), integers({-rows, 1})})[0].shape() == Shape{rows, 6 / rows});
  CHECK(contains(network.plan().caveat, "failed on made-up inputs"));
}

TEST_CASE("an index outside a tensor is an error, and the network still works") {
  const Network network(load(file(weights("table", Tensor<float>({2}, {5, 7})) + input("i", {1}, int64) +
                                  node("Gather", {"table", "i"}, "y") + output("y"))));
  CHECK_ERROR(network.run(integers({2})), "index 2 is outside");
  CHECK(network.run(integers({-1})).item() == 7);
}

TEST_CASE("external weights are found beside the model, and never outside its folder") {
  const TemporaryFolder folder;
  const float stored[] = {9, 2, 3};
  folder.write("model/w.bin", std::string(reinterpret_cast<const char*>(stored), sizeof stored));
  const auto bytes = [](const std::string& location) {
    const auto entry = [](const char* key, const std::string& value) {
      return field(13, field(1, key) + field(2, value));
    };
    return file(scaling(field(
        5, tensor_header("w", float32, {2}) + field(14, 1) + entry("location", location) + entry("offset", "4"))));
  };
  const auto with = [&](const std::string& location) {
    return load_model(folder.write("model/m.onnx", bytes(location)));
  };
  CHECK(run_on_ones(with("w.bin")) == Floats{2, 3});
  CHECK_ERROR(with("lost.bin"), "lost.bin");
  CHECK_ERROR(with("../model/w.bin"), "outside the model's folder");
  CHECK_ERROR(with(folder.path() + "/model/w.bin"), "outside the model's folder");
  CHECK_ERROR(load(bytes("w.bin")), "load the model from its path");
}

TEST_CASE("other kinds of file are called what they are") {
  CHECK_ERROR(load(""), "empty");
  CHECK_ERROR(load("version https://git-lfs.github.com/spec/v1\n"), "Git LFS");
  CHECK_ERROR(load("\n<!DOCTYPE html>"), "web page");
  CHECK_ERROR(load("PK\3\4 archive/data.pkl"), "PyTorch checkpoint");
  CHECK_ERROR(load("\x80\2"), "PyTorch checkpoint");
  CHECK_ERROR(load("PK\3\4 metadata.json{\"keras_version\""), "Keras checkpoint");
  CHECK_ERROR(load(std::string("\x48\0\0\0\0\0\0\0{\"w\":", 13)), "PyTorch checkpoint");
  CHECK_ERROR(load("\x89HDF"), "Keras checkpoint");
  CHECK_ERROR(load("PK\3\4"), "archive");
  CHECK_ERROR(load("Shopping: eggs, milk"), "give an ONNX or TFLite file");
  CHECK_ERROR(load(file(scaling(field(5, tensor_header("w", float32, {1 << 30, 1 << 20}))))), "but has 0");
}

TEST_CASE("a cut-off or damaged file gives an error or a result, never a crash") {
  Random random(80);
  const std::string good = file(input("x", {1, 2, 5, 5}) + weights("w", random.tensor({2, 2, 1, 1})) +
                                    node("Conv", {"x", "w"}, "a", attribute("strides", {2, 1})) +
                                    node("Pad", {"a"}, "b", attribute("pads", {0, 0, 1, 1, 0, 0, 1, 1})) +
                                    node("MaxPool", {"b"}, "c", attribute("kernel_shape", {2, 2})) +
                                    node("Concat", {"c", "c"}, "d", attribute("axis", {1})) +
                                    node("Transpose", {"d"}, "y", attribute("perm", {0, 2, 3, 1})) + output("y"),
                                10);
  const auto outcome = [](const std::string& bytes) {
    return error_from([&] { Network(load(bytes)).run(Tensor<float>({1, 2, 5, 5})); });
  };
  REQUIRE(outcome(good) == "(no error)");
  for (std::size_t size = 0; size < good.size(); ++size) REQUIRE(outcome(good.substr(0, size)) != "(no error)");
  int refused = 0;
  for (std::size_t position = 0; position < good.size(); ++position) {
    std::string damaged = good;
    damaged[position] = static_cast<char>(damaged[position] ^ (1 << position % 3));
    refused += outcome(damaged) != "(no error)";
  }
  CHECK(refused > 100);
}

}  // namespace
}  // namespace test::onnx

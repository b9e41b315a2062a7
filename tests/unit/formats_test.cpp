// TFLite and Darknet from memory, and damaged. The meaning of each operator is tested through the command.
#include <locale>

#include "flat_writer.hpp"
#include "support.hpp"

namespace test {
namespace {

/// A 1x1 convolution with the sparse int8 weights [[0, 2], [3, 0]] / 2, and then a reshape.
std::string small_tflite() {
  FlatWriter w;
  const auto listed =
      w.tables({{{1, 2}},
                {{1, 1}},
                {{1, 1}},
                {{0, 1}, {2, 1}, {3, w.table({{0, w.list({0, 1, 2})}})}, {4, 1}, {5, w.table({{0, w.list({1, 0})}})}}});
  const auto tensors = w.tables({{{0, w.list({1, 2, 1, 2})}},
                                 {{0, w.list({2, 1, 1, 2})},
                                  {1, 9},
                                  {2, 1},
                                  {4, w.table({{2, w.list<float>({0.5})}})},
                                  {6, w.table({{0, w.list({0, 1, 2, 3})}, {2, listed}})}},
                                 {},
                                 {}});
  const auto steps = w.tables({{{1, w.list({0, 1, -1})}, {2, w.list({2})}, {4, w.table({{1, 1}, {2, 1}})}},
                               {{0, 1}, {1, w.list({2})}, {2, w.list({3})}, {4, w.table({{0, w.list({-1})}})}}});
  const auto graphs = w.tables({{{0, tensors}, {1, w.list({0})}, {2, w.list({3})}, {3, steps}}});
  return w.finish(w.table({{0, 3},
                           {1, w.tables({{{0, 3}}, {{0, 22}}})},
                           {2, graphs},
                           {4, w.tables({{}, {{0, w.list<std::int8_t>({2, 3})}}})}}));
}

Floats run_on_count(const Model& model, const Shape& shape) {
  return values_of(Network(model).run(Tensor<float>(shape, {1, 2, 3, 4})));
}

TEST_CASE("a TFLite model loads from memory of any alignment") {
  const std::string shifted = ' ' + small_tflite();
  const Model model = load_model(shifted.data() + 1, shifted.size() - 1);
  CHECK(model.format() == ModelFormat::tflite);
  CHECK(run_on_count(model, {1, 2, 1, 2}) == Floats{2, 1.5, 4, 4.5});
}

TEST_CASE("a cut-off or damaged TFLite file gives an error or a result, never a crash") {
  const std::string good = small_tflite();
  const auto is_refused = [](const std::string& bytes) {
    const std::vector<char> exact(bytes.begin(), bytes.end());  // for the sanitizer to guard
    return error_from([&] { run_on_count(load_model(exact.data(), exact.size()), {1, 2, 1, 2}); }) != "(no error)";
  };
  std::size_t refused = 0;
  for (std::size_t size = 0; size < good.size(); ++size) refused += is_refused(good.substr(0, size));
  CHECK(refused + 4 > good.size());  // it ends in padding
  for (std::size_t position = 0; position < good.size(); ++position) {
    std::string damaged = good;
    damaged[position] = static_cast<char>(damaged[position] ^ (1 << position % 3));
    refused += is_refused(damaged);
  }
  CHECK(refused > good.size() * 3 / 2);
}

TEST_CASE("a Darknet model loads from memory, in any locale") {
  struct Comma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
  };
  const std::string cfg =
      "[net]\nwidth=2\nheight=2\nchannels=1\n[conv]\nactivation=linear\n[upsample]\nstride=1\nscale=0.5";
  const float weights[] = {0, 0, 0, 0, 1, 4};  // a header of version 0.0, the bias and the weight
  const std::locale before = std::locale::global(std::locale(std::locale::classic(), new Comma));
  const Model model = load_model(cfg.data(), cfg.size(), weights, sizeof weights);
  std::locale::global(before);
  CHECK(run_on_count(model, {1, 1, 2, 2}) == Floats{2.5, 4.5, 6.5, 8.5});
  CHECK(run_on_count(load_model(cfg.data(), cfg.size(), weights, sizeof weights, {{"convolutional_0"}}),
                     {1, 1, 2, 2}) == Floats{5, 9, 13, 17});
  CHECK_ERROR(load_model(cfg.data(), cfg.size()), "give its weights too");
  for (std::size_t size = 0; size < sizeof weights; ++size)
    CHECK_ERROR(load_model(cfg.data(), cfg.size(), weights, size), "cut off");
}

}  // namespace
}  // namespace test

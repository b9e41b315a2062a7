// Rates count the multiplications of the definition, so Winograd can exceed the processor's peak.
#include "measure.hpp"

namespace bench {
namespace {

struct Layer {
  Index side, inputs, outputs, kernel;
  Index stride = 1, groups = 1;

  tenon::ConvOptions options() const {
    return {stride, tenon::Padding::same(), 1, groups, tenon::Activation::relu(), tenon::Layout::nhwc};
  }
};

void conv2d(benchmark::State& state, const Layer& layer) {
  const auto x = random_tensor({1, layer.side, layer.side, layer.inputs});
  const auto weights = random_tensor({layer.outputs, layer.inputs / layer.groups, layer.kernel, layer.kernel});
  const auto op =
      tenon::prepare_conv2d(context_for(state), x.shape(), weights, random_tensor({layer.outputs}), layer.options());
  measure(state, op, op.output_shape()[1] * op.output_shape()[2] * weights.shape().elements(), x);
}

void conv_transpose2d(benchmark::State& state, const Layer& layer) {
  const auto x = random_tensor({1, layer.side, layer.side, layer.inputs});
  const auto weights = random_tensor({layer.inputs, layer.outputs, layer.kernel, layer.kernel});
  measure(state, tenon::prepare_conv_transpose2d(context_for(state), x.shape(), weights, {}, {layer.options()}),
          layer.side * layer.side * weights.shape().elements(), x);
}

BENCHMARK_CAPTURE(conv2d, first_7x7, {224, 3, 64, 7, 2})->Apply(by_threads);
BENCHMARK_CAPTURE(conv2d, early_1x1, {56, 64, 256, 1})->Apply(by_threads);
BENCHMARK_CAPTURE(conv2d, late_1x1, {7, 2048, 512, 1})->Apply(by_threads);
BENCHMARK_CAPTURE(conv2d, early_3x3, {56, 64, 64, 3})->Apply(by_threads);
BENCHMARK_CAPTURE(conv2d, late_3x3, {7, 512, 512, 3})->Apply(by_threads);
BENCHMARK_CAPTURE(conv2d, strided_3x3, {56, 128, 128, 3, 2})->Apply(by_threads);
BENCHMARK_CAPTURE(conv2d, grouped_3x3, {28, 256, 256, 3, 1, 32})->Apply(by_threads);
BENCHMARK_CAPTURE(conv2d, depthwise_3x3, {56, 144, 144, 3, 1, 144})->Apply(by_threads);
BENCHMARK_CAPTURE(conv2d, depthwise_5x5, {14, 240, 240, 5, 1, 240})->Apply(by_threads);
BENCHMARK_CAPTURE(conv_transpose2d, doubling_4x4, {32, 128, 64, 4, 2})->Apply(by_threads);

}  // namespace
}  // namespace bench

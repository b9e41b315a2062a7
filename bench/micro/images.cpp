// Pooling and resizing. Rates count the whole input, also where an operation skips some of it.
#include "measure.hpp"

namespace bench {
namespace {

using tenon::Interpolation;
using tenon::Layout;
using tenon::Shape;

void max_pool(benchmark::State& state, const Shape& image, const tenon::PoolOptions& options) {
  measure(state, tenon::prepare_max_pool(context_for(state), image, options), 0, random_tensor(image));
}
void average_pool(benchmark::State& state, const Shape& image, const tenon::PoolOptions& options) {
  measure(state, tenon::prepare_average_pool(context_for(state), image, options), 0, random_tensor(image));
}
void global_average_pool(benchmark::State& state, const Shape& image, Layout layout) {
  measure(state, tenon::prepare_global_average_pool(context_for(state), image, layout), 0, random_tensor(image));
}
void resize(benchmark::State& state, const Shape& image, tenon::Size2 size, Interpolation interpolation,
            bool antialias = false) {
  tenon::ResizeOptions options{interpolation};
  options.antialias = antialias;
  options.layout = image[1] == 3 ? Layout::nchw : Layout::nhwc;
  measure(state, tenon::prepare_resize(context_for(state), image, size, options), 0, random_tensor(image));
}

BENCHMARK_CAPTURE(max_pool, frame_4x4, {1, 3, 1920, 2560}, {4})->Apply(by_threads);
BENCHMARK_CAPTURE(max_pool, features_3x3, {1, 112, 112, 64}, {3, 2, 1, 1, false, false, Layout::nhwc})
    ->Apply(by_threads);
BENCHMARK_CAPTURE(average_pool, features_3x3, {1, 35, 35, 256}, {3, 1, 1, 1, false, false, Layout::nhwc})
    ->Apply(by_threads);
BENCHMARK_CAPTURE(global_average_pool, planar, {1, 96, 56, 56}, Layout::nchw)->Apply(by_threads);
BENCHMARK_CAPTURE(global_average_pool, interleaved, {1, 56, 56, 96}, Layout::nhwc)->Apply(by_threads);
BENCHMARK_CAPTURE(resize, frame_bilinear, {1, 3, 1920, 2560}, {480, 640}, Interpolation::bilinear)->Apply(by_threads);
BENCHMARK_CAPTURE(resize, frame_antialiased, {1, 1920, 2560, 3}, {480, 640}, Interpolation::bilinear, true)
    ->Apply(by_threads);
BENCHMARK_CAPTURE(resize, photo_bicubic, {1, 3, 240, 320}, {480, 640}, Interpolation::bicubic)->Apply(by_threads);
BENCHMARK_CAPTURE(resize, features_nearest, {1, 40, 40, 128}, {80, 80}, Interpolation::nearest)->Apply(by_threads);

}  // namespace
}  // namespace bench

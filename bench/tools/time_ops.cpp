// Times typical operations on one device, with the data already there. It is part of tools/report.sh.
// Usage: time-ops DEVICE
#include <cstdio>

#include "../random_tensor.hpp"
#include "../turns.hpp"

namespace {

using bench::random_tensor;
using tenon::Index;
using tenon::Layout;
using tenon::detail::text;

/// Reports GFLOP/s if there are `macs`, and otherwise GB/s. Returns the seconds for one run.
template <class... Inputs>
double time_op(const std::string& name, tenon::PreparedOp<float> op, Index macs,
               const tenon::DeviceTensor<float>& input, const Inputs&... more) {
  const auto batch_of = [&](int runs) {
    const double seconds = tenon::detail::seconds_for([&] {
      for (int run = 0; run < runs; ++run) op.run(input, more...);
      input.context().wait();
    });
    return seconds / runs;
  };
  const int runs = batch_of(1) < 0.002 ? 10 : 1;  // or the wait would be most of the time
  const double seconds = bench::median({batch_of(runs), batch_of(runs), batch_of(runs)});
  const Index bytes = 4 * (input.shape().elements() + op.output_shape().elements());
  std::printf("%-34s %10.3f ms %9.1f %-8s %s\n", name.c_str(), 1000 * seconds,
              static_cast<double>(macs > 0 ? 2 * macs : bytes) / seconds / 1e9, macs > 0 ? "GFLOP/s" : "GB/s",
              op.algorithm().c_str());
  return seconds;
}

void time_convolution(const tenon::Context& device, Index side, Index inputs, Index outputs, Index kernel, Index stride,
                      Index groups = 1) {
  const auto weights = random_tensor({outputs, inputs / groups, kernel, kernel});
  const auto image = random_tensor({1, side, side, inputs}).to(device);
  time_op(text(groups > 1 ? "depthwise " : "conv ", kernel, 'x', kernel, '/', stride, ", ", inputs, " to ", outputs,
               " at ", side),
          prepare_conv2d(device, image.shape(), weights, {},
                         {stride, kernel / 2, 1, groups, tenon::Activation::relu(), Layout::nhwc}),
          side / stride * side / stride * weights.shape().elements(), image);
}

}  // namespace

int main(int argc, char** argv) try {
  const tenon::Context device(argc > 1 ? argv[1] : "gpu");
  for (Index n = 256; n <= 4096; n *= 2) {
    const auto a = random_tensor({n, n}).to(device), b = random_tensor({n, n}).to(device);
    if (time_op(text("GEMM ", n), tenon::prepare_matmul(device, a.shape(), b.shape()), n * n * n, a, b) > 0.02) break;
  }
  time_convolution(device, 224, 3, 64, 7, 2);
  time_convolution(device, 56, 64, 256, 1, 1);
  time_convolution(device, 56, 64, 64, 3, 1);
  time_convolution(device, 14, 256, 256, 3, 1);
  time_convolution(device, 7, 2048, 512, 1, 1);
  time_convolution(device, 56, 144, 144, 3, 1, 144);
  const auto frame = random_tensor({1, 3, 1920, 2560}).to(device);
  time_op("max pool 4x4 of a frame", prepare_max_pool(device, frame.shape(), {4}), 0, frame);
  time_op("bilinear resize of a frame", prepare_resize(device, frame.shape(), {480, 640}), 0, frame);
  time_op("ReLU of a frame", prepare_relu(device, frame.shape()), 0, frame);
  time_op("softmax along a frame's rows", prepare_softmax(device, frame.shape()), 0, frame);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

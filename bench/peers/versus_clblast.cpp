// Times Tenon and CLBlast in turns on the first OpenCL device, with the data already there, and checks that they agree.
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast.h>

#include <cmath>
#include <cstdio>
#include <string>

#include "../random_tensor.hpp"
#include "../turns.hpp"

namespace {

using tenon::Tensor;
using Size = std::size_t;

void expect(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

class Peer {
 public:
  Peer() {
    cl_platform_id platform = nullptr;
    cl_device_id device = nullptr;
    expect(clGetPlatformIDs(1, &platform, nullptr) == CL_SUCCESS &&
               clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr) == CL_SUCCESS,
           "there is no OpenCL device");
    context_ = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    queue = clCreateCommandQueue(context_, device, 0, nullptr);
  }

  /// The buffer lives until the program ends.
  cl_mem upload(Tensor<float> values) const {
    return clCreateBuffer(context_, CL_MEM_COPY_HOST_PTR, values.size() * sizeof(float), values.data(), nullptr);
  }
  Tensor<float> download(cl_mem buffer, const tenon::Shape& shape) const {
    Tensor<float> values(shape);
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, values.size() * sizeof(float), values.data(), 0, nullptr, nullptr);
    return values;
  }
  void finish(clblast::StatusCode status) const {
    expect(status == clblast::StatusCode::kSuccess && clFinish(queue) == CL_SUCCESS, "CLBlast failed");
  }

  cl_command_queue queue;

 private:
  cl_context context_;
};

class Comparison {
 public:
  Comparison() {
    std::printf("On %s\n\n| Operation | Tenon, GFLOP/s | CLBlast, GFLOP/s | Ratio |\n|---|--:|--:|--:|\n",
                gpu_.gpu_name().c_str());
  }

  void gemm(Size n) {
    const auto a = bench::random_tensor({n, n}), b = bench::random_tensor({n, n});
    cl_mem their_a = peer_.upload(a), their_b = peer_.upload(b), their_c = peer_.upload(a);
    compare(
        "GEMM " + std::to_string(n) + "³", n * n * n, tenon::prepare_matmul(gpu_, a.shape(), b.shape()), their_c,
        [&] {
          return clblast::Gemm(clblast::Layout::kRowMajor, clblast::Transpose::kNo, clblast::Transpose::kNo, n, n, n,
                               1.0F, their_a, 0, n, their_b, 0, n, 0.0F, their_c, 0, n, &peer_.queue);
        },
        a.to(gpu_), b.to(gpu_));
  }

  /// Each library gets the image in its own layout. A plain 1x1 convolution is CLBlast's GEMM, which is faster.
  void convolution(Size side, Size inputs, Size outputs, Size kernel, Size stride) {
    const auto x = bench::random_tensor({1, inputs, side, side}),
               w = bench::random_tensor({outputs, inputs, kernel, kernel});
    const auto op = tenon::prepare_conv2d(gpu_, x.shape(), w, {}, {stride, kernel / 2});
    const Size pixels = side / stride * side / stride, pad = kernel / 2;
    cl_mem their_x = peer_.upload(x), their_w = peer_.upload(w),
           their_y = peer_.upload(Tensor<float>(op.output_shape()));
    const std::string name = tenon::detail::text(kernel, "×", kernel, stride > 1 ? "/2" : "", ", ", inputs, " to ",
                                                 outputs, " at ", side, "²");
    compare(
        name, pixels * w.size(), op, their_y,
        [&] {
          if (kernel == 1 && stride == 1)
            return clblast::Gemm(clblast::Layout::kRowMajor, clblast::Transpose::kNo, clblast::Transpose::kNo, outputs,
                                 pixels, inputs, 1.0F, their_w, 0, inputs, their_x, 0, pixels, 0.0F, their_y, 0, pixels,
                                 &peer_.queue);
          return clblast::Convgemm<float>(clblast::KernelMode::kCrossCorrelation, inputs, side, side, kernel, kernel,
                                          pad, pad, stride, stride, 1, 1, outputs, 1, their_x, 0, their_w, 0, their_y,
                                          0, &peer_.queue);
        },
        x.permute({0, 2, 3, 1}).to(gpu_).permute({0, 3, 1, 2}));
  }

  void conclude() const { std::printf("\nGeometric mean of the ratios: %.2f\n", std::exp(log_ratios_ / count_)); }

 private:
  template <class Theirs, class... Inputs>
  void compare(const std::string& name, Size macs, tenon::PreparedOp<float> op, cl_mem their_result,
               const Theirs& theirs, const Inputs&... inputs) {
    const bench::Turns turns(5, {[&] { op.run(inputs...), gpu_.wait(); }, [&] { peer_.finish(theirs()); }});
    const Tensor<float> expected = peer_.download(their_result, op.output_shape());
    expect(reduce_max(abs(op.run(inputs...).to_host() - expected)).item() <= 2e-4F * reduce_max(abs(expected)).item(),
           "the results differ");
    const double giga_operations = 2e-9 * static_cast<double>(macs);
    std::printf("| %s | %.1f | %.1f | %.2f |\n", name.c_str(), giga_operations / turns.seconds(0),
                giga_operations / turns.seconds(1), turns.ratio(1));
    static_cast<void>(std::fflush(stdout));
    log_ratios_ += std::log(turns.ratio(1));
    ++count_;
  }

  tenon::Context gpu_{"opencl:0"};
  Peer peer_;
  double log_ratios_ = 0;
  int count_ = 0;
};

}  // namespace

int main() try {
  Comparison comparison;
  for (const Size n : {256U, 512U, 1024U}) comparison.gemm(n);
  // The shapes of ResNet-50: its first layer, and each kind of layer in each stage.
  comparison.convolution(224, 3, 64, 7, 2);
  for (Size side = 56, width = 64; side >= 7; side /= 2, width *= 2) {
    comparison.convolution(side, 4 * width, width, 1, 1);
    comparison.convolution(side, width, width, 3, 1);
    comparison.convolution(side, width, 4 * width, 1, 1);
    if (side < 56) comparison.convolution(2 * side, width, width, 3, 2);
  }
  comparison.conclude();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

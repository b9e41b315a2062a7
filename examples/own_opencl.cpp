// Tenon in an application's own OpenCL context. The application fills a buffer with a camera's frame, Tenon turns that
// into a network's input and runs the network, and the application reads the scores from Tenon's buffer.
//
// Usage: own-opencl MODEL, for a model of grey 28 by 28 images such as examples/digits/digits.onnx
#define CL_TARGET_OPENCL_VERSION 120
#include <cstdio>
#include <stdexcept>
#include <tenon/opencl.hpp>
#include <tenon/tenon.hpp>

namespace {

void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("OpenCL failed with error " + std::to_string(status));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: own-opencl MODEL");
  constexpr tenon::Index side = 56;
  tenon::Tensor<std::uint8_t> picture({side, side});
  for (tenon::Index y = 8; y < 48; ++y) std::fill_n(&picture(y, 25), 6, 255);  // a 1

  // What the application has already.
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  cl_int status = CL_SUCCESS;
  check(clGetPlatformIDs(1, &platform, nullptr));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
  check(status);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
  check(status);
  cl_mem frame_buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, picture.size(), nullptr, &status);
  check(status);

  const tenon::Context gpu = tenon::context_on(queue);
  const tenon::Network network(gpu, tenon::load_model(argv[1]));
  const tenon::DeviceFrame frame{tenon::wrap_opencl_buffer<std::uint8_t>(gpu, frame_buffer, picture.shape()), side,
                                 tenon::PixelFormat::gray};
  tenon::PreprocessOptions options;
  options.channels = tenon::PixelFormat::gray;

  // For each frame. All of it is on one queue, in this order.
  check(clEnqueueWriteBuffer(queue, frame_buffer, CL_FALSE, 0, picture.size(), picture.data(), 0, nullptr, nullptr));
  const tenon::OpenClBuffer scores = tenon::opencl_buffer_of(network.run(tenon::preprocess(frame, 28, options)));
  tenon::Tensor<float> result({10});
  check(clEnqueueReadBuffer(queue, scores.buffer, CL_TRUE, scores.offset, scores.size, result.data(), 0, nullptr,
                            nullptr));

  const tenon::GpuActivity activity = gpu.gpu_activity();
  std::printf("Read %d on %s, with %d transfers\n", static_cast<int>(tenon::argmax(result, 0).item()),
              gpu.gpu_name().c_str(), static_cast<int>(activity.uploads + activity.downloads));

  // Tenon has retained what it uses.
  clReleaseMemObject(frame_buffer);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

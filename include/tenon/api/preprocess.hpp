// Turns camera frames into a network's input.
#pragma once

#include "tenon/api/call.hpp"
#include "tenon/api/device_frame.hpp"

namespace tenon {
namespace detail {
template <int>
class FrameRunner;
}

/// preprocess(), made ready for frames of one size and format. It is a cheap, shared handle, and run_into allocates
/// nothing. The work on a Frame is the CPU's, also for a GPU context, and that on a DeviceFrame its device's.
class Preprocessor {
 public:
  TENON_API Preprocessor(const Context& context, Size2 frame_size, PixelFormat format, Size2 input_size,
                         const PreprocessOptions& options = {});
  // No move operations, so that no handle is ever empty.
  Preprocessor(const Preprocessor&) = default;
  Preprocessor& operator=(const Preprocessor&) = default;

  /// A batch of one image.
  TENON_API const Shape& output_shape() const;
  TENON_API const Placement& placement() const;

  /// The output may be strided, as one image of a batch is.
  TENON_API void run_into(const AnyMutableView& output, const Frame& frame) const;
  TENON_LAZY Tensor<float> run(const Frame& frame) const {
    Tensor<float> output(detail::DenseStorage(DataType::float32, output_shape()));
    run_into(output, frame);
    return output;
  }
  TENON_API DeviceTensor<float> run(const DeviceFrame& frame) const;

 private:
  std::shared_ptr<const detail::FrameRunner<0>> runner_;
};

/// Crops, resizes, converts the colours and normalises, in one pass.
TENON_LAZY Tensor<float> preprocess(const Context& context, const Frame& frame, Size2 input_size,
                                    const PreprocessOptions& options = {}) {
  return Preprocessor(context, frame.size, frame.format, input_size, options).run(frame);
}
TENON_LAZY Tensor<float> preprocess(const Frame& frame, Size2 input_size, const PreprocessOptions& options = {}) {
  return preprocess(Context(), frame, input_size, options);
}

/// The same where the frame is. The result stays there, ready for Network::run.
TENON_LAZY DeviceTensor<float> preprocess(const DeviceFrame& frame, Size2 input_size,
                                          const PreprocessOptions& options = {}) {
  return Preprocessor(frame.bytes.context(), frame.size, frame.format, input_size, options).run(frame);
}

/// The input's size is that of `output`.
TENON_LAZY void preprocess_into(const Context& context, const AnyMutableView& output, const Frame& frame,
                                const PreprocessOptions& options = {}) {
  const Shape image = detail::as_nchw("preprocess_into", output.raw().desc, options.layout).shape;
  Preprocessor(context, frame.size, frame.format, {image[2], image[3]}, options).run_into(output, frame);
}

}  // namespace tenon

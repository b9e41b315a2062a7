// Turns camera frames into a network's input.
#pragma once

#include "tenon/api/call.hpp"
#include "tenon/api/device_frame.hpp"
#include "tenon/ops/warp.hpp"
#include "tenon/vision/placement.hpp"

namespace tenon {
namespace detail {
template <int>
class FrameRunner;

template <class T>
constexpr DataType input_type_of() {
  static_assert(std::is_same_v<T, float> || is_quantized_type(data_type_of<T>()),
                "preprocessing gives float, uint8_t or int8_t");
  return data_type_of<T>();
}

/// Plain levels, in the way of warp_affine().
TENON_LAZY PreprocessOptions warping_by(const Affine& transform, const WarpOptions& given, PixelFormat format) {
  if (given.interpolation != Interpolation::bilinear)
    fail("a frame is warped only bilinearly: for nearest, view it as a tensor");
  PreprocessOptions options;
  options.antialias = false;
  options.channels = format == PixelFormat::gray ? format : PixelFormat::rgb;
  options.layout = given.layout;
  options.bar_level = element_from<std::uint8_t>(given.fill);
  options.transform = transform;
  options.border = given.border;
  return options;
}

}  // namespace detail

/// preprocess(), made ready for frames of one size and format. It is a cheap, shared handle, and run_into allocates
/// nothing. The work on a Frame is the CPU's, also for a GPU context, and that on a DeviceFrame its device's.
class Preprocessor {
 public:
  /// Plans the filters for frames of this size and format.
  TENON_API Preprocessor(const Context& context, Size2 frame_size, PixelFormat format, Size2 input_size,
                         const PreprocessOptions& options = {});
  // No move operations, so that no handle is ever empty.
  Preprocessor(const Preprocessor&) = default;
  Preprocessor& operator=(const Preprocessor&) = default;

  /// A batch of one image.
  TENON_API const Shape& output_shape() const;
  /// Where a frame lands in the input, and the way back.
  TENON_API const Placement& placement() const;

  /// The output holds float, uint8_t or int8_t. It may be strided, as one image of a batch is.
  TENON_API void run_into(const AnyMutableView& output, const Frame& frame) const;
  /// The same into a new tensor.
  template <class T = float>
  Tensor<T> run(const Frame& frame) const {
    auto output = detail::make<Tensor<T>>(detail::DenseStorage(detail::input_type_of<T>(), output_shape()));
    run_into(output, frame);
    return output;
  }
  /// The same where the frame is.
  template <class T = float>
  DeviceTensor<T> run(const DeviceFrame& frame) const {
    return detail::make<DeviceTensor<T>>(run_on_device(frame, detail::input_type_of<T>()));
  }

 private:
  TENON_API detail::DeviceStorage run_on_device(const DeviceFrame& frame, DataType type) const;

  std::shared_ptr<const detail::FrameRunner<0>> runner_;
};

/// Crops, resizes, converts the colours and normalises, in one pass. T is float, or uint8_t or int8_t as
/// PreprocessOptions::quantization says.
template <class T = float>
Tensor<T> preprocess(const Context& context, const Frame& frame, Size2 input_size,
                     const PreprocessOptions& options = {}) {
  return Preprocessor(context, frame.size, frame.format, input_size, options).template run<T>(frame);
}
template <class T = float>
Tensor<T> preprocess(const Frame& frame, Size2 input_size, const PreprocessOptions& options = {}) {
  return preprocess<T>(Context(), frame, input_size, options);
}

/// The same where the frame is. The result stays there, ready for Network::run.
template <class T = float>
DeviceTensor<T> preprocess(const DeviceFrame& frame, Size2 input_size, const PreprocessOptions& options = {}) {
  return Preprocessor(frame.bytes.context(), frame.size, frame.format, input_size, options).template run<T>(frame);
}

/// The input's size is that of `output`.
TENON_LAZY void preprocess_into(const Context& context, const AnyMutableView& output, const Frame& frame,
                                const PreprocessOptions& options = {}) {
  const Shape image = detail::as_nchw("preprocess_into", detail::raw_of(output).desc, options.layout).shape;
  Preprocessor(context, frame.size, frame.format, {image[2], image[3]}, options).run_into(output, frame);
}

/// warp_affine(), straight from a frame of any format, to an image in RGB or, from a gray frame, in gray.
TENON_LAZY Tensor<std::uint8_t> warp_affine(const Context& context, const Frame& frame, const Affine& transform,
                                            Size2 size, const WarpOptions& options = {}) {
  return preprocess<std::uint8_t>(context, frame, size, detail::warping_by(transform, options, frame.format));
}
TENON_LAZY Tensor<std::uint8_t> warp_affine(const Frame& frame, const Affine& transform, Size2 size,
                                            const WarpOptions& options = {}) {
  return warp_affine(Context(), frame, transform, size, options);
}
/// The same where the frame is.
TENON_LAZY DeviceTensor<std::uint8_t> warp_affine(const DeviceFrame& frame, const Affine& transform, Size2 size,
                                                  const WarpOptions& options = {}) {
  return preprocess<std::uint8_t>(frame, size, detail::warping_by(transform, options, frame.format));
}

}  // namespace tenon

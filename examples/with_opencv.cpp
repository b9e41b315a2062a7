// Tenon reads and writes a cv::Mat where it is, even a region of a larger one.
#include <iostream>
#include <opencv2/core.hpp>
#include <tenon/tenon.hpp>

namespace {

/// As an NHWC image.
template <class T>
tenon::TensorView<T> view_of(cv::Mat& image) {
  CV_Assert(image.depth() == cv::DataType<T>::depth);
  return {image.ptr<T>(), {1, image.rows, image.cols, image.channels()}, {0, image.step1(), image.channels(), 1}};
}

tenon::Frame frame_of(const cv::Mat& bgr) {
  CV_Assert(bgr.type() == CV_8UC3);
  return {bgr.data, {bgr.rows, bgr.cols}, tenon::PixelFormat::bgr, static_cast<tenon::Index>(bgr.step)};
}

}  // namespace

int main() try {
  cv::Mat photo(480, 640, CV_8UC3, cv::Scalar(0, 0, 0));
  cv::Mat region = photo(cv::Rect(100, 50, 200, 200));
  region = cv::Scalar(255, 102, 51);

  cv::Mat small(20, 20, CV_8UC3);
  tenon::ResizeOptions options;
  options.layout = tenon::Layout::nhwc;
  tenon::resize_into(tenon::Context(), view_of<std::uint8_t>(small), view_of<std::uint8_t>(region), {20, 20}, options);

  // A network's input, which is red first and from 0 to 1.
  const tenon::Tensor<float> input = tenon::preprocess(frame_of(region), {224, 224});

  const bool right = cv::norm(small, region(cv::Rect(0, 0, 20, 20))) == 0 &&
                     std::abs(input(0, 0, 223, 223) - 0.2F) < 1e-5F && std::abs(input(0, 2, 0, 0) - 1) < 1e-5F;
  std::cout << (right ? "Both saw just the region\n" : "A result is wrong\n");
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

// The definitions of preprocess.hpp.
#pragma once

#include "tenon/api/preprocess.hpp"
#include "tenon/cpu/resample/frame.hpp"

namespace tenon {
namespace detail {

TENON_LAZY class FrameRunner {
 public:
  FrameRunner(const Context& context, FrameOp op) : context_(context), op_(std::move(op)) {
    if (host().cpu) kernel_.emplace(*host().cpu, op_);
  }

  const FrameOp& op() const { return op_; }

  void run(const RawView& output, const Frame& frame) const {
    const FloatMode mode;
    check_output({DataType::float32, op_.shape}, output.desc);
    op_.expect_frames_of(frame.size, frame.format);
    const FramePlanes planes = planes_of(frame);
    const TensorDesc desc = without_axis(as_nchw("the input", output.desc, op_.options.layout), batch_axis);
    const TensorView<float> image(static_cast<float*>(output.base), desc.shape, desc.strides);
    const auto [top, left, height, width] = op_.place.target;
    const TensorView<float> rows = image.slice(1, top, top + height), shown = rows.slice(2, left, left + width);
    for (const TensorView<float>& bar : {image.slice(1, 0, top), image.slice(1, top + height, desc.shape[1]),
                                         rows.slice(2, 0, left), rows.slice(2, left + width, desc.shape[2])})
      fill_bar(bar);
    if (!kernel_) return reference(op_, planes, shown);
    const SpareScratch::Borrowed scratch(spare_, kernel_->scratch_bytes());
    kernel_->run(planes, shown, scratch.data());
  }

  DeviceStorage run(const DeviceFrame& frame) const {
    const FloatMode mode;
    const DeviceStorage& bytes = frame.bytes.storage();
    bytes.expect_on(context_);
    op_.expect_frames_of(frame.size, frame.format);
    const std::array<Index, 2> row_bytes = checked_row_bytes(frame);
    DeviceStorage result(context_, dense(DataType::float32, op_.shape));
    if (Accelerator* const accelerator = result.accelerator()) {
      Signature signature{{bytes.desc}, as_nchw("the input", result.desc, op_.options.layout)};
      signature.runs_once = true;
      submit_once(*accelerator, accelerator->prepare_frame(op_, row_bytes, signature), {all_of(bytes.memory)}, result);
    } else {
      run(result.raw(), {bytes.host->data() + bytes.desc.offset, frame.size, frame.format, frame.row_bytes});
    }
    return result;
  }

 private:
  const Device& host() const { return context_.backend().host(); }

  /// Works out one row, and where rows are gapless copies it to the rest.
  void fill_bar(const TensorView<float>& bar) const {
    if (bar.size() == 0) return;
    const Index channels = bar.shape()[0], width = bar.shape()[2], step = bar.strides()[2];
    const bool interleaved = bar.strides()[0] == 1 && step == channels;
    for (Index y = 0; y < bar.shape()[1]; ++y) {
      for (Index c = 0; c < channels; ++c) {
        float* row = &bar(c, y, 0);
        if (y > 0 && (step == 1 || interleaved)) {
          if (c == 0 || !interleaved) std::copy_n(&bar(c, 0, 0), width * step, row);
        } else {
          for (Index x = 0; x < width; ++x) row[x * step] = op_.normalized(op_.options.bar_level, c);
        }
      }
    }
  }

  Context context_;
  FrameOp op_;
  std::optional<CpuFrame<>> kernel_;
  mutable SpareScratch spare_;
};

}  // namespace detail

TENON_DEFINE Preprocessor::Preprocessor(const Context& context, Size2 frame_size, PixelFormat format, Size2 input_size,
                                        const PreprocessOptions& options) {
  const detail::FloatMode mode;
  runner_ = std::make_shared<detail::FrameRunner<>>(context, detail::FrameOp(frame_size, format, input_size, options));
}

TENON_DEFINE const Shape& Preprocessor::output_shape() const { return runner_->op().shape; }
TENON_DEFINE const Placement& Preprocessor::placement() const { return runner_->op().place; }
TENON_DEFINE void Preprocessor::run_into(const AnyMutableView& output, const Frame& frame) const {
  runner_->run(output.raw(), frame);
}
TENON_DEFINE DeviceTensor<float> Preprocessor::run(const DeviceFrame& frame) const {
  return DeviceTensor<float>(runner_->run(frame));
}

}  // namespace tenon

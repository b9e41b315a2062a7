// The definitions of preprocess.hpp.
#pragma once

#include "tenon/api/preprocess.hpp"
#include "tenon/cpu/resample/frame.hpp"
#include "tenon/cpu/resample/sampled_frame.hpp"

namespace tenon {
namespace detail {

TENON_LAZY class FrameRunner {
 public:
  FrameRunner(const Context& context, FrameOp op) : context_(context), op_(std::move(op)) {
    if (!host().cpu || op_.shown.height * op_.shown.width == 0) return;
    if (op_.source) {
      sampled_.emplace(*host().cpu, op_);
    } else {
      upright_.emplace(*host().cpu, op_);
    }
  }

  const FrameOp& op() const { return op_; }

  void run(const RawView& output, const Frame& frame) const {
    const FloatMode mode;
    const bool quantizes = is_quantized_type(output.desc.type);
    check_output({quantizes ? output.desc.type : DataType::float32, op_.shape}, output.desc);
    op_.expect_frames_of(frame.size, frame.format);
    const FramePlanes planes = planes_of(frame);
    const Index kernel_bytes = upright_ ? round_up(upright_->scratch_bytes(), memory_alignment) : 0;
    const TensorDesc reals = quantizes ? dense(DataType::float32, op_.shape) : output.desc;
    const Quantization steps = quantizes ? op_.quantization_for(output.desc.type) : Quantization();
    const SpareScratch::Borrowed scratch(spare_, kernel_bytes + (quantizes ? reals.dense_bytes() : 0));
    auto* const first = static_cast<float*>(quantizes ? scratch.data() + kernel_bytes : output.base);
    const TensorDesc image = without_axis(as_nchw("the input", reals, op_.options.layout), batch_axis);
    write({first, image.shape, image.strides}, planes, scratch.data());
    if (quantizes) quantize_values(host().cpu ? host().cpu->isa : Isa::scalar, {first, reals}, steps, output);
  }

  DeviceStorage run(const DeviceFrame& frame, DataType type) const {
    const FloatMode mode;
    const DeviceStorage& bytes = storage_of(frame.bytes);
    bytes.expect_on(context_);
    op_.expect_frames_of(frame.size, frame.format);
    const PerPlane row_bytes = checked_row_bytes(frame);
    DeviceStorage result(context_, dense(type, op_.shape));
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
  const Device& host() const { return backend_of(context_).host(); }

  /// The image is [channels, rows, columns].
  void write(const TensorView<float>& image, const FramePlanes& planes, std::byte* scratch) const {
    const auto [top, left, height, width] = op_.shown;
    const TensorView<float> rows = image.slice(1, top, top + height), shown = rows.slice(2, left, left + width);
    for (const TensorView<float>& bar :
         {image.slice(1, 0, top), image.slice(1, top + height), rows.slice(2, 0, left), rows.slice(2, left + width)})
      fill_bar(bar);
    if (sampled_) return sampled_->run(planes, shown);
    if (!upright_) return reference(op_, planes, shown);
    upright_->run(planes, shown, scratch);
    if (op_.place.frame) blend_with_border(shown);
  }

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

  /// The kernel has filtered only the frame. A row or a column that reaches outside it now gets its share of the
  /// border.
  void blend_with_border(const TensorView<float>& shown) const {
    for (const int axis : {1, 2}) {
      const std::vector<float>& shares = axis == 1 ? op_.row_shares : op_.column_shares;
      for (std::size_t at = 0; at < shares.size(); ++at) {
        for (Index c = 0; c < op_.channels() && shares[at] < 1; ++c) {
          const float bar = op_.normalized(op_.options.bar_level, c);
          for (float& value : shown.select(axis, to_index(at)).select(0, c)) value = bar + shares[at] * (value - bar);
        }
      }
    }
  }

  Context context_;
  FrameOp op_;
  std::optional<CpuFrame<>> upright_;
  std::optional<SampledFrame<>> sampled_;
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
  runner_->run(detail::raw_of(output), frame);
}
TENON_DEFINE detail::DeviceStorage Preprocessor::run_on_device(const DeviceFrame& frame, DataType type) const {
  return runner_->run(frame, type);
}

}  // namespace tenon

// Pooling and resizing on the CPU. Both are separable: each output row first combines some input rows
// into one, which streams through memory, and then combines pixels within that row, which is in cache.
#pragma once

#include "tenon/cpu/pipeline.hpp"
#include "tenon/ops/pool.hpp"
#include "tenon/ops/resize.hpp"

namespace tenon::detail {

/// The result before any tap, which is also the value of a tap that should change nothing.
constexpr float no_taps(bool takes_max) { return takes_max ? -unbounded<float>() : 0; }

struct SeparableKernels {
  void (*runs)(const float* taps, Index stride, const float* weights, Index count, Index length, float* out);
  void (*gathered)(const float* row, const std::int32_t* positions, const float* weights, Index count, Index length,
                   float* out);
};

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/kernels/separable.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

namespace tenon::detail {

/// Both images are planar with contiguous rows, or both have contiguous channels.
class SeparableFilter final : public Kernel {
 public:
  SeparableFilter(const Cpu& cpu, const Signature& signature, bool planar, bool takes_max, AxisFilter rows,
                  AxisFilter columns)
      : Kernel(signature),
        cpu_(cpu),
        kernels_(TENON_FOR_ISA(cpu.isa, separable_kernels(takes_max))),
        takes_max_(takes_max),
        input_(signature.inputs[0]),
        output_(signature.output),
        planes_(planar ? input_.shape[channel_axis] : 1),
        channels_(planar ? 1 : input_.shape[channel_axis]),
        rows_(std::move(rows)),
        columns_(std::move(columns)),
        row_weights_(rows_.weights.begin(), rows_.weights.end()),
        column_weights_(columns_.weights.begin(), columns_.weights.end()),
        threads_(cpu.threads_for((input_.elements() + output_.elements()) / 4)),
        merged_row_(scratch_.add<float>(row_length() + 1, threads_)) {
    const Index lanes = lanes_of<float>(cpu.isa);
    if (channels_ * 2 <= std::max<Index>(lanes, 2) && has_gapless_rows(output_) && row_length() < INT32_MAX)
      plan_gathers(lanes);
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  std::string algorithm() const override {
    return positions_.empty() ? "separable, by channels" : "separable, by rows";
  }

 private:
  Index row_length() const { return input_.shape[column_axis] * channels_; }
  bool has_gapless_rows(const TensorDesc& image) const {
    return image.strides[column_axis] == channels_ || image.shape[column_axis] == 1;
  }

  /// With too few channels to fill a vector, it runs along the row. Missing taps read a spare element.
  void plan_gathers(Index lanes) {
    const Index length = output_.shape[column_axis] * channels_, taps = columns_.most_taps;
    positions_.assign(to_size(round_up(length, lanes) * taps), static_cast<std::int32_t>(row_length()));
    gather_weights_.assign(positions_.size(), 0);
    for (Index i = 0; i < length; ++i) {
      const AxisFilter::Taps& from = columns_.outputs[to_size(i / channels_)];
      for (Index t = 0; t < from.count; ++t) {
        const std::size_t entry = to_size((i / lanes * taps + t) * lanes + i % lanes);
        positions_[entry] = static_cast<std::int32_t>((from.first + t * columns_.step) * channels_ + i % channels_);
        gather_weights_[entry] = column_weights_[to_size(from.weights + t)];
      }
    }
  }

  void execute(const Arguments& arguments) const override {
    const Index height = output_.shape[row_axis];
    cpu_.for_ranges(output_.shape[batch_axis] * planes_ * height, threads_, [&](Index begin, Index end, int worker) {
      float* merged = merged_row_.in(arguments.scratch, worker);
      merged[row_length()] = no_taps(takes_max_);
      for (Index row = begin; row < end; ++row) {
        const Index y = row % height, plane = row / height % planes_, n = row / height / planes_;
        const auto start = [&](const TensorDesc& d) {
          return n * d.strides[batch_axis] + plane * d.strides[channel_axis];
        };
        merge_rows(arguments.input<float>(0) + start(input_), rows_.outputs[to_size(y)], merged);
        merge_columns(merged, static_cast<float*>(arguments.output) + start(output_) + y * output_.strides[row_axis]);
      }
    });
  }

  void merge_rows(const float* image, const AxisFilter::Taps& taps, float* merged) const {
    const Index row_stride = input_.strides[row_axis], run = has_gapless_rows(input_) ? row_length() : channels_;
    for (Index x = 0; x * run < row_length(); ++x)
      kernels_.runs(image + taps.first * row_stride + x * input_.strides[column_axis], rows_.step * row_stride,
                    row_weights_.data() + taps.weights, taps.count, run, merged + x * run);
  }

  void merge_columns(const float* merged, float* out) const {
    if (!positions_.empty())
      return kernels_.gathered(merged, positions_.data(), gather_weights_.data(), columns_.most_taps,
                               output_.shape[column_axis] * channels_, out);
    for (Index x = 0; x < output_.shape[column_axis]; ++x) {
      const AxisFilter::Taps& taps = columns_.outputs[to_size(x)];
      kernels_.runs(merged + taps.first * channels_, columns_.step * channels_, column_weights_.data() + taps.weights,
                    taps.count, channels_, out + x * output_.strides[column_axis]);
    }
  }

  const Cpu& cpu_;
  SeparableKernels kernels_;
  bool takes_max_;
  TensorDesc input_, output_;
  Index planes_, channels_;
  AxisFilter rows_, columns_;
  std::vector<float> row_weights_, column_weights_, gather_weights_;
  std::vector<std::int32_t> positions_;
  int threads_;
  ScratchLayout scratch_;
  ScratchLayout::Place<float> merged_row_;
};

/// Works in the input's arrangement, so that a frame is never transposed just to be shrunk.
template <class Op>
KernelPtr prepare_separable(const Cpu& cpu, const Op& op, const Signature& signature, bool takes_max, AxisFilter rows,
                            AxisFilter columns) {
  const TensorDesc &input = signature.inputs[0], &output = signature.output;
  if (!is_present(input)) return prepare_reference(op, signature);
  if (output.type != DataType::float32) return prepare_other_type(cpu, op, signature);
  const bool planar = fastest_axis(input) != channel_axis;
  const auto restage = [&](const TensorDesc& image) -> std::optional<TensorDesc> {
    if (is_contiguous_along(image, planar ? column_axis : channel_axis)) return std::nullopt;
    return planar ? dense(image.type, image.shape) : channels_last(image.type, image.shape);
  };
  const Staging staging{{restage(input)}, restage(output)};
  if (staging.is_needed()) return prepare_staged(cpu, op, signature, staging);
  return std::make_unique<SeparableFilter>(cpu, signature, planar, takes_max, std::move(rows), std::move(columns));
}

inline KernelPtr prepare_cpu(const Cpu& cpu, const ResizeOp& op, const Signature& signature) {
  return prepare_separable(cpu, op, signature, /*takes_max=*/false, op.rows, op.columns);
}

inline KernelPtr prepare_cpu(const Cpu& cpu, const PoolOp& op, const Signature& signature) {
  return prepare_separable(cpu, op, signature, op.kind == Pooling::max, op.filter(row_axis, signature),
                           op.filter(column_axis, signature));
}

}  // namespace tenon::detail

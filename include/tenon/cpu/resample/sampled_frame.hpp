// From a rotated or sheared region of a frame to a network's input, a run of pixels at a time.
#pragma once

#include "tenon/cpu/resample/byte_pairs.hpp"
#include "tenon/vision/frame_op.hpp"

namespace tenon::detail {

/// One channel of a pair_run of pixels, as FrameOp::level() and normalized() define it. Each component's sums are of
/// 1 / `share` samples, and so are the weights of the border.
struct SampledChannel {
  const float *sums, *outside;
  float share;
  ColorRow color;
  float bar_level, mean, scale;
  Index pixels;
  float* out;
};

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/resample/sampled_frame.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

namespace tenon::detail {

TENON_LAZY class SampledFrame {
 public:
  SampledFrame(const Cpu& cpu, const FrameOp& op) : cpu_(cpu), op_(op) {
    for (const FrameOp::Group& group : op.groups)
      samplers_.emplace_back(TENON_FOR_ISA(cpu.isa, pair_line_kernel(group)), group, op.size,
                             op.used_bytes(group.plane), op.options.border);
  }

  /// Writes the part of the input that shows the frame, given as [channels, rows, columns].
  void run(const FramePlanes& planes, const TensorView<float>& output) const {
    const Index height = output.shape()[1], width = output.shape()[2];
    const int threads = cpu_.threads_for(4 * height * width * op_.samples.height * op_.samples.width);
    cpu_.for_ranges(height, threads, [&](Index begin, Index end, int) {
      for (Index y = begin; y < end; ++y)
        for (Index x = 0; x < width; x += pair_run) write_run(planes, y, x, std::min(pair_run, width - x), output);
    });
  }

 private:
  void write_run(const FramePlanes& planes, Index y, Index x, Index count, const TensorView<float>& output) const {
    alignas(memory_alignment) float sums[3 * pair_run] = {}, outside[pair_run] = {}, spare[pair_run] = {};
    op_.for_each_sample(y, x, [&](double across, double down) {
      float* next = sums;
      for (std::size_t g = 0; g < samplers_.size(); next += op_.groups[g++].count * pair_run) {
        const std::size_t plane = to_size(op_.groups[g].plane);
        samplers_[g].add(planes.first[plane], planes.row_bytes[plane], across, down, op_.source->xx, op_.source->yx,
                         count, next, g == 0 ? outside : spare);
      }
    });
    const Index step = output.strides()[2];
    for (std::size_t c = 0; c < to_size(op_.channels()); ++c) {
      float* const out = &output(c, y, x);
      const SampledChannel run{sums,
                               outside,
                               1 / static_cast<float>(op_.samples.height * op_.samples.width),
                               op_.colors[c],
                               op_.options.bar_level,
                               op_.options.mean[c],
                               op_.options.scale[c],
                               count,
                               step == 1 ? out : spare};
      TENON_FOR_ISA(cpu_.isa, finish_sampled(run));
      for (Index i = 0; i < count && step != 1; ++i) out[i * step] = spare[i];
    }
  }

  const Cpu& cpu_;
  const FrameOp& op_;
  std::vector<LineSampler<>> samplers_;
};

}  // namespace tenon::detail

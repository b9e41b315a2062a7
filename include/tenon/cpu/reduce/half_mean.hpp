// Global average pooling of halves, whose channels are contiguous.
#pragma once

#include "tenon/cpu/pointwise/copy.hpp"

#if TENON_ARMV82
TENON_TARGET_BEGIN(TENON_ARMV82_FEATURES)
namespace tenon::detail::halves {

/// out[i] = the mean of rows[r * stride + i] over `count` rows, for i below `length`. `out` has room for whole vectors.
///
/// Widening costs four times an addition. So eighths of eight rows are added up in halves, which can neither overflow
/// nor lose much, and those sums in float.
TENON_LAZY void mean_across(const half* rows, Index stride, Index count, Index length, float* out) {
  const Floats eighth = splat(0.125F);
  const neon::Floats factor = neon::Floats::broadcast(8 / static_cast<float>(count));
  for_each_vector<half>(length, [&](Index at, auto access) TENON_INLINE_LAMBDA {
    neon::Floats low = neon::Floats::broadcast(0), high = low;
    const half* row = rows + at;
    const auto next = [&]() TENON_INLINE_LAMBDA { return access.load(std::exchange(row, row + stride)); };
    const auto add = [&](Floats sums) TENON_INLINE_LAMBDA { low = low + sums.low(), high = high + sums.high(); };
    Index left = count;
    for (; left >= 8; left -= 8) {
      Floats sums = next() * eighth;
      unroll<7>([&](int) TENON_INLINE_LAMBDA { sums = fma(next(), eighth, sums); });
      add(sums);
    }
    for (; left > 0; --left) add(next() * eighth);
    (low * factor).store(out + at);
    (high * factor).store(out + at + 4);
  });
}

}  // namespace tenon::detail::halves
TENON_TARGET_END

namespace tenon::detail {

/// The loops are those of CpuReduce. The output is half or float.
TENON_LAZY class HalfMean final : public Kernel {
 public:
  HalfMean(const Cpu& cpu, const Signature& signature, const LoopNest<2>& kept, LoopNest<1>::Loop reduced)
      : Kernel(signature),
        cpu_(cpu),
        reduced_(reduced),
        gives_halves_(signature.output.type == DataType::float16),
        blocks_(kept, width, 1, cpu.threads_for(signature.inputs[0].elements() / 8)) {}

  std::string algorithm() const override { return "fp16 reduce across rows"; }

 private:
  static constexpr Index width = 256;

  void execute(const Arguments& arguments) const override {
    const Index step = blocks_.nest()[0].strides[1];
    blocks_.for_each(cpu_, [&](const auto& at, Index, Index length) {
      float means[width];
      halves::mean_across(arguments.input<half>(0) + at[0], reduced_.strides[0], reduced_.extent, length, means);
      if (gives_halves_)
        return halves::convert_run<half, float>(means, 1, static_cast<half*>(arguments.output) + at[1], step, length);
      copy_one_by_one<float>({means, 0, 1, static_cast<float*>(arguments.output) + at[1], 0, step, 1, length});
    });
  }

  const Cpu& cpu_;
  LoopNest<1>::Loop reduced_;
  bool gives_halves_;
  RowBlocks<2> blocks_;
};

}  // namespace tenon::detail
#endif

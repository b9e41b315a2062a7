// Quantised pooling and resizing on the CPU: the two passes of separable.hpp, on exact integers.
#pragma once

#include "tenon/cpu/conv/pixel_grid.hpp"
#include "tenon/cpu/int8/max_pool.hpp"
#include "tenon/cpu/pipeline.hpp"
#include "tenon/ops/quantized_layers.hpp"

namespace tenon::detail {

/// Result i comes from first[t * stride + i], for `count` taps and i below `length`.
template <class T>
struct WholeTaps {
  const T* first;
  Index stride;
  const std::int32_t* weights;
  Index count, length;
};

enum class Merge { largest, sum, weighted_sum };

/// Both may write, and read from sums, up to spare_lanes past the end.
template <class Sum>
struct WholeFilterKernels {
  void (*rows)(const WholeTaps<std::uint8_t>&, const QuantizedInput&, Sum* out);
  /// For each of some output pixels, from a row of pixels of `length` channels.
  void (*pixels)(const WholeTaps<Sum>& row, const AxisFilter::Taps* outputs, Index pixels, Sum* out);
};

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/int8/resample.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

namespace tenon::detail {

/// An AxisFilter with whole weights, and what each output's sum is then divided by.
struct WholeFilter {
  AxisFilter taps;
  std::vector<Index> divisors;
  std::vector<std::int32_t> weights{taps.weights.begin(), taps.weights.end()};
};

/// Both images have contiguous channels.
template <class Sum = std::int32_t>
class QuantizedFilter final : public Kernel {
 public:
  QuantizedFilter(const Cpu& cpu, const Signature& signature, const Rescaling& rescaling, Merge merge, WholeFilter rows,
                  WholeFilter columns)
      : Kernel(signature),
        cpu_(cpu),
        kernels_(TENON_FOR_ISA(cpu.isa, whole_filter_kernels<Sum>(merge))),
        rescaling_(rescaling),
        source_(signature.inputs[0].type, rescaling.input_zero),
        target_(signature.output.type, rescaling.range),
        input_(signature.inputs[0]),
        output_(signature.output),
        rows_(std::move(rows)),
        columns_(std::move(columns)),
        threads_(cpu.threads_for((signature.inputs[0].elements() + signature.output.elements()) / 4)),
        max_pixels_(std::max<Index>(2048 / output_.channels, 1)),
        merged_(scratch_.add<Sum>(input_.width * input_.channels + spare_lanes, threads_)),
        sums_(scratch_.add<Sum>(max_pixels_ * output_.channels + spare_lanes, threads_)) {}

  Index scratch_bytes() const override { return scratch_.bytes(); }
  std::string algorithm() const override { return "int8 separable"; }

 private:
  void execute(const Arguments& arguments) const override {
    for_row_ranges(cpu_, threads_, output_, 1, [&](const RowRange& range, int worker) {
      Sum* const merged = merged_.in(arguments.scratch, worker);
      merge_rows(arguments.input<std::uint8_t>(0) + input_.offset(range.n, 0, 0), range.first_row, merged);
      merge_columns(merged, rows_.divisors[to_size(range.first_row)], sums_.in(arguments.scratch, worker),
                    static_cast<std::uint8_t*>(arguments.output) + output_.offset(range.n, range.first_row, 0));
    });
  }

  void merge_rows(const std::uint8_t* image, Index y, Sum* merged) const {
    const AxisFilter::Taps& taps = rows_.taps.outputs[to_size(y)];
    const Index at_once = input_.pixel_stride == input_.channels ? input_.width : 1;
    for (Index x = 0; x < input_.width; x += at_once)
      kernels_.rows({image + input_.offset(0, taps.first, x), rows_.taps.step * input_.row_stride,
                     rows_.weights.data() + taps.weights, taps.count, at_once * input_.channels},
                    source_, merged + x * input_.channels);
  }

  /// Neighbours with the same divisor go together.
  void merge_columns(const Sum* merged, Index row_divisor, Sum* sums, std::uint8_t* out) const {
    const Index channels = output_.channels, *const divisors = columns_.divisors.data();
    for (Index x = 0, end = 0; x < output_.width; x = end) {
      for (end = x + 1; end < std::min(x + max_pixels_, output_.width) && divisors[end] == divisors[x];) ++end;
      kernels_.pixels({merged, columns_.taps.step * channels, columns_.weights.data(), 0, channels},
                      columns_.taps.outputs.data() + x, end - x, sums);
      TENON_FOR_ISA(cpu_.isa, requantize(sums, end - x, channels, rescaling_.multiplier(row_divisor * divisors[x]),
                                         target_, out + x * output_.pixel_stride, output_.pixel_stride));
    }
  }

  const Cpu& cpu_;
  WholeFilterKernels<Sum> kernels_;
  Rescaling rescaling_;
  QuantizedInput source_;
  Requantization target_;
  PixelGrid input_, output_;
  WholeFilter rows_, columns_;
  int threads_;
  Index max_pixels_;
  ScratchLayout scratch_;
  ScratchLayout::Place<Sum> merged_, sums_;
};

/// `along(axis)` gives a WholeFilter.
template <class Sum, class Op, class Along>
KernelPtr prepare_whole_filter(const Cpu& cpu, const Op& op, const Signature& signature, Merge merge, Index table_bytes,
                               const Along& along) {
  if (!is_present(signature.inputs[0])) return prepare_reference(op, signature);
  const auto restage = [](const TensorDesc& image) {
    return is_contiguous_along(image, channel_axis) ? std::nullopt
                                                    : std::optional(channels_last(image.type, image.shape));
  };
  const Staging staging{{restage(signature.inputs[0])}, restage(signature.output)};
  if (staging.is_needed()) return prepare_staged(cpu, op, signature, staging);
  const Index divisors = signature.output.shape[row_axis] + signature.output.shape[column_axis];
  signature.count_table(table_bytes + divisors * to_index(sizeof(Index)));
#if TENON_X86 || TENON_NEON
  if constexpr (std::is_same_v<Op, QuantizedPoolOp>) {
    if (ByteMaxPool<>::suits(cpu, op, signature)) return make_kernel<ByteMaxPool<>>(cpu, op, signature);
  }
#endif
  return make_kernel<QuantizedFilter<Sum>>(cpu, signature, op.rescaling, merge, along(row_axis), along(column_axis));
}

template <class Sum = std::int32_t>
KernelPtr prepare_cpu(const Cpu& cpu, const QuantizedPoolOp& op, const Signature& signature) {
  const bool takes_max = op.pool.kind == Pooling::max;
  return prepare_whole_filter<Sum>(
      cpu, op, signature, takes_max ? Merge::largest : Merge::sum, op.pool.table_bytes(signature), [&](ImageAxis axis) {
        AxisFilter taps = op.pool.filter(axis, signature);
        std::vector<Index> divisors(taps.outputs.size(), 1);
        for (std::size_t i = 0; i < divisors.size() && !takes_max; ++i)
          divisors[i] = op.pool.divisor(op.pool.along(axis), to_index(i), signature.inputs[0].shape[axis]);
        return WholeFilter{std::move(taps), std::move(divisors)};
      });
}

template <class Sum = std::int32_t>
KernelPtr prepare_cpu(const Cpu& cpu, const QuantizedResizeOp& op, const Signature& signature) {
  return prepare_whole_filter<Sum>(cpu, op, signature, Merge::weighted_sum, op.resize.table_bytes(),
                                   [&](ImageAxis axis) {
                                     AxisFilter taps = op.resize.taps(axis).table();
                                     for (double& weight : taps.weights)
                                       weight = QuantizedResizeOp::whole_weight(weight);
                                     std::vector<Index> divisors(taps.outputs.size(), QuantizedResizeOp::unit);
                                     return WholeFilter{std::move(taps), std::move(divisors)};
                                   });
}

}  // namespace tenon::detail

// Pooling and resizing on the CPU. Both are separable: each output row first combines some input rows
// into one, which streams through memory, and then combines pixels within that row, which is in cache.
#pragma once

#include "tenon/cpu/pipeline.hpp"
#include "tenon/cpu/resample/axis_passes.hpp"
#include "tenon/ops/pool.hpp"
#include "tenon/ops/resize.hpp"

namespace tenon::detail {

/// The result before any tap, which is also the value of a tap that should change nothing.
constexpr float no_taps(bool takes_max) { return takes_max ? -unbounded<float>() : 0; }

/// out[i] from taps[t * stride + i], for `count` taps and i below `length`.
template <class T>
struct Runs {
  const T* taps;
  Index stride;
  const T* weights;
  Index count, length;
  T* out;
  Index ahead;  ///< unless 0, what lies this much further is prefetched
};

/// Among the outputs from `begin` to `end`, the positions in each vector are `step` apart. Up to that much past the
/// last is read.
struct EvenRange {
  Index step = 0, begin = 0, end = 0;
};

/// out[i] from row[positions[...]]. Both tables hold, for each vector of outputs, `count` vectors of taps.
template <class T>
struct Gathers {
  const T* row;
  const std::int32_t* positions;
  const T* weights;
  Index count, length;
  T* out;
  EvenRange even;
};

template <class T>
struct SeparableKernels {
  /// For several runs, whose taps lie `step` apart, and whose results follow each other.
  void (*runs)(Runs<T> first, Index count, Index step);
  /// Runs for each of some output pixels, from a row of pixels of `length` channels.
  void (*pixels)(Runs<T> row, const AxisFilter::Taps* outputs, Index pixels, Index out_stride);
  void (*gathered)(const Gathers<T>&);
};

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/resample/separable.inl"
#include "tenon/cpu/simd/for_each_real.inl"

namespace tenon::detail {

/// Both images are planar with contiguous rows, or both have contiguous channels.
template <class T>
class SeparableFilter final : public Kernel {
 public:
  SeparableFilter(const Cpu& cpu, const Signature& signature, bool planar, bool takes_max, AxisFilter rows,
                  AxisFilter columns)
      : Kernel(signature),
        cpu_(cpu),
        kernels_(TENON_FOR_REAL(T, cpu.isa, separable_kernels(takes_max))),
        takes_max_(takes_max),
        input_(signature.inputs[0]),
        output_(signature.output),
        planes_(planar ? input_.shape[channel_axis] : 1),
        channels_(planar ? 1 : input_.shape[channel_axis]),
        rows_(std::move(rows)),
        columns_(std::move(columns)),
        row_weights_(weights_of(rows_)),
        column_weights_(weights_of(columns_)),
        threads_(cpu.threads_for((input_.elements() + output_.elements()) / 4)),
        merged_row_(scratch_.add<T>(row_length() + 4, threads_)) {
    const Index lanes = lanes_of<T>(cpu.isa);
    const Index gather_bytes = round_up(output_.shape[column_axis] * channels_, lanes) * columns_.max_taps * 8;
    if (channels_ * 2 <= std::max<Index>(lanes, 2) && has_gapless_rows(output_) && row_length() < INT32_MAX &&
        gather_bytes <= affordable_table_bytes(signature)) {
      signature.count_table(gather_bytes);
      plan_gathers(lanes);
    }
    plan_stretches(positions_.empty() ? 1 : lanes);
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  std::string algorithm() const override {
    return text(prefix_for<T>, positions_.empty() ? "separable, by channels" : "separable, by rows");
  }

 private:
  /// In pixels.
  struct Stretch {
    Index input_end, output_end;
    EvenRange even;
  };

  static std::vector<T> weights_of(const AxisFilter& filter) {
    std::vector<T> weights;
    for (const double weight : filter.weights) weights.push_back(static_cast<float>(weight));
    return weights;
  }

  void plan_stretches(Index unit) {
    const Index width = output_.shape[column_axis], min_input = unit == 1 ? 2048 : 1024;
    Index needed = 0, read = 0;
    for (Index x = 1; x <= width; ++x) {
      const AxisFilter::Taps& taps = columns_.outputs[to_size(x - 1)];
      if (taps.count > 0) needed = std::max(needed, taps.first + (taps.count - 1) * columns_.step + 1);
      if (x < width && (x % unit != 0 || (needed - read) * channels_ < min_input)) continue;
      read = std::min(round_up(needed, unit), input_.shape[column_axis]);  // so that the loads stay aligned
      stretches_.push_back({read, x, even_range(stretches_.empty() ? 0 : stretches_.back().output_end, x, unit)});
    }
  }

  /// The longest around the middle of these output pixels. Those at the ends are uneven where they reach into padding.
  EvenRange even_range(Index first, Index end, Index lanes) const {
    if (lanes == 1 || columns_.max_taps == 0) return {};
    const Index vectors = ceil_div((end - first) * channels_, lanes), entries = lanes * columns_.max_taps;
    const std::int32_t* const at = positions_.data() + first * channels_ * columns_.max_taps;
    Index low = vectors / 2, high = low;
    const Index step = at[low * entries + 1] - at[low * entries];
    const auto is_even = [&](Index vector) {
      for (Index i = vector * entries; i < (vector + 1) * entries; ++i)
        if (i % lanes != 0 && at[i] - at[i - 1] != step) return false;
      return true;
    };
    while (high < vectors && is_even(high)) ++high;
    while (low > 0 && is_even(low - 1)) --low;
    return {step, low * lanes, high * lanes};
  }

  Index row_length() const { return input_.shape[column_axis] * channels_; }
  bool has_gapless_rows(const TensorDesc& image) const {
    return image.strides[column_axis] == channels_ || image.shape[column_axis] == 1;
  }

  /// With too few channels to fill a vector, it runs along the row. Missing taps read a spare element.
  void plan_gathers(Index lanes) {
    const Index length = output_.shape[column_axis] * channels_, taps = columns_.max_taps;
    positions_.assign(to_size(round_up(length, lanes) * taps), static_cast<std::int32_t>(row_length()));
    gather_weights_.assign(positions_.size(), T{});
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
      T* merged = merged_row_.in(arguments.scratch, worker);
      merged[row_length()] = no_taps(takes_max_);
      for (Index row = begin; row < end; ++row) {
        const Index y = row % height, plane = row / height % planes_, n = row / height / planes_;
        const auto start = [&](const TensorDesc& d) {
          return n * d.strides[batch_axis] + plane * d.strides[channel_axis];
        };
        filter_row(arguments.input<T>(0) + start(input_), y, merged,
                   static_cast<T*>(arguments.output) + start(output_) + y * output_.strides[row_axis]);
      }
    });
  }

  /// The passes take turns on stretches of the row. A stretch then stays in the level-1 cache, and memory has the next
  /// row's to deliver during the second pass.
  void filter_row(const T* image, Index y, T* merged, T* out) const {
    const AxisFilter::Taps& taps = rows_.outputs[to_size(y)];
    const Index row_stride = input_.strides[row_axis], pixel_stride = input_.strides[column_axis];
    const Index next_first = rows_.outputs[std::min(to_size(y) + 1, rows_.outputs.size() - 1)].first;
    const Index ahead = prefetches_ ? (next_first - taps.first) * row_stride : 0;
    const bool gapless = has_gapless_rows(input_);
    Index read = 0, written = 0;
    for (const Stretch& stretch : stretches_) {
      const Index pixels = stretch.input_end - read;
      kernels_.runs({image + taps.first * row_stride + read * pixel_stride, rows_.step * row_stride,
                     row_weights_.data() + taps.weights, taps.count, (gapless ? pixels : 1) * channels_,
                     merged + read * channels_, ahead},
                    gapless ? 1 : pixels, pixel_stride);
      read = stretch.input_end;
      merge_columns(merged, std::exchange(written, stretch.output_end), stretch, out);
    }
  }

  void merge_columns(const T* merged, Index first, const Stretch& stretch, T* out) const {
    const Index pixels = stretch.output_end - first, entry = first * channels_ * columns_.max_taps;
    const Index out_stride = output_.strides[column_axis];
    if (positions_.empty())
      return kernels_.pixels(
          {merged, columns_.step * channels_, column_weights_.data(), 0, channels_, out + first * out_stride, 0},
          columns_.outputs.data() + first, pixels, out_stride);
    kernels_.gathered({merged, positions_.data() + entry, gather_weights_.data() + entry, columns_.max_taps,
                       pixels * channels_, out + first * channels_, stretch.even});
  }

  const Cpu& cpu_;
  SeparableKernels<T> kernels_;
  bool takes_max_;
  TensorDesc input_, output_;
  Index planes_, channels_;
  AxisFilter rows_, columns_;
  std::vector<T> row_weights_, column_weights_, gather_weights_;
  std::vector<std::int32_t> positions_;
  std::vector<Stretch> stretches_;
  bool prefetches_ = input_.dense_bytes() > cpu_.l2_bytes;
  int threads_;
  ScratchLayout scratch_;
  ScratchLayout::Place<T> merged_row_;
};

/// Works in the input's arrangement, so that a frame is never transposed just to be shrunk. `filter_along(axis)` makes
/// the tables, which take `table_bytes`.
template <class Op, class FilterAlong>
KernelPtr prepare_separable(const Cpu& cpu, const Op& op, const Signature& signature, bool takes_max, Index table_bytes,
                            const FilterAlong& filter_along) {
  const TensorDesc &input = signature.inputs[0], &output = signature.output;
  const bool planar = fastest_axis(input) != channel_axis;
  const auto restage = [&](const TensorDesc& image) -> std::optional<TensorDesc> {
    if (is_contiguous_along(image, planar ? column_axis : channel_axis)) return std::nullopt;
    return planar ? dense(image.type, image.shape) : channels_last(image.type, image.shape);
  };
  const Staging staging{{restage(input)}, restage(output)};
  if (staging.is_needed()) return prepare_staged(cpu, op, signature, staging);
  signature.count_table(table_bytes);
#if TENON_ARMV82
  if (output.type == DataType::float16)
    return make_kernel<SeparableFilter<half>>(cpu, signature, planar, takes_max, filter_along(row_axis),
                                              filter_along(column_axis));
#endif
  return make_kernel<SeparableFilter<float>>(cpu, signature, planar, takes_max, filter_along(row_axis),
                                             filter_along(column_axis));
}

/// Halves are added up only where the sums are short. Their weights add up to 1, so that they cannot overflow.
template <class Op>
bool filters_in_halves(const Op& op, const Signature& signature, Index longest_sum) {
  constexpr Index max_taps = 8;
  return signature.inputs[0].type == signature.output.type && longest_sum <= max_taps &&
         runs_from_tables(op, signature);
}

TENON_LAZY KernelPtr prepare_cpu(const Cpu& cpu, const ResizeOp& op, const Signature& signature) {
  if (has_half_tensors(cpu, signature)) {
    const bool blends_two = op.taps(row_axis).blends_two() && op.taps(column_axis).blends_two();
    if (!blends_two || !filters_in_halves(op, signature, 2)) return prepare_as(DataType::float32, cpu, op, signature);
  } else if (signature.output.type != DataType::float32) {
    return prepare_other_type(cpu, op, signature);
  }
  if (runs_from_tables(op, signature))
    return prepare_separable(cpu, op, signature, /*takes_max=*/false, op.table_bytes(),
                             [&](ImageAxis axis) { return op.taps(axis).table(); });
  return prepare_axis_passes(cpu, signature, !op.rows.is_identity(), !op.columns.is_identity(), [&](ImageAxis axis) {
    return AxisResizeOp{op.taps(axis), axis};
  });
}

TENON_LAZY KernelPtr prepare_cpu(const Cpu& cpu, const PoolOp& op, const Signature& signature) {
  const TensorDesc &input = signature.inputs[0], &output = signature.output;
  if (!is_present(input)) return prepare_reference(op, signature);
  if (has_half_tensors(cpu, signature)) {
    const Index longest_sum = op.kind == Pooling::max ? 1 : std::max(op.window.rows.size, op.window.columns.size);
    if (!filters_in_halves(op, signature, longest_sum)) return prepare_as(DataType::float32, cpu, op, signature);
  } else if (element_size(output.type) <= 2) {
    return prepare_other_type(cpu, op, signature);
  }
  if (!is_floating(output.type)) {
    const auto as_double = [](const TensorDesc& desc) {
      return dense(DataType::float64, desc.shape, memory_order(desc));
    };
    Staging staging;
    staging.inputs[0] = as_double(input);
    staging.output = as_double(output);
    return prepare_staged(cpu, op, signature, staging);
  }
  if (output.type != DataType::float64 && runs_from_tables(op, signature))
    return prepare_separable(cpu, op, signature, op.kind == Pooling::max, op.table_bytes(signature),
                             [&](ImageAxis axis) { return op.filter(axis, signature); });
  return prepare_axis_passes(cpu, signature, !op.window.rows.is_identity(), !op.window.columns.is_identity(),
                             [&](ImageAxis axis) {
                               return AxisPoolOp{op, axis};
                             });
}

}  // namespace tenon::detail

// Pooling and resizing along one axis, with no tables. These serve long signals, whose tables would dwarf them, and
// wide windows. Ordinary images take separable.hpp, which does both axes in one pass.
#pragma once

#include "tenon/cpu/pointwise/elementwise.hpp"
#include "tenon/ops/pool.hpp"
#include "tenon/ops/resize.hpp"

namespace tenon::detail {

/// The input and output as lines along an axis.
struct Lines {
  static constexpr std::size_t in = 0, out = 1;

  Lines(const Signature& signature, ImageAxis axis)
      : inputs(signature.inputs[0].shape[axis]),
        outputs(signature.output.shape[axis]),
        input_step(signature.inputs[0].strides[axis]),
        output_step(signature.output.strides[axis]) {
    const TensorDesc input = without_axis(signature.inputs[0], axis), output = without_axis(signature.output, axis);
    others = LoopNest<2>({&input, &output});
  }

  Index inputs, outputs, input_step, output_step;
  LoopNest<2> others;  ///< where each line starts
};

struct AxisPoolOp {
  PoolOp pool;
  ImageAxis axis;
};

/// Each task copies a stretch of some neighbouring lines into scratch, with its padding, and pools it there by
/// doubling. That takes only element-wise passes, which vectorise whichever axis is contiguous.
template <class T>
class AxisPool final : public Kernel {
 public:
  AxisPool(const Cpu& cpu, const AxisPoolOp& op, const Signature& signature)
      : Kernel(signature), cpu_(cpu), pool_(op.pool), axis_(op.axis), lines_(signature, op.axis) {
    window_ = pool_.along(axis_).trimmed(lines_.outputs, lines_.inputs);
    constexpr Index cached_elements = 4096;  // two arrays of these stay in the level-1 cache
    constexpr Index lines_for_a_cache_line = memory_alignment / sizeof(T);
    constexpr Index windows_per_stretch = 4;  // neighbouring stretches overlap by a window, which wastes a quarter
    const bool lines_interleave = std::abs(lines_.others[0].strides[Lines::in]) < std::abs(lines_.input_step);
    width_ = lines_interleave ? std::min(lines_.others[0].extent, lines_for_a_cache_line) : 1;
    const Index length = std::max(cached_elements / width_, windows_per_stretch * window_.span());
    stretch_ = std::min((length - window_.span()) / window_.stride + 1, lines_.outputs);
    threads_ = static_cast<int>(std::min<Index>(cpu.threads_for(signature.inputs[0].elements()), tasks()));
    blocks_ = scratch_.add<T>(window_.reach(stretch_) * width_, threads_);
    totals_ = scratch_.add<T>(starts_of(stretch_) * width_, threads_);
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  std::string algorithm() const override { return "pooling by doubling"; }

 private:
  Index stretches() const { return ceil_div(lines_.outputs, stretch_); }
  Index bundles() const { return ceil_div(lines_.others[0].extent, width_); }
  Index tasks() const { return stretches() * bundles() * lines_.others.iterations(1); }
  /// The positions from the start of the first window to that of the last.
  Index starts_of(Index outputs) const { return (outputs - 1) * window_.stride + 1; }

  void execute(const Arguments& arguments) const override {
    cpu_.for_ranges(tasks(), threads_, [&](Index begin, Index end, int worker) {
      T *const blocks = blocks_.in(arguments.scratch, worker), *const totals = totals_.in(arguments.scratch, worker);
      for (Index task = begin; task < end; ++task) {
        const Index line = task % bundles() * width_, first = task / bundles() % stretches() * stretch_;
        const Index width = std::min(width_, lines_.others[0].extent - line);
        const Index count = std::min(stretch_, lines_.outputs - first);
        const auto at = lines_.others.offsets(1, task / bundles() / stretches());
        const auto& step = lines_.others[0].strides;
        load(arguments.input<T>(0) + at[Lines::in] + line * step[Lines::in], first, count, width, blocks);
        combine_windows(count, width, blocks, totals);
        store(totals, first, count, width,
              static_cast<T*>(arguments.output) + at[Lines::out] + line * step[Lines::out]);
      }
    });
  }

  /// As [positions, width].
  void load(const T* input, Index first, Index count, Index width, T* blocks) const {
    const Index start = window_.position(first, 0), length = window_.reach(count);
    const Index before = std::clamp<Index>(-start, 0, length);
    const Index end = std::clamp(lines_.inputs - start, before, length);
    const T padding = pool_.kind == Pooling::max ? -unbounded<T>() : 0;
    std::fill(blocks, blocks + before * width, padding);
    std::fill(blocks + end * width, blocks + length * width, padding);
    if (end == before) return;
    copy_one_by_one<T>({input + (start + before) * lines_.input_step, lines_.input_step,
                        lines_.others[0].strides[Lines::in], blocks + before * width, width, 1, end - before, width});
  }

  void combine_windows(Index count, Index width, T* blocks, T* totals) const {
    const Binary kind = pool_.kind == Pooling::max ? Binary::maximum : Binary::add;
    const Index tap = window_.dilation * width, starts = starts_of(count) * width;
    const auto combine_into = [&](T* target, const T* other, Index length) {
      TENON_FOR_ISA(cpu_.isa, apply_binary<T>(kind, {{target}, {other}, target, 0, 1, length}));
    };
    Index length = window_.reach(count) * width;
    const auto take = [&](Index skipped) {
      skipped == 0 ? void(std::copy_n(blocks, starts, totals)) : combine_into(totals, blocks + skipped * tap, starts);
    };
    // In place, since each element is read before those behind it are written.
    const auto grow = [&](Index block) { combine_into(blocks, blocks + block * tap, length -= block * tap); };
    pool_by_doubling(window_.size, take, grow);
  }

  void store(const T* totals, Index first, Index count, Index width, T* output) const {
    const Index line_step = lines_.others[0].strides[Lines::out];
    const WindowAxis& given = pool_.along(axis_);  // a divisor may count the taps that were trimmed
    const T whole_share = pool_.kind == Pooling::max ? 1 : 1 / static_cast<T>(given.size);
    for (Index x = first; x < first + count; ++x, totals += given.stride * width) {
      const Index start = given.position(x, 0);
      const bool is_whole = pool_.kind == Pooling::max || (start >= 0 && start + given.span() <= lines_.inputs);
      const T share = is_whole ? whole_share : 1 / static_cast<T>(pool_.divisor(given, x, lines_.inputs));
      for (Index i = 0; i < width; ++i) output[x * lines_.output_step + i * line_step] = totals[i] * share;
    }
  }

  const Cpu& cpu_;
  PoolOp pool_;
  ImageAxis axis_;
  WindowAxis window_;  ///< trimmed, so that a short line under a long window costs little
  Lines lines_;
  Index width_ = 1, stretch_ = 1;  ///< the lines of a task, and its outputs along each
  int threads_ = 1;
  ScratchLayout scratch_;
  ScratchLayout::Place<T> blocks_, totals_;
};

TENON_LAZY KernelPtr prepare_cpu(const Cpu& cpu, const AxisPoolOp& op, const Signature& signature) {
  if (signature.output.type == DataType::float64) return make_kernel<AxisPool<double>>(cpu, op, signature);
  return make_kernel<AxisPool<float>>(cpu, op, signature);
}

struct AxisResizeOp {
  ResizeTaps<> taps;
  ImageAxis axis;
};

/// Works out the taps of each output as it comes to it, and applies them to all lines.
TENON_LAZY class AxisResize final : public Kernel {
 public:
  AxisResize(const Cpu& cpu, const AxisResizeOp& op, const Signature& signature)
      : Kernel(signature),
        cpu_(cpu),
        taps_(op.taps),
        lines_(signature, op.axis),
        threads_(cpu.threads_for(signature.output.elements() * op.taps.max_taps())),
        weights_(scratch_.add<float>(op.taps.max_taps(), threads_)) {}

  Index scratch_bytes() const override { return scratch_.bytes(); }
  std::string algorithm() const override { return "resize without tables"; }

 private:
  void execute(const Arguments& arguments) const override {
    const auto& step = lines_.others[0].strides;
    cpu_.for_ranges(lines_.outputs, threads_, [&](Index begin, Index end, int worker) {
      float* const weights = weights_.in(arguments.scratch, worker);
      for (Index x = begin; x < end; ++x) {
        Index first = 0, count = 0;
        taps_.for_each(x, [&](Index position, double weight) {
          if (count == 0) first = position;
          weights[count++] = static_cast<float>(weight);
        });
        lines_.others.for_each_run(lines_.others[0].extent, [&](const auto& at, Index lines) {
          const float* input = arguments.input<float>(0) + at[Lines::in] + first * lines_.input_step;
          float* output = static_cast<float*>(arguments.output) + at[Lines::out] + x * lines_.output_step;
          for (Index line = 0; line < lines; ++line, input += step[Lines::in], output += step[Lines::out]) {
            double sum = 0;  // an antialiased output can have millions of taps
            for (Index tap = 0; tap < count; ++tap) sum += double{weights[tap]} * input[tap * lines_.input_step];
            *output = static_cast<float>(sum);
          }
        });
      }
    });
  }

  const Cpu& cpu_;
  ResizeTaps<> taps_;
  Lines lines_;
  int threads_;
  ScratchLayout scratch_;
  ScratchLayout::Place<float> weights_;
};

TENON_LAZY KernelPtr prepare_cpu(const Cpu& cpu, const AxisResizeOp& op, const Signature& signature) {
  return make_kernel<AxisResize<>>(cpu, op, signature);
}

/// `op_along(axis)` for each axis that changes, in the order that keeps the tensor between them small.
template <class OpAlong>
KernelPtr prepare_axis_passes(const Cpu& cpu, const Signature& signature, bool rows_change, bool columns_change,
                              const OpAlong& op_along) {
  if (!rows_change || !columns_change)
    return prepare_cpu(cpu, op_along(rows_change ? row_axis : column_axis), signature);
  const TensorDesc& input = signature.inputs[0];
  const auto shape_after = [&](ImageAxis axis) {
    return spliced(input.shape, axis, 1, {signature.output.shape[axis]});
  };
  const ImageAxis first =
      shape_after(row_axis).elements() <= shape_after(column_axis).elements() ? row_axis : column_axis;
  auto pipeline = std::make_unique<Pipeline<>>(cpu, signature);
  const auto between = pipeline->temporary(dense(input.type, shape_after(first), memory_order(input)));
  pipeline->add(op_along(first), {pipeline->input(0)}, between);
  pipeline->add(op_along(first == row_axis ? column_axis : row_axis), {between}, pipeline->output());
  return pipeline;
}

}  // namespace tenon::detail

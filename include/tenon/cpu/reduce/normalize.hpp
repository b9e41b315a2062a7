// Normalisation on the CPU: along contiguous rows, or down the channels of a channels-last image.
#pragma once

#include "tenon/cpu/reduce/row_passes.hpp"
#include "tenon/ops/normalize.hpp"

#define TENON_KERNEL_FILE "tenon/cpu/reduce/normalize.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

namespace tenon::detail {

/// The loops over the axes that have statistics of their own, and over those that share them.
struct NormalizeLoops {
  enum Tensor : std::size_t { out, x, scale, shift };

  TENON_LAZY NormalizeLoops(const NormalizeOp& op, const Signature& signature)
      : has_scale(is_present(signature.inputs[NormalizeOp::scale])),
        has_shift(is_present(signature.inputs[NormalizeOp::shift])),
        kept(loops_over(signature, 0, signature.output.rank() - op.axes)),
        reduced(loops_over(signature, signature.output.rank() - op.axes, signature.output.rank())) {}

  /// Where there is none, these give one value that changes nothing.
  const float* scales(const Arguments& arguments) const {
    static constexpr float one = 1;
    return has_scale ? arguments.input<float>(NormalizeOp::scale) : &one;
  }
  const float* shifts(const Arguments& arguments) const {
    static constexpr float zero = 0;
    return has_shift ? arguments.input<float>(NormalizeOp::shift) : &zero;
  }

  bool has_scale, has_shift;
  LoopNest<4> kept, reduced;

 private:
  TENON_LAZY static LoopNest<4> loops_over(const Signature& signature, int first, int end) {
    const auto part = [&](const TensorDesc& given) {
      const TensorDesc desc =
          is_present(given) ? given : broadcast_to(dense(DataType::float32, {}), signature.output.shape);
      return TensorDesc{desc.type, sub_shape(desc.shape, first, end), sub_shape(desc.strides, first, end)};
    };
    const TensorDesc parts[] = {part(signature.output), part(signature.inputs[NormalizeOp::x]),
                                part(signature.inputs[NormalizeOp::scale]), part(signature.inputs[NormalizeOp::shift])};
    return LoopNest<4>({&parts[out], &parts[x], &parts[scale], &parts[shift]});
  }
};

/// The values that share their statistics are one run of memory, as in a LayerNorm.
TENON_LAZY class RowNormalize final : public Kernel, NormalizeLoops {
 public:
  static bool suits(const NormalizeLoops& loops) {
    Index run = 1;
    for (std::size_t level = 0; level < loops.reduced.depth(); run *= loops.reduced[level++].extent)
      if (loops.reduced[level].strides[x] != run) return false;
    const auto& step = loops.reduced[0].strides;
    return step[out] == 1 && (step[scale] == 0 || step[scale] == 1) && (step[shift] == 0 || step[shift] == 1);
  }

  RowNormalize(const Cpu& cpu, const NormalizeOp& op, const Signature& signature)
      : Kernel(signature),
        NormalizeLoops(op, signature),
        cpu_(cpu),
        op_(op),
        threads_(cpu.threads_for(signature.output.elements() / 2)) {}

  std::string algorithm() const override { return "normalise rows"; }

 private:
  void execute(const Arguments& arguments) const override {
    cpu_.for_ranges(kept.iterations(0), threads_, [&](Index begin, Index end, int) {
      for_each_pass(kept, reduced.iterations(0), begin, end,
                    [&](const auto& at, Index rows) { normalize(arguments, at, rows); });
    });
  }

  void normalize(const Arguments& arguments, const std::array<Index, 4>& at, Index rows) const {
    const auto &down = kept[0].strides, &along = reduced[0].strides;
    const float* const input = arguments.input<float>(NormalizeOp::x) + at[x];
    float* const output = static_cast<float*>(arguments.output) + at[out];
    float means[max_rows_in_pass], factors[max_rows_in_pass];
    TENON_FOR_ISA(cpu_.isa, find_row_statistics(op_, {{input, down[x]}, {}, output, 0, rows, reduced.iterations(0)},
                                                means, factors));
    for (Index piece = 0; piece < reduced.iterations(1); ++piece) {  // several if the scale changes only between them
      const auto in_row = reduced.offsets(1, piece);
      const ElementRows<float> block{{input + in_row[x], down[x]},
                                     {scales(arguments) + at[scale] + in_row[scale], down[scale], along[scale] == 0},
                                     output + in_row[out],
                                     down[out],
                                     rows,
                                     reduced[0].extent,
                                     {shifts(arguments) + at[shift] + in_row[shift], down[shift], along[shift] == 0}};
      TENON_FOR_ISA(cpu_.isa, normalize_rows(block, means, factors));
      if (!op_.activation.is_identity())
        activate_rows(cpu_.isa, op_.activation, block.out, block.out_stride, rows, block.cols);
    }
  }

  const Cpu& cpu_;
  NormalizeOp op_;
  int threads_;
};

/// Groups of neighbouring channels each have statistics over all the pixels, as in a GroupNorm or InstanceNorm. The
/// scale and the shift are the same for all pixels.
TENON_LAZY class ChannelNormalize final : public Kernel, NormalizeLoops {
 public:
  static bool suits(const NormalizeLoops& loops) {
    const std::size_t depth = loops.reduced.depth();
    const auto &channel = loops.reduced[0].strides, &group = loops.kept[0].strides;
    const auto& pixel = loops.reduced[depth > 1 ? 1 : 0].strides;
    if (depth > 2 || (depth == 2 && (channel[x] != 1 || channel[out] != 1))) return false;
    return group[x] == group_size(loops) && group[out] == group[x] && pixel[scale] == 0 && pixel[shift] == 0;
  }

  ChannelNormalize(const Cpu& cpu, const NormalizeOp& op, const Signature& signature)
      : Kernel(signature),
        NormalizeLoops(op, signature),
        cpu_(cpu),
        op_(op),
        pixels_(reduced[reduced.depth() - 1]),
        size_(group_size(*this)),
        threads_(cpu.threads_for(signature.output.elements() / 2)) {
    constexpr Index line = memory_alignment / sizeof(float);  // which no two threads should both write to
    const Index slices = ceil_div(threads_, kept.iterations(1));
    groups_at_once_ = std::min(round_up(ceil_div(kept[0].extent, slices), ceil_div(line, size_)), kept[0].extent);
    for (auto* list : {&means_, &factors_, &shifts_}) *list = scratch_.add<float>(groups_at_once_ * size_, threads_);
    totals_ = scratch_.add<double>(groups_at_once_ * size_, threads_);
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  std::string algorithm() const override { return "normalise channels"; }

 private:
  static constexpr Index pixels_at_once = 32;  ///< whose sums are in float, and which stay in the cache

  static Index group_size(const NormalizeLoops& loops) {
    return loops.reduced.depth() > 1 ? loops.reduced[0].extent : 1;
  }

  void execute(const Arguments& arguments) const override {
    const Index slices = ceil_div(kept[0].extent, groups_at_once_);
    cpu_.pool.run(kept.iterations(1) * slices, threads_, [&](Index task, int worker) {
      const Index first = task % slices * groups_at_once_;
      normalize(arguments, kept.offsets(0, task / slices * kept[0].extent + first),
                std::min(groups_at_once_, kept[0].extent - first), worker);
    });
  }

  template <class Visit>
  void for_each_block(ElementRows<float> block, const Visit& visit) const {
    for (Index done = 0; done < pixels_.extent; done += pixels_at_once) {
      ElementRows<float> some = block;
      some.a.first += done * block.a.row_stride;
      some.out += done * block.out_stride;
      some.rows = std::min(pixels_at_once, pixels_.extent - done);
      visit(some);
    }
  }

  /// Gives each channel its group's mean or, given that, its variance.
  void average(const ElementRows<float>& image, const float* means, float* averages, double* totals) const {
    std::fill_n(totals, image.cols, 0.0);
    for_each_block(image, [&](const ElementRows<float>& block) {
      TENON_FOR_ISA(cpu_.isa, sum_columns(block, means, averages));
      for (Index c = 0; c < block.cols; ++c) totals[c] += averages[c];
    });
    for (Index c = 0; c < image.cols; c += size_) {
      const double total = std::accumulate(totals + c, totals + c + size_, 0.0);
      std::fill_n(averages + c, size_, static_cast<float>(total / static_cast<double>(size_ * pixels_.extent)));
    }
  }

  void normalize(const Arguments& arguments, const std::array<Index, 4>& at, Index groups, int worker) const {
    const ElementRows<float> image{{arguments.input<float>(NormalizeOp::x) + at[x], pixels_.strides[x]},
                                   {},
                                   static_cast<float*>(arguments.output) + at[out],
                                   pixels_.strides[out],
                                   pixels_.extent,
                                   groups * size_};
    float* const means = means_.in(arguments.scratch, worker);
    float* const factors = factors_.in(arguments.scratch, worker);
    float* const addends = shifts_.in(arguments.scratch, worker);
    double* const totals = totals_.in(arguments.scratch, worker);
    std::fill_n(means, image.cols, 0.0F);
    if (op_.centers) average(image, nullptr, means, totals);
    average(image, means, factors, totals);
    for (Index c = 0; c < image.cols; ++c) {
      const auto place = [&](Tensor t) {
        return at[t] + c / size_ * kept[0].strides[t] + c % size_ * reduced[0].strides[t];
      };
      factors[c] = scales(arguments)[place(scale)] / std::sqrt(factors[c] + static_cast<float>(op_.epsilon));
      addends[c] = shifts(arguments)[place(shift)];
    }
    for_each_block(image, [&](const ElementRows<float>& block) {
      TENON_FOR_ISA(cpu_.isa, normalize_columns(block, means, factors, addends));
      if (!op_.activation.is_identity())
        activate_rows(cpu_.isa, op_.activation, block.out, block.out_stride, block.rows, block.cols);
    });
  }

  const Cpu& cpu_;
  NormalizeOp op_;
  LoopNest<4>::Loop pixels_;
  Index size_, groups_at_once_ = 1;
  int threads_;
  ScratchLayout scratch_;
  ScratchLayout::Place<float> means_, factors_, shifts_;
  ScratchLayout::Place<double> totals_;
};

/// Its reduced axes have more than one element.
TENON_LAZY KernelPtr prepare_cpu(const Cpu& cpu, const NormalizeOp& op, const Signature& signature) {
  const NormalizeLoops loops(op, signature);
  if (RowNormalize<>::suits(loops)) return make_kernel<RowNormalize<>>(cpu, op, signature);
  if (ChannelNormalize<>::suits(loops)) return make_kernel<ChannelNormalize<>>(cpu, op, signature);
  const TensorDesc by_rows = dense(DataType::float32, signature.output.shape);
  Staging staging;
  if (!is_dense(signature.output)) staging.output = by_rows;
  if (!is_dense(signature.inputs[NormalizeOp::x])) staging.inputs[NormalizeOp::x] = by_rows;
  if (!staging.is_needed())  // so it is the scale or the shift
    for (const std::size_t i : {NormalizeOp::scale, NormalizeOp::shift})
      if (is_present(signature.inputs[i])) staging.inputs[i] = by_rows;
  return prepare_staged(cpu, op, signature, staging);
}

}  // namespace tenon::detail

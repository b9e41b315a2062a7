// Resizing of the types that networks do not use, on the CPU: camera pictures, depth maps, labels and doubles.
#pragma once

#include "tenon/cpu/resample/byte_pairs.hpp"
#include "tenon/cpu/resample/separable.hpp"

namespace tenon::detail {

/// What the kernels below share. Their images lie as PixelPlanes wants.
struct ResizePlan : PixelPlanes {
  TENON_LAZY ResizePlan(const PixelPlanes& images, const ResizeOp& op)
      : PixelPlanes(images), down(op.taps(row_axis).table()), across(op.taps(column_axis).table()) {}

  Index width() const { return output.shape[column_axis]; }
  Index pixel_bytes() const { return channels * element_size(input.type); }
  Index row_bytes() const { return input.shape[column_axis] * pixel_bytes(); }
  const AxisFilter::Taps& taps_of(Index row) const { return down.outputs[to_size(row % output.shape[row_axis])]; }
  /// In elements, of the input row that is one of an output row's taps.
  Index tap_start(Index row, Index tap) const {
    return plane_start(input, row) + (taps_of(row).first + tap) * input.strides[row_axis];
  }

  /// In bytes, of each output pixel's first tap.
  TENON_LAZY std::vector<std::int32_t> offsets() const {
    std::vector<std::int32_t> all(to_size(width()));
    for (std::size_t x = 0; x < all.size(); ++x)
      all[x] = static_cast<std::int32_t>(across.outputs[x].first * pixel_bytes());
    return all;
  }
  /// How many of the first pixels can read this many bytes from there, and stay in the row.
  TENON_LAZY Index pixels_that_can_read(Index bytes) const {
    Index count = width();
    while (count > 0 && across.outputs[to_size(count - 1)].first * pixel_bytes() + bytes > row_bytes()) --count;
    return count;
  }

  AxisFilter down, across;
};

/// Each output is one pixel of the input: nearest-neighbour resizing, and bilinear shrinking by an odd whole factor.
TENON_LAZY class PickingResize final : public Kernel {
 public:
  PickingResize(const Cpu& cpu, const Signature& signature, ResizePlan plan)
      : Kernel(signature),
        cpu_(cpu),
        plan_(std::move(plan)),
        offsets_(plan_.offsets()),
        word_pixels_(std::min(plan_.pixels_that_can_read(4), plan_.width() - 1)) {}

  std::string algorithm() const override { return "picking pixels"; }

 private:
  /// Returns how many it has done. Each pixel moves as `Moved` bytes, and the next covers any that are too many.
  template <Index Bytes, std::size_t Moved = Bytes>
  Index pick(const std::byte* row, Index count, std::byte* out) const {
    const std::int32_t* const offsets = offsets_.data();
    Index x = 0;
    for (; x + 8 <= count; x += 8)
      scalar::unroll<8>([&](int k)
                            TENON_INLINE_LAMBDA { std::memcpy(out + Bytes * (x + k), row + offsets[x + k], Moved); });
    return x;
  }

  void pick_row(const std::byte* row, std::byte* out) const {
    const Index bytes = plan_.pixel_bytes(), width = plan_.width();
    Index x = bytes == 1   ? pick<1>(row, width, out)
              : bytes == 2 ? pick<2>(row, width, out)
              : bytes == 3 ? pick<3, 4>(row, word_pixels_, out)
              : bytes == 4 ? pick<4>(row, width, out)
              : bytes == 8 ? pick<8>(row, width, out)
                           : 0;
    for (; x < width; ++x) std::memcpy(out + bytes * x, row + offsets_[to_size(x)], to_size(bytes));
  }

  void execute(const Arguments& arguments) const override {
    const Index size = element_size(plan_.input.type);
    const auto output_row = [&](Index row) {
      return static_cast<std::byte*>(arguments.output) + plan_.output_start(row) * size;
    };
    cpu_.for_ranges(plan_.rows(), cpu_.threads_for(plan_.rows() * plan_.width()), [&](Index begin, Index end, int) {
      for (Index row = begin, previous = 0; row < end; ++row) {
        const Index start = plan_.tap_start(row, 0);
        if (std::exchange(previous, start) == start && row > begin) {
          std::memcpy(output_row(row), output_row(row - 1), to_size(plan_.width() * plan_.pixel_bytes()));
        } else {
          pick_row(arguments.input<std::byte>(0) + start * size, output_row(row));
        }
      }
    });
  }

  const Cpu& cpu_;
  ResizePlan plan_;
  std::vector<std::int32_t> offsets_;
  Index word_pixels_;
};

/// Bilinear, for up to four channels of bytes. It blends along the two rows first, which reads only the pixels that it
/// needs when shrinking. When enlarging, several outputs share those rows.
TENON_LAZY class ByteResize final : public Kernel {
 public:
  ByteResize(const Cpu& cpu, const Signature& signature, ResizePlan plan)
      : Kernel(signature),
        cpu_(cpu),
        plan_(std::move(plan)),
        blend_(TENON_FOR_ISA(cpu.isa, pair_row_kernel(plan_.channels))),
        pack_(TENON_FOR_ISA(cpu.isa, packing_kernel(plan_.channels))),
        offsets_(plan_.offsets()),
        length_(round_up(plan_.width(), pair_run)),
        whole_pairs_(plan_.pixels_that_can_read(pair_bytes)),
        threads_(cpu.threads_for(4 * plan_.rows() * plan_.width())),
        rows_(scratch_.add<float>(2 * plan_.channels * length_, threads_)) {
    for (const AxisFilter::Taps& taps : plan_.across.outputs) shares_.push_back(share_of(plan_.across, taps));
    shares_.resize(to_size(length_));
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  std::string algorithm() const override { return "bilinear, by pairs of pixels"; }

 private:
  /// Of the second tap.
  static float share_of(const AxisFilter& filter, const AxisFilter::Taps& taps) {
    return taps.count > 1 ? static_cast<float>(filter.weights[to_size(taps.weights + 1)]) : 0;
  }

  void execute(const Arguments& arguments) const override {
    cpu_.for_ranges(plan_.rows(), threads_, [&](Index begin, Index end, int worker) {
      const std::uint8_t* held[2] = {};  // the input rows in the two places, of which an even row takes the first
      for (Index row = begin; row < end; ++row) {
        const AxisFilter::Taps& taps = plan_.taps_of(row);
        const auto blended = [&](Index tap) {
          const std::uint8_t* const source = arguments.input<std::uint8_t>(0) + plan_.tap_start(row, tap);
          const Index place = (taps.first + tap) % 2;
          float* const floats = rows_.in(arguments.scratch, worker) + place * plan_.channels * length_;
          if (std::exchange(held[place], source) != source)
            blend_({source, plan_.row_bytes(), offsets_.data(), shares_.data(), plan_.width(), whole_pairs_, floats,
                    length_});
          return floats;
        };
        pack_({blended(0), blended(taps.count - 1), length_, share_of(plan_.down, taps), plan_.width(),
               static_cast<std::uint8_t*>(arguments.output) + plan_.output_start(row)});
      }
    });
  }

  const Cpu& cpu_;
  ResizePlan plan_;
  PairRowKernel blend_;
  PackingKernel pack_;
  std::vector<std::int32_t> offsets_;
  std::vector<float> shares_;
  Index length_, whole_pairs_;
  int threads_;
  ScratchLayout scratch_;
  ScratchLayout::Place<float> rows_;
};

/// Bilinear, for up to four channels of bytes, to exactly half the size.
TENON_LAZY class ByteHalving final : public Kernel {
 public:
  static bool suits(const ResizePlan& plan) {
    const auto halves = [](const AxisFilter& filter) {
      for (std::size_t i = 0; i < filter.outputs.size(); ++i)
        if (filter.outputs[i].first != 2 * to_index(i) || filter.weights[to_size(filter.outputs[i].weights)] != 0.5)
          return false;
      return true;
    };
    return halves(plan.down) && halves(plan.across);
  }

  ByteHalving(const Cpu& cpu, const Signature& signature, ResizePlan plan)
      : Kernel(signature), cpu_(cpu), plan_(std::move(plan)) {}

  std::string algorithm() const override { return "halving"; }

 private:
  void execute(const Arguments& arguments) const override {
    const auto halve = TENON_FOR_PLAIN_LOOPS(cpu_.isa, halving_kernel(plan_.channels));
    const auto* const image = arguments.input<std::uint8_t>(0);
    cpu_.for_ranges(plan_.rows(), cpu_.threads_for(plan_.rows() * plan_.width()), [&](Index begin, Index end, int) {
      for (Index row = begin; row < end; ++row)
        halve(image + plan_.tap_start(row, 0), image + plan_.tap_start(row, 1), plan_.width(),
              static_cast<std::uint8_t*>(arguments.output) + plan_.output_start(row));
    });
  }

  const Cpu& cpu_;
  ResizePlan plan_;
};

/// Any filter in double, for the types that float does not hold. Vectors blend the rows.
TENON_LAZY class WideResize final : public Kernel {
 public:
  WideResize(const Cpu& cpu, const Signature& signature, ResizePlan plan)
      : Kernel(signature),
        cpu_(cpu),
        plan_(std::move(plan)),
        length_(plan_.input.shape[column_axis] * plan_.channels),
        threads_(cpu.threads_for(plan_.input.elements() + plan_.output.elements())),
        merged_(scratch_.add<double>(length_, threads_)) {}

  Index scratch_bytes() const override { return scratch_.bytes(); }
  std::string algorithm() const override { return "separable, in double"; }

 private:
  void merge_rows(const double* image, Index row, double* merged) const {
    const AxisFilter::Taps& taps = plan_.taps_of(row);
    for (Index tap = 0; tap < taps.count; ++tap) {
      const double* const weight = &plan_.down.weights[to_size(taps.weights + tap)];
      const ElementRows<double> block{{image + plan_.tap_start(row, tap)}, {weight, 0, true}, merged, 0, 1, length_,
                                      {tap > 0 ? merged : nullptr}};
      TENON_FOR_ISA(cpu_.isa, apply_binary(Binary::multiply, block));
    }
  }

  void execute(const Arguments& arguments) const override {
    cpu_.for_ranges(plan_.rows(), threads_, [&](Index begin, Index end, int worker) {
      double* const merged = merged_.in(arguments.scratch, worker);
      for (Index row = begin; row < end; ++row) {
        merge_rows(arguments.input<double>(0), row, merged);
        double* out = static_cast<double*>(arguments.output) + plan_.output_start(row);
        for (const AxisFilter::Taps& taps : plan_.across.outputs) {
          for (Index c = 0; c < plan_.channels; ++c) {
            double total = 0;
            for (Index tap = 0; tap < taps.count; ++tap)
              total +=
                  plan_.across.weights[to_size(taps.weights + tap)] * merged[(taps.first + tap) * plan_.channels + c];
            *out++ = total;
          }
        }
      }
    });
  }

  const Cpu& cpu_;
  ResizePlan plan_;
  Index length_;
  int threads_;
  ScratchLayout scratch_;
  ScratchLayout::Place<double> merged_;
};

/// Whatever has no kernel here borrows that of float.
template <class T>
KernelPtr prepare_cpu(const Cpu& cpu, const ResizeOf<T>& op, const Signature& signature) {
  const ResizeOp& untyped = op;
  if constexpr (std::is_same_v<T, AnyElement>) {
    return visit_type(signature.output.type,
                      [&](auto zero) { return prepare_cpu(cpu, ResizeOf<decltype(zero)>{untyped}, signature); });
  } else if constexpr (std::is_same_v<T, float>) {
    return prepare_cpu(cpu, untyped, signature);
  } else {
    const PixelPlanes images(signature, unbounded<Index>());
    if (!runs_from_tables(untyped, signature) || images.input.shape[column_axis] * images.channels > INT32_MAX / 8)
      return prepare_cpu(cpu, untyped, signature);
    if (const Staging staging = images.staging(); staging.is_needed())
      return prepare_staged(cpu, op, signature, staging);
    ResizePlan plan(images, op);
    const Index taps = std::max(plan.down.max_taps, plan.across.max_taps);
    if (taps == 1) return make_kernel<PickingResize<>>(cpu, signature, std::move(plan));
    if constexpr (std::is_same_v<T, std::uint8_t>) {
      if (taps == 2 && plan.channels <= 4 && op.options.interpolation == Interpolation::bilinear) {
        if (ByteHalving<>::suits(plan)) return make_kernel<ByteHalving<>>(cpu, signature, std::move(plan));
        return make_kernel<ByteResize<>>(cpu, signature, std::move(plan));
      }
    }
    if constexpr (std::is_same_v<T, double>) return make_kernel<WideResize<>>(cpu, signature, std::move(plan));
    if constexpr (std::is_integral_v<T> && sizeof(T) >= 4)
      return prepare_as(DataType::float64, cpu, ResizeOf<double>{untyped}, signature);
    return prepare_cpu(cpu, untyped, signature);
  }
}

}  // namespace tenon::detail

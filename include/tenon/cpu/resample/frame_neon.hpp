// Frames on AArch64, where each output has at most two taps each way: plain conversions, enlargements, and bilinear
// reductions without antialiasing, down to a quarter or so.
//
// An interleaved load takes 16 pixels apart into their components. Those hold the taps of four outputs, which one table
// look-up both picks and widens. So unlike frame.hpp, this works along the rows, and needs no transposes.
#pragma once

#include "tenon/cpu/pointwise/copy.hpp"
#include "tenon/vision/frame_op.hpp"

#if TENON_NEON == 64
namespace tenon::detail::neon {

/// Four neighbouring outputs of one group of components.
struct Quad {
  Index first_byte;           ///< of its 16 pixels
  std::uint8_t picks[2][16];  ///< for each tap: an output's pixel in the low byte of its word, and 255 in the rest
  float weights[2][4];
};

/// The one or two rows of the frame that make a row of outputs.
struct TapRows {
  const std::uint8_t* rows[2];
  float weights[2];
};

template <int PixelBytes>
TENON_INLINE void load_apart(const std::uint8_t* pixels, uint8x16_t* bytes) {
  const auto take = [&](auto loaded) TENON_INLINE_LAMBDA {
    unroll<PixelBytes>([&](int i) TENON_INLINE_LAMBDA { bytes[i] = loaded.val[i]; });
  };
  if constexpr (PixelBytes == 1) bytes[0] = vld1q_u8(pixels);
  if constexpr (PixelBytes == 2) take(vld2q_u8(pixels));
  if constexpr (PixelBytes == 3) take(vld3q_u8(pixels));
  if constexpr (PixelBytes == 4) take(vld4q_u8(pixels));
}

/// Writes whole vectors, to a row of `out` for each component. Those are the `Bytes` of each pixel.
template <int Taps, int PixelBytes, int... Bytes>
void blend_quads(TapRows source, const std::vector<Quad>& quads, float* out, Index out_stride) {
  constexpr int components = sizeof...(Bytes);
  for (const Quad& quad : quads) {
    Floats totals[components];
    unroll<Taps>([&](int down) TENON_INLINE_LAMBDA {
      uint8x16_t all[PixelBytes];
      load_apart<PixelBytes>(source.rows[down] + quad.first_byte, all);
      uint8x16_t wanted[] = {all[Bytes]...};
      unroll<Taps>([&](int across) TENON_INLINE_LAMBDA {
        const Floats weights = Floats::load(quad.weights[across]) * Floats::broadcast(source.weights[down]);
        unroll<components>([&](int c) TENON_INLINE_LAMBDA {
          const Floats taps{vcvtq_f32_u32(vreinterpretq_u32_u8(vqtbl1q_u8(wanted[c], vld1q_u8(quad.picks[across]))))};
          totals[c] = Taps == 1 ? taps : down + across == 0 ? taps * weights : fma(taps, weights, totals[c]);
        });
      });
    });
    unroll<components>([&](int c) TENON_INLINE_LAMBDA { totals[c].store(out + c * out_stride); });
    out += Floats::lanes;
  }
}

TENON_LAZY class TwoTapFrame {
 public:
  /// Absent if it cannot take this operation.
  static std::optional<TwoTapFrame> of(const Cpu& cpu, const FrameOp& op) {
    if (cpu.isa != Isa::neon) return std::nullopt;
    TwoTapFrame kernel(cpu, op);
    for (const FrameOp::Group& group : op.groups)
      if (!kernel.add_group(group)) return std::nullopt;
    return kernel;
  }

  /// Planes with contiguous rows, or gapless pixels of three channels.
  static bool writes(const TensorView<float>& output) { return output.strides()[2] == 1 || is_interleaved(output); }

  Index scratch_bytes() const { return scratch_.bytes(); }

  /// As CpuFrame's.
  void run(const FramePlanes& planes, const TensorView<float>& output, std::byte* scratch) const {
    cpu_->for_ranges(output.shape()[1], threads_, [&](Index begin, Index end, int worker) {
      float* const components = components_.in(scratch, worker);
      for (Index y = begin; y < end; ++y) {
        resize_row(planes, y, components);
        if (op_->groups.size() > 1) {
          write_row<3, true>(components, output, y);
        } else {
          op_->groups[0].count == 1 ? write_row<1, false>(components, output, y)
                                    : write_row<3, false>(components, output, y);
        }
      }
    });
  }

 private:
  struct Group {
    std::vector<Quad> quads;
    void (*blend)(TapRows, const std::vector<Quad>&, float*, Index);
  };

  TwoTapFrame(const Cpu& cpu, const FrameOp& op)
      : cpu_(&cpu),
        op_(&op),
        row_length_(round_up(op.shown.width, Floats::lanes)),
        threads_(cpu.threads_for(8 * op.shown.height * row_length_)),
        components_(scratch_.add<float>(3 * row_length_, threads_)) {}

  static bool is_interleaved(const TensorView<float>& output) {
    return output.shape()[0] == 3 && output.strides()[0] == 1 && output.strides()[2] == 3;
  }

  template <int Taps>
  static auto blend_for(const ComponentGroup& group) {
    if (group.pixel_bytes == 1) return blend_quads<Taps, 1, 0>;
    if (group.pixel_bytes == 2) return group.count == 1 ? blend_quads<Taps, 2, 0> : blend_quads<Taps, 2, 0, 1>;
    if (group.pixel_bytes == 3) return blend_quads<Taps, 3, 0, 1, 2>;
    return group.count == 3 ? blend_quads<Taps, 4, 0, 1, 2> : blend_quads<Taps, 4, 1, 3>;
  }

  bool add_group(const FrameOp::Group& group) {
    const Index taps = std::max(group.rows.max_taps, group.columns.max_taps);
    const Index last_start = op_->used_bytes(group.plane) / group.pixel_bytes - 16;
    if (taps > 2 || last_start < 0) return false;
    const std::vector<AxisFilter::Taps>& outputs = group.columns.outputs;
    std::vector<Quad> quads(to_size(row_length_ / 4));
    for (std::size_t x = 0; x < to_size(row_length_); ++x) {
      const AxisFilter::Taps& own = outputs[std::min(x, outputs.size() - 1)];
      const Index start = std::min(outputs[x - x % 4].first, last_start);
      if (own.first < start || own.first + own.count > start + 16) return false;
      Quad& quad = quads[x / 4];
      quad.first_byte = start * group.pixel_bytes;
      for (Index t = 0; t < 2; ++t) {
        std::fill_n(quad.picks[t] + 4 * (x % 4), 4, std::uint8_t{255});
        if (t >= own.count) continue;
        quad.picks[t][4 * (x % 4)] = static_cast<std::uint8_t>(own.first + t - start);
        quad.weights[t][x % 4] = static_cast<float>(group.columns.weights[to_size(own.weights + t)]);
      }
    }
    groups_.push_back({std::move(quads), taps == 1 ? blend_for<1>(group) : blend_for<2>(group)});
    return true;
  }

  void resize_row(const FramePlanes& planes, Index y, float* components) const {
    for (std::size_t g = 0; g < groups_.size(); ++g) {
      const FrameOp::Group& group = op_->groups[g];
      const AxisFilter::Taps& taps = group.rows.outputs[to_size(y)];
      TapRows source{};
      for (Index t = 0; t < 2; ++t) {
        const Index row = taps.first + std::min(t, taps.count - 1);
        source.rows[t] = planes.first[to_size(group.plane)] + row * planes.row_bytes[to_size(group.plane)];
        if (t < taps.count) source.weights[t] = static_cast<float>(group.rows.weights[to_size(taps.weights + t)]);
      }
      groups_[g].blend(source, groups_[g].quads, components, row_length_);
      components += group.count * row_length_;
    }
  }

  /// Only YUV can give levels outside 0 to 255.
  template <int Components, bool Clamps>
  void write_row(const float* components, const TensorView<float>& output, Index y) const {
    Floats colors[3], norms[3];  // each lane is a constant
    for (std::size_t c = 0; c < 3; ++c) {
      const float norm[] = {op_->options.scale[c], -op_->options.mean[c] * op_->options.scale[c], 0, 0};
      colors[c] = Floats::load(op_->colors[c].data());
      norms[c] = Floats::load(norm);
    }
    const Index stride = row_length_, width = output.shape()[2];
    const auto channel_at = [&](int c, Index x) TENON_INLINE_LAMBDA {
      Floats level{vdupq_laneq_f32(float32x4_t(colors[c].value), 3)};
      for_each_constant(std::make_integer_sequence<int, Components>(), [&](auto i) TENON_INLINE_LAMBDA {
        level = fma_by_lane(colors[c], i, Floats::load(components + i * stride + x), level);
      });
      if (Clamps) level = at_most(at_least(level, Floats::broadcast(0)), Floats::broadcast(255));
      return fma_by_lane(norms[c], std::integral_constant<int, 0>(), level,
                         Floats{vdupq_laneq_f32(float32x4_t(norms[c].value), 1)});
    };
    if (!is_interleaved(output)) {
      for (int c = 0; c < output.shape()[0]; ++c) {
        float* const row = &output(c, y, 0);
        for_each_vector<float>(
            width, [&](Index x, auto access) TENON_INLINE_LAMBDA { access.store(channel_at(c, x), row + x); });
      }
      return;
    }
    float* const row = &output(0, y, 0);
    for_each_vector<float>(width, [&](Index x, auto access) TENON_INLINE_LAMBDA {
      const float32x4x3_t pixels{{channel_at(0, x).value, channel_at(1, x).value, channel_at(2, x).value}};
      if (access.lanes() == Floats::lanes) return vst3q_f32(row + 3 * x, pixels);
      float spare[3 * Floats::lanes];
      vst3q_f32(spare, pixels);
      std::copy_n(spare, 3 * access.lanes(), row + 3 * x);
    });
  }

  const Cpu* cpu_;
  const FrameOp* op_;
  Index row_length_;
  int threads_;
  std::vector<Group> groups_;
  ScratchLayout scratch_;
  ScratchLayout::Place<float> components_;
};

}  // namespace tenon::detail::neon
#endif

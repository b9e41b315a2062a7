// From a frame to a network's input, in one pass over each.
//
// Each lane of a vector works on an output row of its own. The frame's rows are transposed for that while they are
// still packed, four bytes to a word, and from then on every byte is a whole vector: blending rows, blending columns
// and mixing colours need no gathers, whatever the format. A second transpose writes either layout. The passes take
// turns on stretches of the row that stay in cache.
#pragma once

#include "tenon/cpu/pointwise/copy.hpp"
#include "tenon/cpu/resample/frame_neon.hpp"
#include "tenon/vision/frame_op.hpp"

namespace tenon::detail {

/// In vectors: out[4 * w + b] from byte b of words[w], for each needed w. Further taps are `tap_stride` floats apart,
/// and each has a vector of weights.
struct WordRows {
  const float* words;
  Index tap_stride, taps;
  const float* weights;
  const std::int32_t* needed;
  Index count;
  float* out;
  bool adds;  ///< to what is in `out`
};

/// In vectors: out[3 * x + c] from values[taps[x].first + t * pixel_bytes + c * spacing].
struct ByteColumns {
  const float* values;
  Index pixel_bytes, spacing;
  const AxisFilter::Taps* taps;
  const float* weights;
  Index pixels;
  float* out;
};

/// In vectors: out[x * out_step] from the three components at 3 * x.
struct ChannelFinish {
  const float* components;
  ColorRow color;
  int only;  ///< the component that is the level as it stands, or -1
  float mean, scale;
  Index pixels;
  float* out;
  Index out_step;
};

struct FrameKernels {
  /// Reads a whole number of vectors from each row.
  void (*words)(const std::uint8_t* const* rows, Index bytes, float* words);
  void (*rows)(const WordRows&);
  void (*columns)(const ByteColumns&, int components);
  void (*epilogue)(const ChannelFinish&);
  /// Reads up to a whole square of vectors.
  void (*store)(const float* vectors, Index count, float* first_row, Index row_stride, Index rows);
};

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/resample/frame.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

namespace tenon::detail {

TENON_LAZY class CpuFrame {
 public:
  CpuFrame(const Cpu& cpu, const FrameOp& op)
      : cpu_(cpu), op_(op), lanes_(lanes_of<float>(cpu.isa)), kernels_(TENON_FOR_ISA(cpu.isa, frame_kernels())) {
    for (const FrameOp::Group& group : op.groups) {
      groups_.push_back({{group.columns.weights.begin(), group.columns.weights.end()}, group.columns.outputs});
      for (AxisFilter::Taps& taps : groups_.back().taps) taps.first = group.first_byte + taps.first * group.pixel_bytes;
    }
    const Rectangle& target = op.shown;
    const Index bytes = std::min(op.place.source.width, op.size.width) * op.groups[0].pixel_bytes;
    const Index step = std::min(round_up(ceil_div(enough_bytes * target.width, bytes), max_lanes), max_pixels);
    for (Index first = 0; first < target.width; first += step) add_stretch(first, std::min(step, target.width - first));

    threads_ = cpu.threads_for(target.height * (2 * bytes * op.groups[0].rows.max_taps + 16 * target.width) / lanes_);
    padded_ = scratch_.add<std::uint8_t>(longest_ * lanes_, threads_);
    words_ = scratch_.add<float>(taps_at_once * longest_ / 4 * lanes_, threads_);
    bytes_ = scratch_.add<float>(longest_ * lanes_, threads_);
    components_ = scratch_.add<float>(3 * max_pixels * lanes_, threads_);
    finished_ = scratch_.add<float>(3 * max_pixels * lanes_, threads_);
#if TENON_NEON == 64
    two_taps_ = neon::TwoTapFrame<>::of(cpu, op);
    if (two_taps_) scratch_.add<std::byte>(std::max<Index>(two_taps_->scratch_bytes() - scratch_.bytes(), 0));
#endif
  }

  Index scratch_bytes() const { return scratch_.bytes(); }

  /// Writes the part of the input that shows the frame, given as [channels, rows, columns].
  void run(const FramePlanes& planes, const TensorView<float>& output, std::byte* scratch) const {
#if TENON_NEON == 64
    if (two_taps_ && two_taps_->writes(output)) return two_taps_->run(planes, output, scratch);
#endif
    cpu_.for_ranges(ceil_div(output.shape()[1], lanes_), threads_, [&](Index begin, Index end, int worker) {
      const Scratch mine{padded_.in(scratch, worker), words_.in(scratch, worker), bytes_.in(scratch, worker),
                         components_.in(scratch, worker), finished_.in(scratch, worker)};
      for (Index top = begin * lanes_; top < end * lanes_; top += lanes_) {
        for (const Stretch& stretch : stretches_) {
          resize(planes, top, stretch, mine);
          write(output, top, stretch, mine);
        }
      }
    });
  }

 private:
  static constexpr Index max_lanes = 16, max_pixels = 64, enough_bytes = 512, taps_at_once = 4;

  struct Columns {
    std::vector<float> weights;
    std::vector<AxisFilter::Taps> taps;  ///< their positions count bytes, from the start of their stretch
  };
  /// What a stretch takes from each row of a plane.
  struct Span {
    Index first = 0, length = 0;
    Index inside = 0;  ///< of the length, which is whole vectors and may reach past the row
    std::vector<std::int32_t> needed_words = {};
  };
  struct Stretch {
    Index first, pixels;
    std::array<Span, max_planes> spans;
  };
  struct Scratch {
    std::uint8_t* padded;
    float *words, *bytes, *components, *finished;
  };

  /// Calls `visit(taps, bytes)` for each output pixel and group of a plane, with the bytes that the taps cover.
  template <class Visit>
  void for_each_taps(const Stretch& stretch, int plane, const Visit& visit) {
    for (std::size_t g = 0; g < groups_.size(); ++g) {
      const FrameOp::Group& group = op_.groups[g];
      for (Index x = stretch.first; x < stretch.first + stretch.pixels && group.plane == plane; ++x) {
        AxisFilter::Taps& taps = groups_[g].taps[to_size(x)];
        visit(taps, (taps.count - 1) * group.pixel_bytes + (group.count - 1) * group.spacing + 1);
      }
    }
  }

  void add_stretch(Index first_pixel, Index pixels) {
    Stretch stretch{first_pixel, pixels, {}};
    for (int plane = 0; plane <= op_.groups.back().plane; ++plane) {
      Index first = op_.used_bytes(plane), end = 0;
      for_each_taps(stretch, plane, [&](const AxisFilter::Taps& taps, Index bytes) {
        first = std::min(first, taps.first);
        end = std::max(end, taps.first + bytes);
      });
      first -= first % (4 * lanes_);  // aligned rows give aligned loads
      Span& span = stretch.spans[to_size(plane)] = {first, round_up(end - first, 4 * lanes_)};
      span.inside = std::min(span.length, op_.used_bytes(plane) - first);
      std::vector<char> is_needed(to_size(span.length / 4));
      for_each_taps(stretch, plane, [&](AxisFilter::Taps& taps, Index bytes) {
        taps.first -= first;
        std::fill(is_needed.data() + taps.first / 4, is_needed.data() + ceil_div(taps.first + bytes, 4), 1);
      });
      for (std::size_t word = 0; word < is_needed.size(); ++word)
        if (is_needed[word]) span.needed_words.push_back(static_cast<std::int32_t>(word));
      longest_ = std::max(longest_, span.length);
    }
    stretches_.push_back(std::move(stretch));
  }

  /// Lanes past the last row repeat it, and a lane that has run out of taps repeats its last with a weight of 0.
  void blend_rows(const AxisFilter& filter, const std::uint8_t* plane, Index row_bytes, Index top, const Span& span,
                  const Scratch& scratch) const {
    const Index tap_stride = span.length / 4 * lanes_, last_row = to_index(filter.outputs.size()) - 1;
    for (Index first = 0; first < filter.max_taps; first += taps_at_once) {
      const Index count = std::min(taps_at_once, filter.max_taps - first);
      float weights[taps_at_once * max_lanes];
      for (Index t = 0; t < count; ++t) {
        const std::uint8_t* rows[max_lanes];
        for (Index lane = 0; lane < lanes_; ++lane) {
          const AxisFilter::Taps& taps = filter.outputs[to_size(std::min(top + lane, last_row))];
          const Index tap = std::min(first + t, taps.count - 1);
          weights[t * lanes_ + lane] =
              tap == first + t ? static_cast<float>(filter.weights[to_size(taps.weights + tap)]) : 0;
          rows[lane] = plane + (taps.first + tap) * row_bytes + span.first;
          if (span.inside == span.length) continue;
          std::copy_n(rows[lane], span.inside, scratch.padded + lane * span.length);
          rows[lane] = scratch.padded + lane * span.length;
        }
        kernels_.words(rows, span.length, scratch.words + t * tap_stride);
      }
      kernels_.rows({scratch.words, tap_stride, count, weights, span.needed_words.data(),
                     to_index(span.needed_words.size()), scratch.bytes, first > 0});
    }
  }

  void resize(const FramePlanes& planes, Index top, const Stretch& stretch, const Scratch& scratch) const {
    float* component = scratch.components;
    for (std::size_t g = 0; g < groups_.size(); ++g) {
      const FrameOp::Group& group = op_.groups[g];
      const std::size_t plane = to_size(group.plane);
      if (g == 0 || group.plane != op_.groups[g - 1].plane)
        blend_rows(group.rows, planes.first[plane], planes.row_bytes[plane], top, stretch.spans[plane], scratch);
      kernels_.columns({scratch.bytes, group.pixel_bytes, group.spacing, groups_[g].taps.data() + stretch.first,
                        groups_[g].weights.data(), stretch.pixels, component},
                       group.count);
      component += group.count * lanes_;
    }
  }

  static int only_component(const ColorRow& color) {
    const ColorRow alone[] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}};
    return color == alone[0] ? 0 : color == alone[1] ? 1 : color == alone[2] ? 2 : -1;
  }

  void write(const TensorView<float>& output, Index top, const Stretch& stretch, const Scratch& scratch) const {
    const Strides& strides = output.strides();
    const Index channels = op_.channels(), rows = std::min(lanes_, output.shape()[1] - top);
    const bool interleaved = channels > 1 && strides[0] == 1 && strides[2] == channels;
    const auto store = [&](Index channel, Index count, Index step) {
      float* corner = &output(channel, top, stretch.first);
      if (step == 1) return kernels_.store(scratch.finished, count, corner, strides[1], rows);
      copy_one_by_one<float>({scratch.finished, 1, lanes_, corner, strides[1], step, rows, count});
    };
    for (Index c = 0; c < channels; ++c) {
      const ColorRow& color = op_.colors[to_size(c)];
      kernels_.epilogue({scratch.components, color, only_component(color), op_.options.mean[to_size(c)],
                         op_.options.scale[to_size(c)], stretch.pixels,
                         scratch.finished + (interleaved ? c * lanes_ : 0), interleaved ? channels : 1});
      if (!interleaved) store(c, stretch.pixels, strides[2]);
    }
    if (interleaved) store(0, stretch.pixels * channels, 1);
  }

  const Cpu& cpu_;
  const FrameOp& op_;
  Index lanes_;
  FrameKernels kernels_;
  std::vector<Columns> groups_;
  std::vector<Stretch> stretches_;
  Index longest_ = 0;
  int threads_ = 1;
  ScratchLayout scratch_;
  ScratchLayout::Place<std::uint8_t> padded_;
  ScratchLayout::Place<float> words_, bytes_, components_, finished_;
#if TENON_NEON == 64
  std::optional<neon::TwoTapFrame<>> two_taps_;
#endif
};

/// From dense floats, which it changes, to uint8 or int8.
TENON_LAZY void quantize_values(Isa isa, const RawView& reals, const Quantization& steps, const RawView& output) {
  const LoopNest<2> nest({&reals.desc, &output.desc});
  nest.for_each_run(2048, [&](const auto& at, Index count) {
    float* const values = static_cast<float*>(reals.base) + at[0];
    TENON_FOR_ISA(isa, scale_and_shift(values, count, 1 / steps.scale, static_cast<float>(steps.zero_point)));
    std::byte* const out = static_cast<std::byte*>(output.base) + at[1];
    const Index step = nest[0].strides[1];
    if (output.desc.type == DataType::uint8) {
      TENON_FOR_PLAIN_LOOPS(isa, convert_run<std::uint8_t, float, Fraction::round>(values, 1, out, step, count));
    } else {
      TENON_FOR_PLAIN_LOOPS(isa, convert_run<std::int8_t, float, Fraction::round>(values, 1, out, step, count));
    }
  });
}

}  // namespace tenon::detail

// A quantised convolution of few channels, as in a first layer, where copying each window would cost as much as
// multiplying it.
//
// A strip of the image is padded and converted once. Each row of a window is then one run in it, which the microkernel
// reads in whole words: what lies past the run's end meets weights of 0. One indirection buffer serves all rows.
#pragma once

#include "tenon/cpu/int8/epilogue.hpp"
#include "tenon/cpu/int8/microkernel.hpp"

namespace tenon::detail {

/// There is one group, and the image's pixels have no gaps between them.
template <class Group = std::int32_t>
class QuantizedFirstLayer final : public Kernel {
 public:
  static bool suits(const Cpu& cpu, const QuantizedConvOp& op, const Signature& signature) {
    constexpr Index min_width = 12,
                    max_width = 2048;  // enough for two tiles, and few enough for a strip to stay in cache
    const Index width = signature.output.shape[column_axis];
    // NEON's microkernel takes four words at a time, which is more than such a run has.
    return cpu.isa != Isa::neon && width >= min_width && width <= max_width && op.window.columns.before >= 0 &&
           op.window.columns.stride <= op.window.columns.size && op.window.rows.stride <= op.window.rows.size &&
           op.window.rows.dilation == 1 && Int8Multiplier<Group>(cpu, op, signature).weight_zero == 0;
  }

  QuantizedFirstLayer(const Cpu& cpu, const QuantizedConvOp& op, const Signature& signature)
      : Kernel(signature),
        cpu_(cpu),
        window_(op.window),
        multiplier_(cpu, op, signature),
        image_(signature.inputs[ConvOp::image]),
        output_(signature.output),
        image_span_(span_bytes(signature.inputs[ConvOp::image]) - signature.inputs[ConvOp::image].byte_offset()),
        strip_width_(window_.columns.reach(output_.width)),
        row_words_(words_for(strip_width_) + 1),
        panels_(
            multiplier_.kernels.tiles.panels(output_.channels, window_.rows.size * words_for(window_.columns.size))),
        threads_(cpu.threads_for(output_.pixels() * panels_.matrix_elements() / multiplier_.kernels.tiles.lanes)),
        padding_(to_size(strip_width_ * image_.channels + memory_alignment), static_cast<std::uint8_t>(op.image_zero)),
        strips_(scratch_.add<Group>(window_.rows.reach(max_rows) * row_words_ + memory_alignment, threads_)),
        tables_(scratch_.add<const Group*>(window_.rows.size * output_.width, threads_)),
        sums_(scratch_.add<Group>(max_pixels * panels_.width + memory_alignment, threads_)),
        writer_(cpu, op, signature, multiplier_.source.zero_point, scratch_) {
    weights_ = {cpu, signature, ConvOp::weights, multiplier_.recipe(panels_, 1, window_.columns.size * image_.channels),
                scratch_};
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  ByteRange weights() const override { return weights_.constant_bytes(); }
  bool has_packed(std::size_t input) const override { return input == ConvOp::weights; }
  std::string algorithm() const override { return text("int8 direct", multiplier_.method()); }

 private:
  static constexpr Index max_rows = 8;     ///< of outputs for a strip. With fewer, neighbours repeat too much of it.
  static constexpr Index max_pixels = 48;  ///< in a call, so that their sums stay in the level-1 cache

  Index pixel_bytes() const { return image_.channels * (4 / multiplier_.kernels.depth); }
  Index words_for(Index pixels) const { return ceil_div(pixels * pixel_bytes(), 4); }

  /// From left to right and downwards, since each piece spills over into the next.
  void fill_strip(const std::uint8_t* image, const RowRange& range, Group* strip) const {
    const Index left = std::min(window_.columns.before, strip_width_),
                middle = std::min(image_.width, strip_width_ - left);
    for (Index row = 0; row < window_.rows.reach(range.rows); ++row) {
      auto* to = reinterpret_cast<std::uint8_t*>(strip + row * row_words_);
      const auto append = [&](const std::uint8_t* from, Index pixels) {
        if (pixels > 0)
          multiplier_.kernels.gather({&from, 1, 1, 1, pixels * image_.channels, image + image_span_, to, 0},
                                     multiplier_.source.flip);
        to += pixels * pixel_bytes();
      };
      const Index y = window_.rows.position(range.first_row, row);
      append(padding_.data(), left);
      append(image_.has_row(y) ? image + image_.offset(range.n, y, 0) : padding_.data(), middle);
      append(padding_.data(), strip_width_ - left - middle);
    }
  }

  /// For the strip's first row of outputs.
  void fill_table(const Group* strip, const Group** table) const {
    const Index step = window_.columns.stride * pixel_bytes(), width = output_.width;
    for (Index tap = 0; tap < window_.rows.size; ++tap, table += width) {
      const auto* const row = reinterpret_cast<const std::uint8_t*>(strip + tap * row_words_);
      for (Index x = 0; x < width; ++x) table[x] = reinterpret_cast<const Group*>(row + x * step);
    }
  }

  void execute(const Arguments& arguments) const override {
    const Group *const weights = weights_.get(arguments), *const starts = writer_.starts(arguments);
    for_row_ranges(cpu_, threads_, output_, max_rows, [&](const RowRange& range, int worker) {
      Group* const strip = strips_.in(arguments.scratch, worker);
      const Group** const table = tables_.in(arguments.scratch, worker);
      fill_strip(arguments.input<std::uint8_t>(ConvOp::image), range, strip);
      fill_table(strip, table);
      MicrokernelArgs<Group> args{0, 0, window_.rows.size, words_for(window_.columns.size), nullptr, output_.width};
      args.c = sums_.in(arguments.scratch, worker);
      args.b_stride = args.c_stride = panels_.width;
      args.upcoming.address = reinterpret_cast<std::uintptr_t>(weights);
      for (Index row = 0; row < range.rows; ++row) {
        const Index first_pixel = (range.n * output_.height + range.first_row + row) * output_.width;
        args.a_offset = row * window_.rows.stride * row_words_;
        for (Index x = 0; x < output_.width; x += args.rows) {
          args.rows = std::min(max_pixels, output_.width - x);
          args.a = table + x;
          for (Index panel = 0, channel = 0; channel < panels_.cols; ++panel, channel += panels_.width) {
            args.cols = panels_.cols_in(panel);
            args.b = weights + panel * panels_.panel_elements();
            args.bias = starts + channel;
            writer_.multiply_and_write(multiplier_.kernels, args, first_pixel + x, channel, arguments);
          }
        }
      }
    });
  }

  const Cpu& cpu_;
  Window window_;
  Int8Multiplier<Group> multiplier_;
  PixelGrid image_, output_;
  Index image_span_, strip_width_, row_words_;
  Panels panels_;
  int threads_;
  std::vector<std::uint8_t> padding_;
  ScratchLayout scratch_;
  ScratchLayout::Place<Group> strips_;
  ScratchLayout::Place<const Group*> tables_;
  ScratchLayout::Place<Group> sums_;
  SumWriter<> writer_;
  PackedInput<Group, std::uint8_t> weights_;
};

}  // namespace tenon::detail

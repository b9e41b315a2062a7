// Quantised 3x3 convolution by Winograd's F(4,3), exactly, for processors that multiply pairs of 16 bits.
//
// The points are 0, 1, -1, 2, -2 and infinity, and the transforms are scaled to whole numbers. The transformed inputs
// are then at most 100 * 255, and the weights 49 * 255, so both fit 16 bits. All that follows wraps modulo 2^32, and
// ends in 576 times the true sum. That gives the sum itself if it is below 2^25, which the weights are checked for.
#pragma once

#include "tenon/cpu/conv/winograd_transforms.hpp"
#include "tenon/cpu/int8/epilogue.hpp"
#include "tenon/cpu/int8/microkernel.hpp"

namespace tenon::detail {

/// From the products of neighbouring tiles to the sums of their four rows of pixels, for one panel.
struct WholeProducts {
  const std::int32_t* products;  ///< products[position * products_stride + tile * width + column]
  Index products_stride, tiles, cols, width;
  const std::int32_t* starts;
  std::int32_t* sums;  ///< sums[row * sums_stride + pixel * width + column]
  Index sums_stride;
};

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/int8/winograd.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

namespace tenon::detail {

template <class Pair = std::int32_t>
class QuantizedWinograd final : public Kernel {
 public:
  /// Whether it can take the layer, and should be at least `gain` times as fast as a GEMM on pairs.
  static bool suits(const Cpu& cpu, const QuantizedConvOp& op, const Signature& signature, double gain) {
    const auto is_plain = [](const WindowAxis& axis) {
      return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
    };
    const TensorDesc& weights = signature.inputs[ConvOp::weights];
    const Index lanes = lanes_of<float>(cpu.isa), inputs = weights.shape[input_axis];
    if (!is_plain(op.window.rows) || !is_plain(op.window.columns) || weights.shape[group_axis] != 1 ||
        inputs % 2 != 0 || inputs < 2 * lanes || !signature.constants[ConvOp::weights] || signature.saves_memory)
      return false;
    // Costs are in vector multiply-adds, as for floats.
    const Shape& output = signature.whole_shape();
    const Index input_vectors = ceil_div(inputs, 2 * lanes), output_vectors = ceil_div(output[channel_axis], lanes);
    const Index fetch = lanes * 3 / 4 + 1;
    constexpr Index transform_cost = 9;
    const auto product_cost = [&](Index rows, Index taps) {
      return taps * inputs / 2 * output_vectors * (std::max(rows, fetch) + std::min(rows, fetch) / 2);
    };
    const Index tiles = output[batch_axis] * ceil_div(output[row_axis], 4) * ceil_div(output[column_axis], 4);
    const Index cost =
        product_cost(tiles, positions) + tiles * transform_cost * positions * (input_vectors + output_vectors);
    const Index direct = product_cost(output.elements() / output[channel_axis], 9);
    return gain * static_cast<double>(cost) < static_cast<double>(direct) && has_small_sums(op, signature);
  }

  QuantizedWinograd(const Cpu& cpu, const QuantizedConvOp& op, const Signature& signature)
      : Kernel(signature),
        cpu_(cpu),
        window_(op.window),
        reader_(op, signature.inputs[ConvOp::weights]),
        kernels_(pair_gemm_kernels<Pair>(cpu.isa)),
        source_(signature.inputs[ConvOp::image].type, op.image_zero),
        image_(signature.inputs[ConvOp::image]),
        output_(signature.output),
        tiles_down_(ceil_div(output_.height, 4)),
        tiles_across_(ceil_div(output_.width, 4)),
        depth_(image_.channels / 2),
        panels_(kernels_.tiles.panels(output_.channels, positions * depth_)),
        padding_(to_size(image_.channels), static_cast<std::uint8_t>(op.image_zero)),
        writer_(cpu, op, signature, source_.zero_point, scratch_) {
    plan_blocks();
    const auto pack = [this](const std::uint8_t* weights, Index panel, Pair* target, Pair* taps) {
      pack_panel(weights, panel, target, taps);
    };
    weights_ = {cpu,
                signature,
                ConvOp::weights,
                {reader_.key({positions, panels_.width, kernels_.splits_groups}), panels_.count(),
                 panels_.panel_elements(), reader_.depth(), pack},
                scratch_};
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  ByteRange weights() const override { return weights_.constant_bytes(); }
  bool has_packed(std::size_t input) const override { return input == ConvOp::weights; }
  std::string algorithm() const override { return "int8 Winograd F(4,3)"; }

 private:
  static constexpr Index positions = 36;

  /// The inputs are 0 to 255, so a sum is largest if they meet just the weights of one sign.
  static bool has_small_sums(const QuantizedConvOp& op, const Signature& signature) {
    const TensorDesc& desc = signature.inputs[ConvOp::weights];
    const auto* const weights =
        reinterpret_cast<const std::uint8_t*>(signature.constants[ConvOp::weights]->data()) + desc.offset;
    const WeightReader<> reader(op, desc);
    for (Index channel = 0; channel < desc.shape[output_axis]; ++channel) {
      Index total = 0, magnitude = 0;
      reader.for_each(weights, channel, [&](Index, int value) { total += value, magnitude += std::abs(value); });
      if (255 * (magnitude + std::abs(total)) / 2 >= Index{1} << 25) return false;
    }
    return true;
  }

  static std::array<int, 6> transformed(int a, int b, int c) {
    return {6 * a, a + b + c, a - b + c, a + 2 * b + 4 * c, a - 2 * b + 4 * c, 6 * c};
  }

  void pack_panel(const std::uint8_t* weights, Index panel, Pair* target, Pair* taps) const {
    const Index inputs = image_.channels, lanes = kernels_.tiles.lanes, matrix = inputs * panels_.width;
    std::fill_n(target, panels_.panel_elements(), 0);
    for (Index col = 0; col < panels_.cols_in(panel); ++col) {
      reader_.for_each(weights, panel * panels_.width + col, [&](Index k, int value) { taps[k] = value; });
      const Index lane = col % lanes;
      for (Index i = 0; i < inputs; ++i) {
        const auto row = [&](Index y) {
          return transformed(taps[3 * y * inputs + i], taps[(3 * y + 1) * inputs + i], taps[(3 * y + 2) * inputs + i]);
        };
        const std::array<int, 6> top = row(0), middle = row(1), bottom = row(2);
        const Index place = 2 * (i / 2 * panels_.width + col - lane) +
                            (kernels_.splits_groups ? i % 2 * lanes + lane : 2 * lane + i % 2);
        for (std::size_t x = 0; x < 6; ++x) {
          const std::array<int, 6> column = transformed(top[x], middle[x], bottom[x]);
          for (std::size_t y = 0; y < 6; ++y) put_value(target, to_index(6 * y + x) * matrix + place, 2, column[y]);
        }
      }
    }
  }

  void plan_blocks() {
    constexpr Index size = sizeof(Pair), line = memory_alignment / size, min_streaming_tiles = 24,
                    max_streaming_tiles = 96;
    const Index tiles = output_.batch * tiles_down_ * tiles_across_, mr = kernels_.tiles.mr;
    threads_ = cpu_.threads_for(tiles * panels_.matrix_elements() / kernels_.tiles.lanes);
    // As for floats: a block's tiles stay in the cache, beside the weights if those can stay too.
    const Index tile_bytes = positions * (depth_ + panels_.width) * size;
    const Index beside_weights = (cpu_.l2_bytes * 3 / 4 - panels_.matrix_elements() * size) / tile_bytes;
    const Index max_tiles = beside_weights >= mr
                                ? std::min(beside_weights, 4 * mr)
                                : std::clamp(cpu_.l2_bytes / 2 / tile_bytes, min_streaming_tiles, max_streaming_tiles);
    grid_ = {{1, tiles, panels_.count(), panels_.cols}, {mr, max_tiles}, threads_};
    inputs_stride_ = grid_.max_rows() * depth_ + line;  // the extra line keeps the positions in different cache sets
    products_stride_ = grid_.max_rows() * panels_.width + line;
    sums_stride_ = (4 * grid_.max_rows() + 4) * panels_.width + spare_lanes;
    inputs_ = scratch_.add<Pair>(positions * inputs_stride_, threads_);
    products_ = scratch_.add<Pair>(positions * products_stride_, threads_);
    sums_ = scratch_.add<Pair>(4 * sums_stride_, threads_);
    tables_ = scratch_.add<const Pair*>(grid_.max_rows(), threads_);
    held_blocks_ = scratch_.add<Index>(1, threads_);
  }

  void execute(const Arguments& arguments) const override {
    const Pair* const weights = weights_.get(arguments);
    const std::int32_t* const starts = writer_.starts(arguments);
    for (int worker = 0; worker < threads_; ++worker) *held_blocks_.in(arguments.scratch, worker) = -1;
    cpu_.pool.run(grid_.size(), threads_, [&](Index index, int worker) {
      const TaskGrid::Task task = grid_[index];
      Pair *const inputs = inputs_.in(arguments.scratch, worker), *const products =
                                                                      products_.in(arguments.scratch, worker);
      const Pair** const table = tables_.in(arguments.scratch, worker);
      const ImageCursor first_tile(task.row, tiles_down_, tiles_across_);
      if (std::exchange(*held_blocks_.in(arguments.scratch, worker), task.row) != task.row) {
        ImageCursor tile = first_tile;
        for (Index i = 0; i < task.rows; ++i, tile.advance(1)) {
          transform_input(arguments.input<std::uint8_t>(ConvOp::image), tile, inputs + i * depth_);
          table[i] = inputs + i * depth_;
        }
      }
      for (Index panel = task.first_panel; panel < task.end_panel; ++panel) {
        multiply(table, task.rows, weights, panel, products);
        const Index col = panel * panels_.width;
        write_tiles({products, products_stride_, task.rows, panels_.cols_in(panel), panels_.width, starts + col,
                     sums_.in(arguments.scratch, worker), sums_stride_},
                    first_tile, col, arguments);
      }
    });
  }

  void transform_input(const std::uint8_t* image, const ImageCursor& tile, Pair* out) const {
    const std::uint8_t* pixels[positions];
    image_.point_at_window(image, tile.n, window_.rows.position(4 * tile.y, 0), window_.columns.position(4 * tile.x, 0),
                           6, padding_.data(), pixels);
    TENON_FOR_ISA(cpu_.isa, transform_quantized_tile(pixels, image_.channels, source_.flip, out, inputs_stride_));
  }

  void multiply(const Pair* const* table, Index tiles, const Pair* weights, Index panel, Pair* products) const {
    const Index matrix = depth_ * panels_.width;
    MicrokernelArgs<Pair> args{tiles, panels_.cols_in(panel), 1, depth_, table};
    args.b_stride = args.c_stride = panels_.width;
    args.upcoming.pace = Prefetch::pace_for(matrix * 4, depth_ * ceil_div(tiles, kernels_.tiles.mr));
    for (Index position = 0; position < positions; ++position) {
      args.a_offset = position * inputs_stride_;
      args.b = weights + (panel * positions + position) * matrix;
      args.c = products + position * products_stride_;
      args.upcoming.address = reinterpret_cast<std::uintptr_t>(args.b + matrix);
      kernels_.tiles.multiply(args);
    }
  }

  /// A few tiles of one row at a time, so that their sums stay in the level-1 cache.
  void write_tiles(WholeProducts block, ImageCursor at, Index col, const Arguments& arguments) const {
    constexpr Index max_run = 8;
    for (Index left = block.tiles; left > 0; left -= block.tiles, at.advance(block.tiles)) {
      block.tiles = std::min({left, tiles_across_ - at.x, max_run});
      TENON_FOR_ISA(cpu_.isa, transform_quantized_products(block));
      const Index pixels = std::min(4 * block.tiles, output_.width - 4 * at.x);
      for (Index y = 0; y < std::min<Index>(4, output_.height - 4 * at.y); ++y)
        writer_({block.sums + y * sums_stride_, block.width, pixels, block.cols},
                (at.n * output_.height + 4 * at.y + y) * output_.width + 4 * at.x, col, arguments);
      block.products += block.tiles * block.width;
    }
  }

  const Cpu& cpu_;
  Window window_;
  WeightReader<> reader_;
  Int8GemmKernels kernels_;
  QuantizedInput source_;
  PixelGrid image_, output_;
  Index tiles_down_, tiles_across_, depth_;
  Panels panels_;
  std::vector<std::uint8_t> padding_;
  ScratchLayout scratch_;
  SumWriter<> writer_;
  int threads_ = 1;
  TaskGrid grid_;
  Index inputs_stride_ = 0, products_stride_ = 0, sums_stride_ = 0;
  ScratchLayout::Place<Pair> inputs_, products_, sums_;
  ScratchLayout::Place<const Pair*> tables_;
  ScratchLayout::Place<Index> held_blocks_;
  PackedInput<Pair, std::uint8_t> weights_;
};

}  // namespace tenon::detail

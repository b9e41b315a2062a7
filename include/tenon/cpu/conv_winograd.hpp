// 3x3 convolution by Winograd's method, after Lavin and Gray.
//
// The output is cut into square tiles. Input tiles and weights are transformed so that each of their
// positions needs one matrix product of tiles by channels, and the results are transformed back. That
// saves up to three quarters of the multiplications, at the price of larger weights.
#pragma once

#include "tenon/cpu/elementwise.hpp"
#include "tenon/cpu/image.hpp"
#include "tenon/cpu/product.hpp"

namespace tenon::detail {

constexpr Index largest_winograd_side = 4;

/// One tile on its way back: pixels = clamp(transformed products + bias + residuals).
struct WinogradOutput {
  const float* products = nullptr;  ///< whole vectors, for each position
  Index products_stride = 0, channels = 0;
  const float* bias = nullptr;  ///< optional
  bool adds = false;            ///< whether there are residuals
  float low = 0, high = 0;
  float* pixels[largest_winograd_side * largest_winograd_side] = {};  ///< null outside the image
  const float* residuals[largest_winograd_side * largest_winograd_side] = {};
};

struct WinogradKernels {
  /// From nine runs of `length`, a multiple of the vector's, to one for each position.
  void (*weights)(const float* taps, Index length, float* out);
  /// From a pointer to each pixel of an input tile, to whole vectors for each position.
  void (*input)(const float* const* pixels, Index channels, float* out, Index out_stride);
  void (*output)(const WinogradOutput&);
};

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/kernels/winograd.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

namespace tenon::detail {

/// The side of the output tile that should be fastest, or 0 if the plain product is.
inline Index best_winograd_side(const Cpu& cpu, const ConvOp& op, const Signature& signature) {
  const auto suits = [](const WindowAxis& axis) { return axis.size == 3 && axis.stride == 1 && axis.dilation == 1; };
  const TensorDesc& weights = signature.inputs[ConvOp::weights];
  if (!suits(op.window.rows) || !suits(op.window.columns) || weights.shape[group_axis] != 1) return 0;

  // Costs are in vector multiply-adds. The threads do not enter, so that they change no bit of the result.
  const PixelGrid output(signature.output);
  const Index lanes = lanes_of<float>(cpu.isa), inputs = weights.shape[input_axis];
  const Index input_vectors = ceil_div(inputs, lanes), output_vectors = ceil_div(output.channels, lanes);
  const Index fetch = lanes * 2 / 3 + 1;  // of a vector of weights from memory, which overlaps the arithmetic
  const Index pack = signature.constants[ConvOp::weights] ? 0 : fetch + 4;
  const auto product_cost = [&](Index rows, Index positions) {
    return positions * inputs * output_vectors * (std::max(rows, fetch) + pack);
  };
  Index best_side = 0, best_cost = product_cost(output.pixels(), 9);
  for (const Index side : {2, 4}) {
    const Index tiles = output.batch * ceil_div(output.height, side) * ceil_div(output.width, side);
    const Index positions = (side + 2) * (side + 2), transform = 9 * positions;
    const Index cost = product_cost(tiles, positions) + tiles * transform * (input_vectors + output_vectors);
    if (cost < best_cost) std::tie(best_side, best_cost) = std::pair(side, cost);
  }
  return best_side;
}

class WinogradConv final : public Kernel {
 public:
  WinogradConv(const Cpu& cpu, const ConvOp& op, const Signature& signature, Index side)
      : Kernel(signature),
        cpu_(cpu),
        op_(op),
        transforms_(TENON_FOR_ISA(cpu.isa, winograd_kernels(side))),
        product_(product_kernels<float>(cpu.isa)),
        image_(signature.inputs[ConvOp::image]),
        output_(signature.output),
        has_bias_(is_present(signature.inputs[ConvOp::bias])),
        has_residual_(is_present(signature.inputs[ConvOp::residual])),
        residual_(has_residual_ ? signature.inputs[ConvOp::residual] : signature.output),
        side_(side),
        positions_((side + 2) * (side + 2)),
        tiles_down_(ceil_div(output_.height, side)),
        tiles_across_(ceil_div(output_.width, side)),
        padded_channels_(round_up(image_.channels, product_.lanes)),
        panels_(product_.panels(output_.channels, positions_ * image_.channels)),
        zeros_(to_size(image_.channels)) {
    plan_blocks();
    const TensorDesc by_tap = weights_by_tap(signature.inputs[ConvOp::weights]);
    const Panels plain{panels_.cols, 9 * image_.channels, panels_.width};
    const auto pack = [=, isa = cpu.isa, transform = transforms_.weights](const float* weights, Index panel,
                                                                          float* target, float* taps) {
      pack_panel(isa, by_tap, weights, plain, panel, taps);
      transform(taps, plain.panel_elements() / 9, target);
    };
    weights_ = {cpu,
                signature,
                ConvOp::weights,
                {{panels_.width, side}, panels_.count(), panels_.panel_elements(), plain.panel_elements(), pack},
                scratch_};
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  std::string algorithm() const override { return text("Winograd F(", side_, ",3)"); }

 private:
  struct Corner {
    Index n, y, x;
  };

  void plan_blocks() {
    const Index tiles = output_.batch * tiles_down_ * tiles_across_;
    threads_ = cpu_.threads_for(tiles * panels_.matrix_elements() / product_.lanes);
    // A block's transformed inputs and products should stay in cache. But each block reads all the weights,
    // so it needs enough tiles to hide that.
    const Index bytes_per_tile = positions_ * (padded_channels_ + panels_.width) * to_index(sizeof(float));
    const Index most_tiles = std::clamp<Index>(cpu_.l2_bytes / 2 / bytes_per_tile, 24, 48);
    grid_ = TaskGrid(1, tiles, panels_, most_tiles, product_.tile_rows, threads_, /*panels_share_work=*/true);
    // The extra cache line keeps the positions of a tile out of each other's cache sets.
    constexpr Index line = memory_alignment / sizeof(float);
    inputs_stride_ = grid_.most_rows() * padded_channels_ + line;
    products_stride_ = grid_.most_rows() * panels_.width + line;
    inputs_ = scratch_.add<float>(positions_ * inputs_stride_, threads_);
    products_ = scratch_.add<float>(positions_ * products_stride_, threads_);
    tables_ = scratch_.add<const float*>(grid_.most_rows(), threads_);
  }

  Corner corner_of(Index tile) const {
    return {tile / tiles_across_ / tiles_down_, tile / tiles_across_ % tiles_down_ * side_,
            tile % tiles_across_ * side_};
  }

  void execute(const Arguments& arguments) const override {
    const float* weights = weights_.get(arguments);
    cpu_.pool.run(grid_.size(), threads_, [&](Index index, int worker) {
      const TaskGrid::Task task = grid_[index];
      float *inputs = inputs_.in(arguments.scratch, worker), *products = products_.in(arguments.scratch, worker);
      const float** table = tables_.in(arguments.scratch, worker);
      for (Index i = 0; i < task.rows; ++i) {
        transform_input(arguments.input<float>(ConvOp::image), corner_of(task.row + i), inputs + i * padded_channels_);
        table[i] = inputs + i * padded_channels_;
      }
      for (Index panel = task.first_panel; panel < task.end_panel; ++panel) {
        multiply(table, task.rows, weights + panel * panels_.panel_elements(), panels_.cols_in(panel), products);
        transform_outputs(arguments, task, panel, products);
      }
    });
  }

  void transform_input(const float* image, Corner corner, float* out) const {
    const float* pixels[(largest_winograd_side + 2) * (largest_winograd_side + 2)];
    const float** entry = pixels;
    const Index top = corner.y - op_.window.rows.before, left = corner.x - op_.window.columns.before;
    for (Index y = top; y < top + side_ + 2; ++y)
      for (Index x = left; x < left + side_ + 2; ++x)
        *entry++ = image_.has_row(y) && image_.has_column(x) ? image + image_.offset(corner.n, y, x) : zeros_.data();
    transforms_.input(pixels, image_.channels, out, inputs_stride_);
  }

  void multiply(const float* const* table, Index tiles, const float* weights, Index cols, float* products) const {
    Strip<float> strip{tiles, round_up(cols, product_.lanes), 1, image_.channels, table};
    strip.b_stride = strip.c_stride = panels_.width;
    strip.next_b = weights;
    for (Index position = 0; position < positions_; ++position) {
      strip.a_offset = position * inputs_stride_;
      strip.b = std::exchange(strip.next_b, strip.next_b + image_.channels * panels_.width);
      strip.c = products + position * products_stride_;
      product_.multiply(strip);
    }
  }

  void transform_outputs(const Arguments& arguments, const TaskGrid::Task& task, Index panel,
                         const float* products) const {
    const Index channel = panel * panels_.width;
    float* const output = static_cast<float*>(arguments.output) + channel;
    WinogradOutput tile{products, products_stride_, panels_.cols_in(panel)};
    if (has_bias_) tile.bias = arguments.input<float>(ConvOp::bias) + channel;
    tile.adds = has_residual_;
    tile.low = op_.activation.lowest<float>();
    tile.high = op_.activation.highest<float>();
    for (Index i = 0; i < task.rows; ++i) {
      const auto [n, top, left] = corner_of(task.row + i);
      const Index rows = std::min(side_, output_.height - top), columns = std::min(side_, output_.width - left);
      if (rows < side_ || columns < side_) std::fill(std::begin(tile.pixels), std::end(tile.pixels), nullptr);
      for (Index y = 0; y < rows; ++y) {
        for (Index x = 0; x < columns; ++x) {
          tile.pixels[y * side_ + x] = output + output_.offset(n, top + y, left + x);
          if (has_residual_)
            tile.residuals[y * side_ + x] =
                arguments.input<float>(ConvOp::residual) + residual_.offset(n, top + y, left + x) + channel;
        }
      }
      tile.products = products + i * panels_.width;
      transforms_.output(tile);
      if (op_.activation.only_clamps()) continue;
      for (Index y = 0; y < rows; ++y)
        activate_rows(cpu_.isa, op_.activation, tile.pixels[y * side_], output_.pixel_stride, columns, tile.channels);
    }
  }

  const Cpu& cpu_;
  ConvOp op_;
  WinogradKernels transforms_;
  ProductKernels<float> product_;
  PixelGrid image_, output_;
  bool has_bias_, has_residual_;
  PixelGrid residual_;
  Index side_, positions_, tiles_down_, tiles_across_, padded_channels_;
  Panels panels_;
  std::vector<float> zeros_;
  int threads_ = 1;
  TaskGrid grid_;
  Index inputs_stride_ = 0, products_stride_ = 0;
  ScratchLayout scratch_;
  ScratchLayout::Place<float> inputs_, products_;
  ScratchLayout::Place<const float*> tables_;
  PackedInput<float> weights_;
};

}  // namespace tenon::detail

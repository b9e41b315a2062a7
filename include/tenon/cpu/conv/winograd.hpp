// Convolution at stride 1 by Winograd's method.
//
// The output is cut into tiles. Input tiles and weights are transformed so that each of their positions needs one
// matrix product of tiles by channels, and the results are transformed back. That saves up to three quarters of the
// multiplications, at the price of larger weights. The transforms mix all pixels of a tile, so a tile that holds a NaN
// or an infinity is computed again, tap by tap. In bf16, the transforms stay in float, and their results are rounded.
#pragma once

#include "tenon/cpu/conv/pixel_grid.hpp"
#include "tenon/cpu/conv/winograd_transforms.hpp"
#include "tenon/cpu/gemm/bf16_microkernel.hpp"
#include "tenon/cpu/gemm/microkernel.hpp"
#include "tenon/cpu/gemm/task_grid.hpp"
#include "tenon/cpu/pointwise/elementwise.hpp"

namespace tenon::detail {

/// The outputs of one tile. Along an axis with a single tap, nothing is transformed.
template <class T>
Size2 winograd_tile(const WinogradKernels<T>& form, const Window& window) {
  return {window.rows.size > 1 ? form.outputs : 1, window.columns.size > 1 ? form.outputs : 1};
}

/// The form that should be fastest, unless the plain product is.
template <class T>
std::optional<WinogradKernels<T>> best_winograd_form(const Cpu& cpu, const ConvOp& op, const Signature& signature) {
  const Window& window = op.window;
  const TensorDesc& weights = signature.inputs[ConvOp::weights];
  const auto suits = [](const WindowAxis& axis) { return axis.stride == 1 && axis.dilation == 1; };
  if (!suits(window.rows) || !suits(window.columns) || weights.shape[group_axis] != 1 || signature.saves_memory)
    return std::nullopt;

  // Costs are in vector multiply-adds. The threads do not enter, so that they change no bit of the result.
  const Shape& output = signature.whole_shape();
  const Index batch = output[batch_axis], height = output[row_axis], width = output[column_axis];
  const Index lanes = lanes_of<T>(cpu.isa), inputs = weights.shape[input_axis];
  const Index input_vectors = ceil_div(inputs, lanes), output_vectors = ceil_div(output[channel_axis], lanes);
  const Index depth = suits_bf16(cpu, inputs) ? inputs / 2 : inputs;
  const Index fetch = lanes_of<float>(cpu.isa) * 3 / 4 + 1;            // of a vector of weights from memory
  constexpr Index weight_transform_cost = 4, tile_transform_cost = 9;  // for each vector at each position
  const Index pack = signature.constants[ConvOp::weights] ? 0 : fetch + weight_transform_cost;
  const auto product_cost = [&](Index rows, Index positions) {  // fetching overlaps the arithmetic, though not fully
    return positions * depth * output_vectors * (std::max(rows, fetch) + std::min(rows, fetch) / 2 + pack);
  };
  std::optional<WinogradKernels<T>> best;
  Index best_cost = product_cost(batch * height * width, window.taps());
  for (const WinogradKernels<T>& form : winograd_forms<T>(cpu.isa)) {
    const bool fits = std::max(window.rows.size, window.columns.size) == form.taps &&
                      std::min(window.rows.size, window.columns.size) == (form.is_square ? form.taps : 1);
    if (!fits) continue;
    const Size2 tile = winograd_tile(form, window);
    const Index tiles = batch * ceil_div(height, tile.height) * ceil_div(width, tile.width);
    const Index transforms = tiles * tile_transform_cost * form.positions() * (input_vectors + output_vectors);
    if (const Index cost = product_cost(tiles, form.positions()) + transforms; cost < best_cost) {
      best = form;
      best_cost = cost;
    }
  }
  return best;
}

/// The tensors, the transforms and the products are T, which is float or half.
template <class T>
class WinogradConv final : public Kernel {
 public:
  WinogradConv(const Cpu& cpu, const ConvOp& op, const Signature& signature, const WinogradKernels<T>& form)
      : Kernel(signature),
        cpu_(cpu),
        op_(op),
        form_(form),
        image_(signature.inputs[ConvOp::image]),
        pairs_(pair_kernels(cpu, image_.channels)),
        product_(choose_product()),
        output_(signature.output),
        plain_weights_(signature.inputs[ConvOp::weights]),
        has_bias_(is_present(signature.inputs[ConvOp::bias])),
        has_residual_(is_present(signature.inputs[ConvOp::residual])),
        residual_(has_residual_ ? signature.inputs[ConvOp::residual] : signature.output),
        tile_(winograd_tile(form, op.window)),
        tiles_down_(ceil_div(output_.height, tile_.height)),
        tiles_across_(ceil_div(output_.width, tile_.width)),
        padded_channels_(round_up(image_.channels, product_.lanes)),
        depth_(pairs_ ? image_.channels / 2 : image_.channels),
        row_length_(pairs_ ? padded_channels_ / 2 : padded_channels_),
        panels_(product_.panels(output_.channels, form.positions() * depth_)),
        zeros_(to_size(image_.channels)),
        bias_(cpu, signature, scratch_) {
    plan_blocks();
    const TensorDesc by_tap = weights_by_tap(signature.inputs[ConvOp::weights]);
    const Panels plain{panels_.cols, op.window.taps() * image_.channels, panels_.width};
    const Index length = image_.channels * panels_.width;  // of one tap or position, in floats
    const auto pack = [=, isa = cpu.isa, pairs = pairs_, rows = form.positions() * image_.channels](
                          const float* weights, Index panel, float* target, float* taps) {
      pack_panel(isa, by_tap, weights, plain, panel, taps);
      float* const transformed = pairs ? taps + plain.panel_elements() : target;
      form.weights(taps, length, transformed);
      if (pairs) pairs->pack(transformed, rows, plain.width, target);
    };
    const Index workspace = plain.panel_elements() + (pairs_ ? form.positions() * length : 0);
    weights_ = {
        cpu, signature, ConvOp::weights,
        rounded_to<T>(
            {{panels_.width, form.outputs, depth_}, panels_.count(), panels_.panel_elements(), workspace, pack}),
        scratch_};
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  ByteRange weights() const override { return weights_.constant_bytes(); }
  bool uses_16_bits() const override { return pairs_ || sizeof(T) == 2; }
  std::string algorithm() const override {
    return text(pairs_ ? "bf16 " : prefix_for<T>, form_.is_square ? "" : "1-D ", "Winograd F(", form_.outputs, ',',
                form_.taps, ')');
  }

 private:
  GemmKernels<T> choose_product() const {
    if constexpr (std::is_same_v<T, float>) {
      if (pairs_) return pairs_->tiles;
    }
    return gemm_kernels<T>(cpu_.isa);
  }

  void plan_blocks() {
    constexpr Index size = sizeof(T);
    const Index tiles = output_.batch * tiles_down_ * tiles_across_, weight_bytes = panels_.matrix_elements() * size;
    threads_ = cpu_.threads_for(tiles * panels_.matrix_elements() / product_.lanes);
    // A block's transformed inputs and products should stay in cache, beside the weights if those can stay too.
    // Otherwise each block fetches all the weights, so it needs enough tiles to hide that.
    constexpr Index min_streaming_tiles = 24, max_streaming_tiles = 96;
    const Index room = cpu_.l2_bytes * 3 / 4;
    const Index tile_bytes = form_.positions() * (row_length_ + panels_.width) * size;
    const Index beside_weights = (room - weight_bytes) / tile_bytes;
    const Index max_tiles = beside_weights >= product_.mr ? std::min(beside_weights, 4 * product_.mr)
                                                          : std::clamp<Index>(cpu_.l2_bytes / 2 / tile_bytes,
                                                                              min_streaming_tiles, max_streaming_tiles);
    // If even the inputs of a block are too large, each position goes through several panels while it is near.
    const bool inputs_stay = std::min(tiles, max_tiles) * form_.positions() * row_length_ * size <= room;
    TaskGrid::Limits limits{product_.mr, max_tiles};
    if (!inputs_stay) limits.tasks_per_thread = 2;
    grid_ = {{1, tiles, panels_.count(), panels_.cols}, limits, threads_};
    constexpr Index max_channels_at_once = 512;  // whose products must all wait for the output transform
    panels_at_once_ = inputs_stay ? 1 : even_part(grid_.max_panels(), max_channels_at_once / panels_.width);
    // The extra cache line keeps the positions of a tile out of each other's cache sets.
    constexpr Index line = memory_alignment / size;
    inputs_stride_ = round_up(grid_.max_rows() * row_length_, line) + line;
    products_stride_ = grid_.max_rows() * panels_at_once_ * panels_.width + line;
    inputs_ = scratch_.add<T>(form_.positions() * inputs_stride_, threads_);
    products_ = scratch_.add<T>(form_.positions() * products_stride_, threads_);
    if (pairs_) unrounded_ = scratch_.add<T>(form_.positions() * padded_channels_, threads_);
    tables_ = scratch_.add<const T*>(grid_.max_rows(), threads_);
    nonfinite_ = scratch_.add<bool>(grid_.max_rows(), threads_);
    held_blocks_ = scratch_.add<Index>(1, threads_);
  }

  void execute(const Arguments& arguments) const override {
    const FloatMode mode(Denormals::flush);
    const T *const weights = weights_.get(arguments), *const bias = bias_.get(arguments);
    for (int worker = 0; worker < threads_; ++worker) *held_blocks_.in(arguments.scratch, worker) = -1;
    cpu_.pool.run(grid_.size(), threads_, [&](Index index, int worker) {
      const TaskGrid::Task task = grid_[index];
      T *inputs = inputs_.in(arguments.scratch, worker), *products = products_.in(arguments.scratch, worker);
      const T** table = tables_.in(arguments.scratch, worker);
      bool* const nonfinite = nonfinite_.in(arguments.scratch, worker);
      const ImageCursor first_tile(task.row, tiles_down_, tiles_across_);
      // A worker's last task may have had other panels for the same tiles.
      if (std::exchange(*held_blocks_.in(arguments.scratch, worker), task.row) != task.row) {
        ImageCursor tile = first_tile;
        for (Index i = 0; i < task.rows; ++i, tile.advance(1)) {
          transform_input(arguments.input<T>(ConvOp::image), tile, inputs + i * row_length_,
                          unrounded_.in(arguments.scratch, worker));
          table[i] = inputs + i * row_length_;
        }
      }
      for (Index panel = task.first_panel; panel < task.end_panel; panel += panels_at_once_) {
        const Index count = std::min(panels_at_once_, task.end_panel - panel);
        multiply(table, task.rows, weights, panel, count, products);
        if (panel == task.first_panel) find_nonfinite_tiles(products, task.rows, nonfinite);
        for (Index i = 0; i < count; ++i)
          transform_outputs(arguments, bias, first_tile, task.rows, panel + i, products + i * task.rows * panels_.width,
                            nonfinite);
      }
    });
  }

  void transform_input(const T* image, const ImageCursor& tile, T* out, T* unrounded) const {
    const T* pixels[max_winograd_positions];
    const Index top = op_.window.rows.position(tile.y * tile_.height, 0);
    const Index left = op_.window.columns.position(tile.x * tile_.width, 0);
    const Size2 size(tile_.height + op_.window.rows.size - 1, tile_.width + op_.window.columns.size - 1);
    image_.point_at_window(image, tile.n, top, left, size, zeros_.data(), pixels);
    if (!pairs_) return form_.input(pixels, image_.channels, out, inputs_stride_);
    form_.input(pixels, image_.channels, unrounded, padded_channels_);
    if constexpr (std::is_same_v<T, float>)
      pairs_->round(unrounded, form_.positions(), padded_channels_, out, inputs_stride_);
  }

  void multiply(const T* const* table, Index tiles, const T* weights, Index first_panel, Index count,
                T* products) const {
    const Index matrix = depth_ * panels_.width, panel_stride = panels_.panel_elements();
    // Summing in short blocks costs no time, and keeps the rounding errors, which the transform magnifies, from
    // growing.
    constexpr Index max_kc = 128;
    const Index block = round_up(even_part(depth_, max_kc), 16 / sizeof(T)), block_elements = block * panels_.width;
    MicrokernelArgs<T> args{tiles, 0, 1, 0, table};
    args.b_stride = args.c_stride = args.addend_stride = panels_.width;
    args.upcoming.pace = Prefetch::pace_for(block_elements * Index{sizeof(T)}, block * ceil_div(tiles, product_.mr));
    weights += first_panel * panel_stride;
    for (Index position = 0; position < form_.positions(); ++position, weights += matrix) {
      for (Index i = 0; i < count; ++i) {
        args.cols = (panels_.cols_in(first_panel + i) + product_.lanes - 1) & -product_.lanes;
        args.c = products + position * products_stride_ + i * tiles * panels_.width;
        const bool starts_over = i + 1 == count && position + 1 < form_.positions();
        const T* const next_matrix =
            i + 1 < count ? weights + (i + 1) * panel_stride : weights + (starts_over ? 0 : i * panel_stride) + matrix;
        for (Index k = 0; k < depth_; k += block) {
          args.depth = std::min(block, depth_ - k);
          args.a_offset = position * inputs_stride_ + k;
          args.b = weights + i * panel_stride + k * panels_.width;
          args.addend = k > 0 ? args.c : nullptr;
          const T* next = k + block < depth_ ? args.b + block_elements : next_matrix;
          args.upcoming.address = reinterpret_cast<std::uintptr_t>(next);
          product_.multiply(args);
        }
      }
    }
  }

  /// An input that is not finite spoils the products of every output channel, so the first stands for all.
  void find_nonfinite_tiles(const T* products, Index tiles, bool* nonfinite) const {
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint16_t>;
    constexpr Bits exponent = sizeof(T) == 4 ? 0x7F800000 : 0x7C00;
    const Index end = form_.positions() * products_stride_, stride = products_stride_;
    for (Index tile = 0; tile < tiles; ++tile, products += panels_.width) {
      Bits largest = 0;
      for (Index at = 0; at < end; at += stride)
        largest = std::max<Bits>(largest, bit_cast<Bits>(products[at]) & exponent);
      nonfinite[tile] = largest == exponent;
    }
  }

  /// With the bias and residual, but no activation.
  float sum_of_taps(const Arguments& arguments, Index n, Index out_y, Index out_x, Index channel) const {
    const Strides& strides = plain_weights_.strides;
    const float* const weights = arguments.input<float>(ConvOp::weights) + channel * strides[output_axis];
    float sum = has_bias_ ? arguments.input<float>(ConvOp::bias)[channel] : 0;
    if (has_residual_) sum += arguments.input<T>(ConvOp::residual)[residual_.offset(n, out_y, out_x) + channel];
    const Shape image{image_.batch, image_.channels, image_.height, image_.width};
    for_each_tap(op_.window, out_y, out_x, image, [&](Index tap_y, Index tap_x, Index y, Index x) {
      const T* const pixel = arguments.input<T>(ConvOp::image) + image_.offset(n, y, x);
      const float* const tap = weights + tap_y * strides[tap_row_axis] + tap_x * strides[tap_column_axis];
      for (Index i = 0; i < image_.channels && !is_nan(sum); ++i) sum += pixel[i] * tap[i * strides[input_axis]];
    });
    return sum;
  }

  /// Takes the place of the output transform.
  TENON_COLD void convolve_directly(const Arguments& arguments, Index n, Index top, Index left, Index panel) const {
    const auto low = op_.activation.lowest<float>(), high = op_.activation.highest<float>();
    const Index first = panel * panels_.width;
    for (Index y = top; y < std::min(top + tile_.height, output_.height); ++y)
      for (Index x = left; x < std::min(left + tile_.width, output_.width); ++x)
        for (Index channel = first; channel < first + panels_.cols_in(panel); ++channel)
          static_cast<T*>(arguments.output)[output_.offset(n, y, x) + channel] =
              min_or_nan(max_or_nan(sum_of_taps(arguments, n, y, x, channel), low), high);
  }

  void transform_outputs(const Arguments& arguments, const T* bias, ImageCursor at, Index tiles, Index panel,
                         const T* products, const bool* nonfinite) const {
    const Index channel = panel * panels_.width;
    const bool upright = tile_.width == 1;  // the kernel takes a column for a row
    T* const output = static_cast<T*>(arguments.output) + channel;
    WinogradOutput<T> tile{products, products_stride_, panels_.cols_in(panel)};
    if (bias) tile.bias = bias + channel;
    tile.low = op_.activation.lowest<float>();
    tile.high = op_.activation.highest<float>();
    tile.row_stride = output_.row_stride;
    tile.column_stride = upright ? output_.row_stride : output_.pixel_stride;
    tile.residual_row_stride = residual_.row_stride;
    tile.residual_column_stride = upright ? residual_.row_stride : residual_.pixel_stride;
    for (Index run = 0; tiles > 0; tiles -= run, at.advance(run)) {
      run = std::min(tiles, tiles_across_ - at.x);
      const Index top = at.y * tile_.height, rows = std::min(tile_.height, output_.height - top);
      const Index left = at.x * tile_.width, right = std::min(left + run * tile_.width, output_.width);
      for (Index x = left; x < right; x += tile_.width, tile.products += panels_.width) {
        tile.rows = rows;
        tile.columns = upright ? rows : right - x;
        tile.pixels = output + output_.offset(at.n, top, x);
        if (has_residual_)
          tile.residuals = arguments.input<T>(ConvOp::residual) + residual_.offset(at.n, top, x) + channel;
        *nonfinite++ ? convolve_directly(arguments, at.n, top, x, panel) : form_.output(tile);
      }
      for (Index y = top; y < top + rows && !op_.activation.only_clamps(); ++y)
        activate_rows(cpu_.isa, op_.activation, output + output_.offset(at.n, y, left), output_.pixel_stride,
                      right - left, tile.channels);
    }
  }

  const Cpu& cpu_;
  ConvOp op_;
  WinogradKernels<T> form_;
  PixelGrid image_;
  std::optional<PairKernels> pairs_;  ///< in bf16
  GemmKernels<T> product_;
  PixelGrid output_;
  TensorDesc plain_weights_;
  bool has_bias_, has_residual_;
  PixelGrid residual_;
  Size2 tile_;
  Index tiles_down_, tiles_across_, padded_channels_;
  Index depth_, row_length_;  ///< the channels and the padded ones, in the microkernel's words
  Panels panels_;
  std::vector<T> zeros_;
  int threads_ = 1;
  TaskGrid grid_;
  Index panels_at_once_ = 1, inputs_stride_ = 0, products_stride_ = 0;
  ScratchLayout scratch_;
  Bias<T> bias_;
  ScratchLayout::Place<T> inputs_, products_, unrounded_;
  ScratchLayout::Place<const T*> tables_;
  ScratchLayout::Place<bool> nonfinite_;
  ScratchLayout::Place<Index> held_blocks_;
  PackedInput<T, float> weights_;
};

}  // namespace tenon::detail

// The weights of a product or a depthwise convolution of reals, as its kernel reads them.
#pragma once

#include "tenon/gpu/lower/copy.hpp"
#include "tenon/gpu/lower/tiles.hpp"

namespace tenon::detail::gpu {

/// The weights, the bias and any scales are in one memory, since a kernel has no buffer to spare.
struct PackedWeights {
  Operand weights, bias = {}, scales = {};
};

/// A bias as a Piece that follows `offset` elements of weights, in `batches` rows of whole quads.
TENON_SETUP Piece bias_piece(const Operand& bias, Index offset, Index batches) {
  const Index columns = bias.desc.shape[0] / batches;
  TensorDesc place = dense(DataType::float32, {batches, round_up(columns, 4)});
  place.offset = offset;
  return {bias.viewed_as(*reshaped(bias.desc, {batches, columns})), place};
}

/// For each column of each batch, the power of two that brings its weights to at most 1/32: see kernels/product/half.h.
/// Empty if one would not fit a half.
TENON_SETUP std::vector<float> bounding_scales(const std::vector<float>& weights, Index batches, Index columns) {
  std::vector<float> largest(to_size(batches * columns), 0x1p-19F);
  const std::size_t width = to_size(columns), batch_size = weights.size() / to_size(batches);
  for (std::size_t row = 0; row < weights.size(); row += width) {
    float* const peaks = &largest[row / batch_size * width];
    for (std::size_t i = 0; i < width; ++i) peaks[i] = max_or_nan(peaks[i], std::abs(weights[row + i]));
  }
  for (float& value : largest) {
    if (!is_finite(value) || value >= 1024) return {};
    int exponent = 0;
    std::frexp(value, &exponent);
    value = std::ldexp(32.0F, exponent);
  }
  return largest;
}

/// Of constants. Absent if the weights are too large for it.
TENON_SETUP std::optional<PackedWeights> bounded_weights(Task& task, const std::vector<Piece>& pieces, Index batches) {
  const TensorDesc& place = pieces[0].place;
  const Index columns = place.shape[place.rank() - 1];
  std::vector<float> values(to_size(place.elements()));
  write_on_host(task, pieces[0], reinterpret_cast<std::byte*>(values.data()));
  const std::vector<float> scales = bounding_scales(values, batches, columns);
  if (scales.empty()) return std::nullopt;

  const TensorDesc scales_place{
      DataType::float32, {batches * columns}, {1}, pieces.back().place.offset + pieces.back().place.elements()};
  const TensorDesc whole = dense(DataType::float16, {scales_place.offset + scales_place.elements()});
  const Operand memory = packed_constants(task, pieces, whole, {-1}, [&](std::byte* bytes) {
    auto* const halves = reinterpret_cast<half*>(bytes);
    const std::size_t width = to_size(columns), batch_size = values.size() / to_size(batches);
    for (std::size_t row = 0; row < values.size(); row += width)
      for (std::size_t i = 0; i < width; ++i)
        halves[row + i] = half(values[row + i] / scales[row / batch_size * width + i]);
    if (pieces.size() > 1) write_on_host(task, pieces[1], bytes, DataType::float16);
    std::transform(scales.begin(), scales.end(), halves + scales_place.offset, [](float scale) { return half(scale); });
  });
  return PackedWeights{memory, pieces.size() > 1 ? memory.viewed_as(pieces[1].place) : Operand(),
                       memory.viewed_as(scales_place)};
}

/// The place of `taps` is dense, with the batches first and the columns last. `image` is what they multiply, if they
/// are for a product.
TENON_SETUP PackedWeights pack_weights(Task& task, const Piece& taps, const Operand& bias, Index batches,
                                       const Operand& image = {}) {
  std::vector<Piece> pieces{taps};
  if (bias) pieces.push_back(bias_piece(bias, taps.place.elements(), batches));
  const bool is_constant = task.constant_of(taps.source) && (!bias || task.constant_of(bias));
  if (is_constant && task.gpu().settings.uses_half && task.holds_halves(image) && multiplies_halves(task.hardware()))
    if (const std::optional<PackedWeights> bounded = bounded_weights(task, pieces, batches)) return *bounded;
  const Index elements = pieces.back().place.offset + pieces.back().place.elements();
  const Operand memory = packed(task, pieces, dense(stored_type(task, taps.source), {elements}));
  return {memory, bias ? memory.viewed_as(pieces.back().place) : Operand()};
}

}  // namespace tenon::detail::gpu

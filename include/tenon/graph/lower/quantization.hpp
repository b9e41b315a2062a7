// Quantising and dequantising, as steps.
//
// Every format lowers a quantised layer as its float form, between these two. They note what each tensor came from, so
// that int8_rewrite.hpp can then take the floats out again. A layer that it does not know simply keeps them.
#pragma once

#include "tenon/graph/lower/logic.hpp"

namespace tenon::detail::lower {

TENON_SETUP bool are_equal(const Quantization& a, const Quantization& b) {
  return a.scale == b.scale && a.zero_point == b.zero_point;
}

/// Whether a tensor has no gaps, so that a copy arranged like it has the same strides.
TENON_SETUP bool is_gapless(const TensorDesc& desc) {
  return same_places({desc.type, desc.shape, desc.strides}, dense(desc.type, desc.shape, memory_order(desc)));
}

/// The same elements of another storage that is arranged like x's own, and starts at `start`.
TENON_SETUP Operand carried_to(const Operand& start, const Operand& x) {
  return start.viewed_as({start.type(), x.shape(), x.desc.strides, start.desc.offset + x.desc.offset});
}

// These two take any scales and zero points that broadcast, even computed ones.

TENON_SETUP Operand dequantize_in_float(Builder& b, const Operand& quantized, const Operand& scales,
                                        const Operand& zero_points) {
  const auto real = [&](const Operand& x) { return b.cast(x, DataType::float32); };
  return binary(b, Binary::multiply, binary(b, Binary::subtract, real(quantized), real(zero_points)), scales);
}
TENON_SETUP Operand quantize_in_float(Builder& b, const Operand& x, const Operand& scales, const Operand& zero_points) {
  const Operand steps = round(b, binary(b, Binary::divide, x, scales));
  return b.cast(binary(b, Binary::add, steps, b.cast(zero_points, x.type())), zero_points.type());  // which saturates
}

TENON_SETUP Operand dequantize_constant(Builder& b, const Operand& quantized, const Quantizations& given) {
  const int axis = given.each.size() == 1 ? -1 : resolve_axis(given.axis, quantized.rank());
  if (axis >= 0 && quantized.shape()[axis] != to_index(given.each.size()))
    fail("it has ", counted(given.each.size(), "scale"), " for axis ", axis, " of ", quantized.shape());
  const Builder::Dequantized origin{quantized, given.each,
                                    axis < 0 ? quantized.desc.elements() : quantized.desc.strides[axis]};
  const auto compute = [origin, source = b.constant_for(quantized)](DenseStorage& floats) {
    const TensorDesc flat = dense(origin.quantized.type(), floats.shape());
    convert_elements(flat, source->data() + origin.quantized.desc.byte_offset(), floats.raw().desc, floats.data());
    auto* value = reinterpret_cast<float*>(floats.data());
    for (Index run = 0; run < flat.elements() / origin.run; ++run) {
      const Quantization& one = origin.each[to_size(run) % origin.each.size()];
      for (Index i = 0; i < origin.run; ++i, ++value)
        *value = (*value - static_cast<float>(one.zero_point)) * one.scale;
    }
  };
  const Operand floats = b.deferred_constant({DataType::float32, quantized.shape(), quantized.desc.strides}, compute);
  if (is_quantized_type(quantized.type())) b.dequantized()[floats.storage] = origin;
  return floats;
}

/// Unless the quantised values are constant, they have one Quantization. Only those of 8 bits have integer kernels.
TENON_SETUP Operand dequantize(Builder& b, Operand quantized, const Quantizations& given) {
  if (!is_present(quantized.desc)) return b.cast(quantized, DataType::float32);
  if (!is_gapless(quantized.desc)) {
    const TensorDesc gapless = dense(quantized.type(), quantized.shape(), memory_order(quantized.desc));
    quantized = b.assemble(gapless, {{quantized, gapless}});
  }
  if (b.is_constant(quantized)) return dequantize_constant(b, quantized, given);
  if (given.each.size() != 1) fail("it has a scale for each channel of a computed tensor, which is not supported");
  const Quantization quantization = given.each[0];
  if (element_size(quantized.type()) == 2)
    return dequantize_in_float(b, quantized, b.scalar(DataType::float32, quantization.scale),
                               b.scalar(quantized.type(), quantization.zero_point));
  const Call<QuantizeOp> call = describe_dequantize(quantized.desc, quantization);

  const auto found = b.quantized().find(quantized.storage);
  if (found == b.quantized().end() || !are_equal(found->second.quantization, quantization)) {
    const Operand floats = following(b, call, quantized);
    b.dequantized()[floats.storage] = {quantized, given.each};
    return floats;
  }
  Builder::Quantized& made = found->second;
  if (!made.floats) {
    made.floats = following(b, describe_dequantize(made.quantized.desc, quantization), made.quantized);
    b.dequantized()[made.floats.storage] = {made.quantized, given.each};
    // Padding is still padding if rounding has changed nothing else.
    if (const auto border = b.zero_borders().find(made.source.storage); border != b.zero_borders().end()) {
      const Builder::Dequantized* inner = b.dequantized_from(border->second.inner);
      if (inner && inner->has(quantized.type(), quantization) && same_places(made.source.desc, border->second.whole))
        b.zero_borders()[made.floats.storage] = border->second;
    }
  }
  return carried_to(made.floats, quantized);
}

TENON_SETUP Operand quantize(Builder& b, const Operand& x, DataType type, const Quantization& quantization,
                             Ties ties = Ties::to_even) {
  if (element_size(type) == 2)
    return quantize_in_float(b, x, b.scalar(x.type(), quantization.scale), b.scalar(type, quantization.zero_point));
  const Call<QuantizeOp> call = describe_quantize(x.desc, type, quantization, ties);
  if (const Builder::Dequantized* origin = b.dequantized_from(x); origin && origin->has(type, quantization))
    return carried_to(origin->quantized, x);
  // Some exporters give each reader of a tensor a quantiser of its own.
  if (const auto earlier = b.latest_quantized().find(x.storage); earlier != b.latest_quantized().end()) {
    const Builder::Quantized& made = b.quantized()[earlier->second];
    if (made.quantized.type() == type && are_equal(made.quantization, quantization) && made.ties == ties &&
        same_places(made.source.desc, x.desc))
      return made.quantized;
  }
  const Operand quantized = following(b, call, x);
  b.quantized()[quantized.storage] = {quantized, quantization, ties, x};
  b.latest_quantized()[x.storage] = quantized.storage;
  return quantized;
}

}  // namespace tenon::detail::lower

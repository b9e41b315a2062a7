// Quantising and dequantising, as steps.
//
// Every format lowers a quantised layer as its float form, between these two. They note what each tensor came from, so
// that integer_steps.hpp can then take the floats out again. A layer that it does not know simply keeps them.
#pragma once

#include "tenon/graph/logic.hpp"

namespace tenon::detail::lower {

/// One for the whole tensor, or one for each position along `axis`.
struct Quantizations {
  std::vector<Quantization> each;
  Index axis = 0;
};

inline bool are_equal(const Quantization& a, const Quantization& b) {
  return a.scale == b.scale && a.zero_point == b.zero_point;
}

/// Whether a tensor has no gaps, so that a copy arranged like it has the same strides.
inline bool is_gapless(const TensorDesc& desc) {
  return same_places({desc.type, desc.shape, desc.strides}, dense(desc.type, desc.shape, memory_order(desc)));
}

/// The same elements of another storage that is arranged like x's own, and starts at `start`.
inline Operand carried_to(const Operand& start, const Operand& x) {
  return start.viewed_as({start.type(), x.shape(), x.desc.strides, start.desc.offset + x.desc.offset});
}

// These two take any scales and zero points that broadcast, even computed ones.

inline Operand dequantize_in_float(Builder& b, const Operand& codes, const Operand& scales,
                                   const Operand& zero_points) {
  const auto real = [&](const Operand& x) { return b.cast(x, DataType::float32); };
  return binary(b, Binary::multiply, binary(b, Binary::subtract, real(codes), real(zero_points)), scales);
}
inline Operand quantize_in_float(Builder& b, const Operand& x, const Operand& scales, const Operand& zero_points) {
  const Operand steps = round(b, binary(b, Binary::divide, x, scales));
  return b.cast(binary(b, Binary::add, steps, b.cast(zero_points, x.type())), zero_points.type());  // which saturates
}

inline Operand dequantize_constant(Builder& b, const Operand& codes, const Quantizations& given) {
  const int axis = given.each.size() == 1 ? -1 : resolve_axis(given.axis, codes.rank());
  if (axis >= 0 && codes.shape()[axis] != to_index(given.each.size()))
    fail("it has ", counted(given.each.size(), "scale"), " for axis ", axis, " of ", codes.shape());
  const Builder::Decoded origin{codes, given.each, axis < 0 ? codes.desc.elements() : codes.desc.strides[axis]};
  const auto compute = [origin, source = b.constant_for(codes)](DenseStorage& reals) {
    const TensorDesc flat = dense(origin.codes.type(), reals.shape());
    convert_elements(flat, source->elements().data() + origin.codes.desc.byte_offset(), reals.raw().desc, reals.data());
    auto* value = reinterpret_cast<float*>(reals.data());
    for (Index run = 0; run < flat.elements() / origin.run; ++run) {
      const Quantization& one = origin.each[to_size(run) % origin.each.size()];
      for (Index i = 0; i < origin.run; ++i, ++value)
        *value = (*value - static_cast<float>(one.zero_point)) * one.scale;
    }
  };
  const Operand reals = b.deferred_constant({DataType::float32, codes.shape(), codes.desc.strides}, compute);
  if (is_code(codes.type())) b.decoded()[reals.storage] = origin;
  return reals;
}

/// Unless the codes are constant, they are 8 bits wide and have one Quantization.
inline Operand dequantize(Builder& b, Operand codes, const Quantizations& given) {
  if (!is_present(codes.desc)) return b.cast(codes, DataType::float32);
  if (!is_gapless(codes.desc)) {
    const TensorDesc gapless = dense(codes.type(), codes.shape(), memory_order(codes.desc));
    codes = b.assemble(gapless, {{codes, gapless}});
  }
  if (b.is_constant(codes)) return dequantize_constant(b, codes, given);
  if (given.each.size() != 1) fail("it has a scale for each channel of a computed tensor, which is not supported");
  const Quantization quantization = given.each[0];
  const Call<QuantizeOp> call = describe_dequantize(codes.desc, quantization);

  const auto found = b.encoded().find(codes.storage);
  if (found == b.encoded().end() || !are_equal(found->second.quantization, quantization)) {
    const Operand reals = following(b, call, codes);
    b.decoded()[reals.storage] = {codes, given.each};
    return reals;
  }
  Builder::Encoded& made = found->second;
  if (!made.reals) {
    const double steps_below_zero = quantization.zero_point - lowest_code(codes.type());
    made.reals =
        b.is_for_host()
            ? following(b, describe_dequantize(made.codes.desc, quantization), made.codes)
            : unary(b, {Unary::snap, quantization.scale, steps_below_zero, {made.ties, quantization.zero_point}},
                    made.source);
    b.decoded()[made.reals.storage] = {made.codes, given.each};
    // Padding is still padding if rounding has changed nothing else.
    if (const auto border = b.zero_borders().find(made.source.storage); border != b.zero_borders().end()) {
      const Builder::Decoded* inner = b.decoded_of(border->second.inner);
      if (inner && inner->has(codes.type(), quantization) && same_places(made.source.desc, border->second.whole))
        b.zero_borders()[made.reals.storage] = border->second;
    }
  }
  return carried_to(made.reals, codes);
}

inline Operand quantize(Builder& b, const Operand& x, DataType type, const Quantization& quantization,
                        Ties ties = Ties::to_even) {
  const Call<QuantizeOp> call = describe_quantize(x.desc, type, quantization, ties);
  if (const Builder::Decoded* origin = b.decoded_of(x); origin && origin->has(type, quantization))
    return carried_to(origin->codes, x);
  // Some exporters give each reader of a tensor a quantiser of its own.
  if (const auto earlier = b.latest_codes().find(x.storage); earlier != b.latest_codes().end()) {
    const Builder::Encoded& made = b.encoded()[earlier->second];
    if (made.codes.type() == type && are_equal(made.quantization, quantization) && made.ties == ties &&
        same_places(made.source.desc, x.desc))
      return made.codes;
  }
  const Operand codes = following(b, call, x);
  b.encoded()[codes.storage] = {codes, quantization, ties, x};
  b.latest_codes()[x.storage] = codes.storage;
  return codes;
}

}  // namespace tenon::detail::lower

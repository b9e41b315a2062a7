// The loops of the kernels that work element by element, as kernels/common/walk.h takes them.
#pragma once

#include "tenon/gpu/task.hpp"

namespace tenon::detail::gpu {

/// As kernels/common/long.h has it.
TENON_SETUP std::int32_t type_code(DataType type) {
  if (is_floating(type)) return 0;
  return word(type == DataType::uint8 || type == DataType::uint16 ? element_size(type) : -element_size(type));
}

/// Whether quads along `axis` are whole, contiguous and aligned. So for runs of any other length.
TENON_SETUP bool lies_in_quads(const TensorDesc& desc, int axis, Index length = 4) {
  for (int other = 0; other < desc.rank(); ++other)
    if (other != axis && desc.shape[other] > 1 && desc.strides[other] % length != 0) return false;
  return desc.strides[axis] == 1 && desc.shape[axis] % length == 0 && desc.offset % length == 0;
}

/// Over tensors of one shape, of which the inputs may be absent. It takes quads if it may, and if they all allow that.
TENON_SETUP Walk walk_over(const Bindings& places, bool may_be_wide) {
  const TensorDesc& output = places.back().desc;
  const TensorDesc absent{output.type, output.shape, repeated(0, output.rank())};
  const auto input = [&](std::size_t i) { return places[i] ? &places[i].desc : &absent; };
  const std::array<const TensorDesc*, buffer_count> tensors{&output, input(0), input(1), input(2)};
  const LoopNest<buffer_count> nest(tensors);
  bool wide = may_be_wide && nest[0].extent % 4 == 0;
  for (std::size_t t = 0; t < buffer_count; ++t) {
    Index misaligned = tensors[t]->offset;
    for (std::size_t level = 1; level < nest.depth(); ++level) misaligned |= nest[level].strides[t];
    wide = wide && (nest[0].strides[t] == 0 || (nest[0].strides[t] == 1 && misaligned % 4 == 0));
  }

  Walk walk{};
  walk.offsets = {word(output.offset), word(input(0)->offset), word(input(1)->offset), word(input(2)->offset)};
  walk.depth = word(to_index(nest.depth()));
  walk.threads = word(output.elements() / (wide ? 4 : 1));
  walk.wide = wide;
  for (std::size_t level = 0; level < nest.depth(); ++level) {
    const Index unit = wide && level == 0 ? 4 : 1;
    const auto stride = [&](std::size_t t) { return word(nest[level].strides[t] * unit); };
    walk.loops[level].strides = {stride(0), stride(1), stride(2), stride(3)};
    walk.loops[level].extent = word(nest[level].extent / unit);
  }
  return walk;
}

}  // namespace tenon::detail::gpu

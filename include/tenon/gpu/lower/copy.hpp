// Copies on the GPU, and the staging that lets each fast kernel insist on the arrangement that suits it.
#pragma once

#include "tenon/gpu/task.hpp"

namespace tenon::detail::gpu {

/// Whether quads along `axis` are whole, contiguous and aligned.
TENON_SETUP bool lies_in_quads(const TensorDesc& desc, int axis) {
  for (int other = 0; other < desc.rank(); ++other)
    if (other != axis && desc.shape[other] > 1 && desc.strides[other] % 4 != 0) return false;
  return desc.strides[axis] == 1 && desc.shape[axis] % 4 == 0 && desc.offset % 4 == 0;
}

/// Kernels are compiled for a few depths of loops, and the rest have one turn.
TENON_SETUP std::int32_t compiled_depth(std::size_t depth) { return depth <= 2 ? 2 : depth <= 4 ? 4 : 8; }

/// A tensor of 8-byte elements as one of words.
TENON_SETUP TensorDesc as_words(TensorDesc desc) {
  if (element_size(desc.type) <= 4) return desc;
  for (int axis = 0; axis < desc.rank(); ++axis) desc.strides[axis] *= 2;
  return {DataType::int32, joined(desc.shape, {2}), joined(desc.strides, {1}), 2 * desc.offset};
}

/// Both are on the device. Where the target is longer than the source, the rest becomes zeros. With `positions`,
/// that list picks from the source along `listed_axis`.
TENON_SETUP void launch_copy(Task& task, const Operand& source, const Operand& target, const Operand& positions = {},
                             int listed_axis = -1) {
  const TensorDesc from = as_words(source.desc), to = as_words(target.desc);
  CopyParameters p{{}, word(from.offset), word(to.offset), -1, 0};
  std::size_t depth = 0;
  const Axes order = memory_order(to);
  for (int i = order.rank() - 1; i >= 0; --i) {
    const bool listed = order[i] == listed_axis;
    const Index extent = to.shape[order[i]];
    if (extent == 1 && !listed) continue;
    const Int4 loop{word(extent), word(listed ? extent : from.shape[order[i]]), word(from.strides[order[i]]),
                    word(to.strides[order[i]])};
    Int4* inner = depth > 0 && !listed && word(to_index(depth) - 1) != p.listed_loop ? &p.loops[depth - 1] : nullptr;
    if (inner && inner->x == inner->y && loop.z == Index{inner->z} * inner->x && loop.w == Index{inner->w} * inner->x) {
      inner->y *= loop.y;
      inner->x *= loop.x;
    } else {
      if (listed) p.listed_loop = word(to_index(depth));
      p.loops[depth++] = loop;
    }
  }
  std::fill(p.loops + depth, std::end(p.loops), Int4{1, 1, 0, 0});

  Int4& inner = p.loops[0];
  std::int32_t misaligned = p.source_offset | p.result_offset | inner.x | inner.y;
  for (std::size_t level = 1; level < depth; ++level) misaligned |= p.loops[level].z | p.loops[level].w;
  const bool wide = inner.z == 1 && inner.w == 1 && p.listed_loop != 0 && misaligned % 4 == 0;
  if (wide) inner = {inner.x / 4, inner.y / 4, 4, 4};
  task.launch(Source::copy, {compiled_depth(depth), wide}, p, {source, positions, Operand(), target},
              to.elements() / (wide ? 4 : 1), 16 * to.elements());
  task.note("copy");
}

/// Part of a packed tensor. The `place` may be longer than the source, and the rest is then zeros.
struct Piece {
  Operand source;
  TensorDesc place;
};

/// The form of constants that `pack` writes into zeros, made and uploaded once for all plans.
template <class Pack>
Operand packed_constants(Task& task, const std::vector<Piece>& pieces, const TensorDesc& whole, Index form,
                         const Pack& pack) {
  Constant::FormKey key{-task.gpu().serial, form, whole.elements(), element_size(whole.type)};
  for (const Piece& piece : pieces) {
    key.push_back(static_cast<Index>(reinterpret_cast<std::uintptr_t>(task.constant_of(piece.source))));
    Constant::add_to_key(key, piece.source.desc);
    Constant::add_to_key(key, piece.place);
  }
  const MemoryPtr memory = task.constant_of(pieces[0].source)->packed(key, [&] {
    if (MemoryAccount* account = task.signature().account) account->add_packed(whole.dense_bytes());
    std::vector<std::byte> bytes(to_size(whole.dense_bytes()));
    pack(bytes.data());
    return task.upload(bytes.data(), whole.dense_bytes());
  });
  return task.adopt(memory, whole);
}

TENON_SETUP void write_on_host(const Task& task, const Piece& piece, std::byte* whole,
                               DataType type = DataType::float32) {
  const TensorDesc& from = piece.source.desc;
  convert_elements(from, task.constant_of(piece.source)->data() + from.byte_offset(),
                   {type, from.shape, piece.place.strides}, whole + piece.place.offset * element_size(type));
}

TENON_SETUP Operand packed_on_host(Task& task, const std::vector<Piece>& pieces, const TensorDesc& whole) {
  return packed_constants(task, pieces, whole, 0, [&](std::byte* bytes) {
    for (const Piece& piece : pieces) write_on_host(task, piece, bytes, whole.type);
  });
}

/// The same tensor where a kernel can read it.
TENON_SETUP Operand uploaded(Task& task, const Operand& place) {
  if (!task.constant_of(place)) return place;
  const StagingLayout staging(place.desc);
  const Operand packed = packed_on_host(task, {{place.viewed_as(staging.distinct), staging.packed}}, staging.packed);
  return packed.viewed_as(broadcast_to(staging.packed, place.desc.shape));
}

/// Constants are packed once, and anything else into scratch in each run. `whole` is gapless.
TENON_SETUP Operand packed(Task& task, const std::vector<Piece>& pieces, TensorDesc whole) {
  const bool is_constant =
      std::all_of(pieces.begin(), pieces.end(), [&](const Piece& piece) { return task.constant_of(piece.source); });
  if (is_constant && task.gpu().settings.uses_half && whole.type == DataType::float32) whole.type = DataType::float16;
  if (is_constant) return packed_on_host(task, pieces, whole);
  Operand result = task.temporary(whole);
  for (const Piece& piece : pieces) launch_copy(task, uploaded(task, piece.source), result.viewed_as(piece.place));
  return result;
}

TENON_SETUP Operand staged(Task& task, const Operand& source, const TensorDesc& wanted) {
  return packed(task, {{source, wanted}}, wanted);
}

TENON_SETUP void lower(Task& task, const CopyOp&) { launch_copy(task, uploaded(task, task.input(0)), task.output()); }

/// The positions are constant, so they are checked here: a kernel could not raise an error.
TENON_SETUP void lower(Task& task, const GatherOp& op) {
  const TensorDesc &data = task.signature().inputs[0], &list = task.signature().inputs[1];
  const auto* given = reinterpret_cast<const std::int64_t*>(task.signature().constants[1]->data()) + list.offset;
  task.signature().count_table(4 * list.shape[0]);
  std::vector<std::int32_t> positions(to_size(list.shape[0]));
  for (std::size_t i = 0; i < positions.size(); ++i)
    positions[i] = word(op.checked(given[to_index(i) * list.strides[0]], data.shape));
  const Operand table = task.adopt(task.upload(positions.data(), 4 * list.shape[0]), {});
  launch_copy(task, uploaded(task, task.input(0)), task.output(), table, op.axis);
}

}  // namespace tenon::detail::gpu

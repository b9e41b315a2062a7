// Copies on the GPU, and the staging that lets each fast kernel insist on the arrangement that suits it.
#pragma once

#include "tenon/gpu/lower/walk.hpp"

namespace tenon::detail::gpu {

/// A tensor of 8-byte elements as one of words.
TENON_SETUP TensorDesc as_words(TensorDesc desc) {
  if (element_size(desc.type) <= 4) return desc;
  for (int axis = 0; axis < desc.rank(); ++axis) desc.strides[axis] *= 2;
  return {DataType::int32, joined(desc.shape, {2}), joined(desc.strides, {1}), 2 * desc.offset};
}

/// Its strides are those of the target, and then of the source.
TENON_SETUP Walk copying_walk(const TensorDesc& from, const TensorDesc& to, int listed_axis) {
  Walk walk{};
  walk.offsets = {word(to.offset), word(from.offset), 0, 0};
  walk.threads = word(to.elements());
  const Axes order = memory_order(to);
  for (int i = order.rank() - 1; i >= 0; --i) {
    const Index axis = order[i];
    const bool listed = axis == listed_axis;
    if (to.shape[axis] == 1 && !listed) continue;
    const Loop loop{{word(to.strides[axis]), word(from.strides[axis]), 0, 0},
                    word(to.shape[axis]),
                    word(from.shape[axis]),
                    listed,
                    0};
    Loop& inner = walk.loops[std::max(walk.depth - 1, 0)];
    const bool continues = walk.depth > 0 && !listed && inner.is_listed == 0 && inner.extent == inner.source_extent &&
                           loop.strides.x == Index{inner.strides.x} * inner.extent &&
                           loop.strides.y == Index{inner.strides.y} * inner.extent;
    if (continues) {
      inner.source_extent *= loop.source_extent;
      inner.extent *= loop.extent;
    } else {
      walk.loops[walk.depth++] = loop;
    }
  }
  return walk;
}

/// Whether a copy moves only whole, aligned runs of this length.
TENON_SETUP bool moves_runs_of(const Walk& walk, std::int32_t length) {
  const Loop& inner = walk.loops[0];
  std::int32_t misaligned = walk.offsets.x | walk.offsets.y | inner.extent | inner.source_extent;
  for (int level = 1; level < walk.depth; ++level)
    misaligned |= walk.loops[level].strides.x | walk.loops[level].strides.y;
  return inner.strides.x == 1 && inner.strides.y == 1 && inner.is_listed == 0 && misaligned % length == 0;
}

/// Gives each thread such a run. With `as_elements`, positions then count runs.
TENON_SETUP void take_runs_of(Walk& walk, std::int32_t length, bool as_elements) {
  walk.threads /= length;
  walk.loops[0].extent /= length;
  walk.loops[0].source_extent /= length;
  walk.loops[0].strides = {length, length, 0, 0};
  if (!as_elements) return;
  const auto divided = [&](const Int4& both) { return Int4{both.x / length, both.y / length, 0, 0}; };
  walk.offsets = divided(walk.offsets);
  for (Loop& loop : walk.loops) loop.strides = divided(loop.strides);
}

/// Both are on the device. Where the target is longer than the source, the rest becomes zeros. With `positions`,
/// that list picks from the source along `listed_axis`.
TENON_SETUP void launch_copy(Task& task, const Operand& source, const Operand& target,
                             Fraction fraction = Fraction::truncate, const Operand& positions = {},
                             int listed_axis = -1) {
  const bool has_one_type = source.type() == target.type();
  CopyParameters p{has_one_type ? copying_walk(as_words(source.desc), as_words(target.desc), listed_axis)
                                : copying_walk(source.desc, target.desc, listed_axis),
                   type_code(source.type()), type_code(target.type()), fraction == Fraction::round, 0};
  bool is_plain = (p.source_type == 0 && p.result_type == 0) || (has_one_type && element_size(source.type()) >= 4);
  if (const auto per_word = word(4 / element_size(source.type()));
      !is_plain && has_one_type && moves_runs_of(p.walk, per_word)) {
    take_runs_of(p.walk, per_word, /*as_elements=*/true);
    is_plain = true;
  }
  p.walk.wide = is_plain && moves_runs_of(p.walk, 4);
  if (p.walk.wide != 0) take_runs_of(p.walk, 4, /*as_elements=*/false);
  const Bindings places{source, positions, Operand(), target};
  // Whether narrow integers move as words depends on the sizes.
  if (has_one_type && element_size(source.type()) < 4 && p.source_type != 0)
    task.prepare_for_other_sizes({is_plain ? Source::convert : Source::copy}, places);
  task.launch({is_plain ? Source::copy : Source::convert}, p, places, p.walk.threads, 16 * target.desc.elements());
  task.note(is_plain || has_one_type ? "copy" : "convert");
}

/// Part of a packed tensor. The `place` may be longer than the source, and the rest is then zeros.
struct Piece {
  Operand source;
  TensorDesc place;
};

/// The form of constants that `pack` writes into zeros, made and uploaded once for all plans. `form` is whatever it
/// depends on besides the pieces.
template <class Pack>
Operand packed_constants(Task& task, const std::vector<Piece>& pieces, const TensorDesc& whole,
                         const Constant::FormKey& form, const Pack& pack) {
  Constant::FormKey key{-task.gpu().serial, whole.elements(), static_cast<Index>(whole.type), to_index(form.size())};
  key.insert(key.end(), form.begin(), form.end());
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
  return packed_constants(task, pieces, whole, {}, [&](std::byte* bytes) {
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

/// For a copy of reals that loses nothing, and takes no more room.
TENON_SETUP DataType stored_type(const Task& task, const Operand& place) {
  return task.holds_halves(place) ? DataType::float16 : DataType::float32;
}

TENON_SETUP void lower(Task& task, const CopyOp& op) {
  launch_copy(task, uploaded(task, task.input(0)), task.output(), op.fraction);
}

}  // namespace tenon::detail::gpu

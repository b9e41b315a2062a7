// Walks strided tensors of one shape together, with neighbouring axes merged, as NumPy's nditer does.
#pragma once

#include <array>
#include <cstring>

#include "tenon/tensor/tensor_desc.hpp"

namespace tenon::detail {

/// The loops that walk N tensors of one shape in step, following the first tensor's memory order.
/// Axes that continue each other in every tensor become one loop, so dense tensors take just one.
template <std::size_t N>
class LoopNest {
 public:
  using Offsets = std::array<Index, N>;
  struct Loop {
    Index extent = 1;
    Offsets strides{};
  };

  /// Of a single element.
  LoopNest() = default;
  explicit LoopNest(const std::array<const TensorDesc*, N>& tensors) {
    const Axes order = memory_order(*tensors[0]);
    for (int i = order.rank() - 1; i >= 0; --i) {
      Loop loop{tensors[0]->shape[order[i]]};
      if (loop.extent == 1) continue;
      for (std::size_t t = 0; t < N; ++t) loop.strides[t] = tensors[t]->strides[order[i]];
      if (depth_ > 0 && continues(loops_[depth_ - 1], loop)) {
        loops_[depth_ - 1].extent *= loop.extent;
      } else {
        loops_[depth_++] = loop;
      }
    }
    if (depth_ == 0) loops_[0].strides.fill(1);
  }

  std::size_t depth() const { return depth_; }
  /// Level 0 is the innermost loop. Levels past depth() have extent 1.
  const Loop& operator[](std::size_t level) const { return loops_[level]; }
  void swap_levels(std::size_t a, std::size_t b) { std::swap(loops_[a], loops_[b]); }

  /// How often the loops from `level` outwards run in all.
  Index iterations(std::size_t level) const {
    Index count = 1;
    for (; level < depth_; ++level) count *= loops_[level].extent;
    return count;
  }

  /// Where each tensor stands in one of those iterations.
  Offsets offsets(std::size_t level, Index iteration) const {
    Offsets result{};
    for (; iteration > 0; iteration /= loops_[level++].extent)
      for (std::size_t t = 0; t < N; ++t) result[t] += iteration % loops_[level].extent * loops_[level].strides[t];
    return result;
  }

  /// Calls `visit(offsets, count)` for runs of the innermost loop, each at most `longest`.
  template <class Visit>
  void for_each_run(Index longest, const Visit& visit) const {
    const Loop& inner = loops_[0];
    for (Index row = 0, rows = inner.extent == 0 ? 0 : iterations(1); row < rows; ++row) {
      Offsets at = offsets(1, row);
      for (Index done = 0; done < inner.extent; done += longest) {
        const Index count = std::min(longest, inner.extent - done);
        visit(at, count);
        for (std::size_t t = 0; t < N; ++t) at[t] += count * inner.strides[t];
      }
    }
  }

 private:
  static bool continues(const Loop& inner, const Loop& outer) {
    for (std::size_t t = 0; t < N; ++t)
      if (outer.strides[t] != inner.strides[t] * inner.extent) return false;
    return true;
  }

  std::array<Loop, Shape::max_rank> loops_{};
  std::size_t depth_ = 0;
};

/// Between elements of this many bytes, which lie so many elements apart.
template <Index Bytes>
void copy_strided(const std::byte* in, Index in_step, std::byte* out, Index out_step, Index count) {
  for (Index i = 0; i < count; ++i) std::memcpy(out + i * out_step * Bytes, in + i * in_step * Bytes, Bytes);
}

/// Copies between two arrangements of one shape and type. The pointers are to the first elements.
TENON_LAZY void copy_elements(const TensorDesc& from, const void* source, const TensorDesc& to, void* target) {
  const LoopNest<2> nest({&to, &from});
  const Index target_step = nest[0].strides[0], source_step = nest[0].strides[1], size = element_size(to.type);
  const auto copy = size == 1   ? copy_strided<1>
                    : size == 2 ? copy_strided<2>
                    : size == 4 ? copy_strided<4>
                                : copy_strided<8>;
  nest.for_each_run(nest[0].extent, [&](const LoopNest<2>::Offsets& at, Index count) {
    std::byte* const out = static_cast<std::byte*>(target) + at[0] * size;
    const std::byte* const in = static_cast<const std::byte*>(source) + at[1] * size;
    if (target_step == 1 && source_step == 1) {
      std::memmove(out, in, to_size(count * size));
    } else {
      copy(in, source_step, out, target_step, count);
    }
  });
}

}  // namespace tenon::detail

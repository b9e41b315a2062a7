// Packing: weights as panels of NR columns, in the order in which the microkernel reads them.
#pragma once

#include <functional>

#include "tenon/cpu/pointwise/copy.hpp"

namespace tenon::detail {

/// Matrices of `depth` rows, each cut into panels: vertical strips that are stored one after the other,
/// row by row. Every panel takes the full width, and the last is filled up with zeros.
struct Panels {
  Index cols = 0, depth = 0, width = 1;

  Index count() const { return ceil_div(cols, width); }
  Index panel_elements() const { return depth * width; }
  Index matrix_elements() const { return count() * panel_elements(); }
  Index cols_in(Index panel) const { return std::min(width, cols - panel * width); }
};

/// Packs one panel of a matrix of shape [..., depth, cols]. Its leading axes add to the depth.
template <class T>
void pack_panel(Isa isa, const TensorDesc& matrix, const T* source, const Panels& panels, Index panel, T* target) {
  const int last = matrix.rank() - 1;
  const Index cols = panels.cols_in(panel);
  if (cols < panels.width) std::fill_n(target, panels.panel_elements(), T{0});
  source += panel * panels.width * matrix.strides[last];
  // The depth is walked in the source's order, which makes each block a transposition of runs.
  const TensorDesc from = without_axis(matrix, last), to = dense(matrix.type, from.shape);
  const LoopNest<2> depth({&from, &to});
  const auto& step = depth[0].strides;
  depth.for_each_run(depth[0].extent, [&](const auto& at, Index rows) {
    copy_block<T>(isa, {source + at[0], step[0], matrix.strides[last], target + at[1] * panels.width,
                        step[1] * panels.width, 1, rows, cols});
  });
}

/// An input in packed form. A constant is packed once, and anything else into scratch in each run.
template <class T, class Source = T>
class PackedInput {
 public:
  /// Makes piece `task` from the input's first element. `workspace` is the worker's own.
  using PackPiece = std::function<void(const Source* source, Index task, T* piece, T* workspace)>;
  struct Recipe {
    Constant::FormKey key;  ///< beside the input's description
    Index pieces = 0, piece_elements = 0, workspace_elements = 0;
    PackPiece pack;
  };

  PackedInput() = default;
  PackedInput(const Cpu& cpu, const Signature& signature, std::size_t input, Recipe recipe, ScratchLayout& scratch)
      : cpu_(&cpu),
        input_(input),
        recipe_(std::move(recipe)),
        threads_(cpu.threads_for(recipe_.pieces * recipe_.piece_elements / 2)) {
    const Constant* constant = signature.constants[input];
    ScratchLayout own;
    workspace_ = (constant ? own : scratch).add<T>(recipe_.workspace_elements, threads_);
    if (!constant) {
      per_run_ = scratch.add<T>(recipe_.pieces * recipe_.piece_elements);
      return;
    }
    const TensorDesc& desc = signature.inputs[input];
    Constant::FormKey key = recipe_.key;
    key.insert(key.end(), {recipe_.pieces, recipe_.piece_elements});
    Constant::add_to_key(key, desc);
    once_ = constant->packed(key, [&] {
      const Index bytes = recipe_.pieces * recipe_.piece_elements * to_index(sizeof(T));
      if (signature.account) signature.account->add_packed(bytes);
      Buffer packed(bytes);
      pack(reinterpret_cast<const Source*>(constant->data()) + desc.offset, packed.as<T>(), Buffer(own.bytes()).data());
      return std::make_shared<Buffer>(std::move(packed));
    });
  }

  ByteRange constant_bytes() const { return once_ ? ByteRange{once_->data(), once_->size()} : ByteRange(); }

  const T* get(const Arguments& arguments) const {
    if (once_) return once_->as<T>();
    pack(arguments.input<Source>(input_), per_run_.in(arguments.scratch), arguments.scratch);
    return per_run_.in(arguments.scratch);
  }

 private:
  void pack(const Source* source, T* target, std::byte* scratch) const {
    cpu_->for_ranges(recipe_.pieces, threads_, [&](Index begin, Index end, int worker) {
      for (Index piece = begin; piece < end; ++piece)
        recipe_.pack(source, piece, target + piece * recipe_.piece_elements, workspace_.in(scratch, worker));
    });
  }

  const Cpu* cpu_ = nullptr;
  std::size_t input_ = 0;
  Recipe recipe_;
  int threads_ = 1;
  std::shared_ptr<const Buffer> once_;
  ScratchLayout::Place<T> per_run_, workspace_;
};

/// The panels of `count` matrices, `stride` apart.
template <class T>
typename PackedInput<T>::Recipe panel_recipe(Isa isa, const TensorDesc& matrix, const Panels& panels, Index count,
                                             Index stride) {
  return {{panels.width},
          count * panels.count(),
          panels.panel_elements(),
          0,
          [=](const T* source, Index piece, T* target, T*) {
            pack_panel(isa, matrix, source + piece / panels.count() * stride, panels, piece % panels.count(), target);
          }};
}

/// The same pieces as T, which is float or half.
template <class T>
typename PackedInput<T, float>::Recipe rounded_to(typename PackedInput<float>::Recipe floats) {
  if constexpr (std::is_same_v<T, float>) {
    return floats;
  } else {
    const Index length = floats.piece_elements;
    floats.key.push_back(sizeof(T));
    const auto pack = [length, pack_floats = floats.pack](const float* source, Index task, T* piece, T* workspace) {
      auto* const unrounded = reinterpret_cast<float*>(workspace);
      pack_floats(source, task, unrounded, unrounded + length);
      round_to(unrounded, length, piece);
    };
    return {floats.key, floats.pieces, length, 2 * (length + floats.workspace_elements), pack};
  }
}

}  // namespace tenon::detail

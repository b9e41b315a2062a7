// Layers that are a plain loop on the host, and what all such layers share.
#pragma once

#include "tenon/graph/lower/arithmetic.hpp"
#include "tenon/graph/lower/padding.hpp"

namespace tenon::detail::lower {

/// x itself if it is dense and of this type, and otherwise such a copy.
TENON_SETUP Operand as_dense(Builder& b, const Operand& x, DataType type) {
  if (!x || (x.type() == type && is_dense(x.desc))) return x;
  const TensorDesc desc = dense(type, x.shape());
  return b.assemble(desc, {{x, desc}});
}

/// One of two types that between them hold any value exactly.
TENON_SETUP DataType wide_type(DataType type) { return is_floating(type) ? DataType::float64 : DataType::int64; }

/// The inputs keep their types, and are made dense.
TENON_SETUP Operands emit_on_dense(Builder& b, AnyOp op, const Operands& inputs,
                                   const std::vector<TensorDesc>& outputs) {
  PerInput<Operand> sources;
  sources.resize(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) sources[i] = as_dense(b, inputs[i], inputs[i].type());
  return b.emit(std::move(op), sources, outputs);
}

TENON_SETUP Operand on_host(Builder& b, HostLoopOp op, const Operands& inputs, DataType type, const Shape& shape) {
  return emit_on_dense(b, std::move(op), inputs, {dense(type, shape)})[0];
}

/// Marks an axis whose extent follows from data. That changes nothing, except in the trial runs of an outline.
TENON_SETUP Operand data_dependent(Builder& b, const Operand& x, int axis) {
  if (b.spare_extent == 0) return x;
  const Shape none = repeated(0, x.rank());
  return pad(b, x, none, spliced(none, axis, 1, {b.spare_extent}), Border::constant, b.scalar(x.type(), 0));
}

/// Swaps an axis with the last.
TENON_SETUP Operand swap_with_last(const Operand& x, int axis) {
  Axes order = all_axes(x.rank());
  std::swap(order[axis], order[x.rank() - 1]);
  return permute(x, order);
}

/// A function of the C library, of one or two tensors that broadcast. `Wide` is double or Index.
template <class Wide>
TENON_COLD Operand map_elements(Builder& b, const char* name, Wide (*function)(Wide, Wide), const Operand& x,
                                const Operand& y) {
  constexpr DataType wide = data_type_of<Wide>();
  const Shape shape = broadcast_shapes(x.shape(), y.shape());
  const auto loop = [function](const HostTensors& tensors) {
    const Wide* const first = tensors.input<Wide>(0);
    std::transform(first, first + tensors.output_shape().elements(), tensors.input<Wide>(1), tensors.output<Wide>(),
                   function);
  };
  const Operand left = as_dense(b, broadcast(x, shape), wide);
  const Operand right = &x == &y ? left : as_dense(b, broadcast(y, shape), wide);
  return b.cast(on_host(b, {name, loop}, {left, right}, wide, shape), x.type());
}

struct Accumulation {
  Binary kind;  ///< add or multiply
  bool exclusive, backwards;

  /// Along the middle axis of three. Floats are added up in double, in the scratch.
  template <class T, class Wide>
  void run(const HostTensors& tensors) const {
    if (kind == Binary::add) return run<T, Wide>(tensors, 0, [](Wide a, Wide b) { return plus(a, b); });
    run<T, Wide>(tensors, 1, [](Wide a, Wide b) { return times(a, b); });
  }

  template <class T, class Wide, class Step>
  void run(const HostTensors& tensors, Wide start, const Step& step) const {
    const Index length = tensors.output_shape()[1], width = tensors.output_shape()[2];
    auto* const totals = tensors.scratch<Wide>();
    for (Index outer = 0; outer < tensors.output_shape()[0]; ++outer) {
      std::fill_n(totals, width, start);
      for (Index i = 0; i < length; ++i) {
        const Index at = (outer * length + (backwards ? length - 1 - i : i)) * width;
        const T* const x = tensors.input<T>(0) + at;
        T* const out = tensors.output<T>() + at;
        for (Index k = 0; k < width && exclusive; ++k)
          out[k] = static_cast<T>(std::exchange(totals[k], step(totals[k], x[k])));
        for (Index k = 0; k < width && !exclusive; ++k) out[k] = static_cast<T>(totals[k] = step(totals[k], x[k]));
      }
    }
  }
};

/// Running sums or products.
TENON_SETUP Operand accumulate(Builder& b, const Operand& x, Index given_axis, Accumulation how) {
  const int axis = resolve_axis(given_axis, x.rank());
  const DataType type = x.type() == DataType::float32 ? x.type() : wide_type(x.type());
  const Shape shape{sub_shape(x.shape(), 0, axis).elements(), x.shape()[axis],
                    sub_shape(x.shape(), axis + 1, x.rank()).elements()};
  const auto loop = [how, type](const HostTensors& tensors) {
    if (type == DataType::float32) return how.run<float, double>(tensors);
    type == DataType::float64 ? how.run<double, double>(tensors) : how.run<Index, Index>(tensors);
  };
  const HostLoopOp op{"running totals", loop, shape[2] * Index{sizeof(double)}};
  return b.cast(reshape(b, on_host(b, op, {reshape(b, as_dense(b, x, type), shape)}, type, shape), x.shape()),
                x.type());
}

}  // namespace tenon::detail::lower

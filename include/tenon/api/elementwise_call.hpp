// What all element-wise functions go through. It spares small tensors the usual steps, and writes over a temporary.
#pragma once

#include "tenon/api/prepared_op.hpp"
#include "tenon/device/small_elementwise.hpp"

namespace tenon::detail {

/// Describes an operation from T to Out, of one operand or of two.
template <class T, class Out = T>
auto elementwise_of(const ElementwiseOp& op) {
  return [=](const PerInput<TensorDesc>& in) {
    Call<ElementwiseOp> call =
        op.binary == Binary::none ? describe_unary(op.unary, in[0]) : describe_binary(op.binary, in[0], in[1]);
    if (!std::is_same_v<T, Out>) call.result.type = data_type_of<Mask>();
    return Call<ElementwiseOf<T, Out>>{{call.op}, call.inputs, call.result};
  };
}

template <class T>
HeldOperand held(const Tensor<T>& x) {
  return {x.data(), data_type_of<T>(), to_index(x.size()), &x.shape(), nullptr};
}
template <class T>
HeldOperand held(const Number<T>& x) {
  return {&x.bits, x.type, 1, nullptr, nullptr};
}
inline HeldOperand held(const void* first, DataType type, const Shape& shape, const Strides& strides) {
  return {first, type, shape.elements(), &shape, is_dense(shape, strides) ? nullptr : &strides};
}
template <class T>
HeldOperand held(const TensorView<T>& x) {
  return held(x.data(), data_type_of<T>(), x.shape(), x.strides());
}
inline HeldOperand held(const AnyView& x) { return held(x.data(), x.type(), x.shape(), x.strides()); }
inline HeldOperand held(const AnyTensor& x) { return {x.data(), x.type(), to_index(x.size()), &x.shape(), nullptr}; }

/// Whether an argument that was deduced as `X&&` is a temporary whose memory could become a result of Out.
template <class X, class Out>
constexpr bool is_spare = std::is_same_v<X, Tensor<Out>> || std::is_same_v<X, Matrix<Out>>;
template <class X>
inline constexpr bool is_spare<X, AnyElement> = std::is_same_v<X, AnyTensor>;

/// Whether the result can be written over `spare`: it has that shape, and `other` is no further view of its memory.
inline bool can_overwrite(const HeldOperand& spare, const HeldOperand& other) {
  if (!other.shape || (other.first == spare.first && !other.strides && *other.shape == *spare.shape)) return true;
  const std::uintptr_t distance =
      reinterpret_cast<std::uintptr_t>(other.first) - reinterpret_cast<std::uintptr_t>(spare.first);
  if (distance < to_size(spare.count * element_size(spare.type))) return false;
  const int missing = spare.shape->rank() - other.shape->rank();
  bool fits = missing >= 0;
  for (int axis = 0; fits && axis < other.shape->rank(); ++axis)
    fits = (*other.shape)[axis] == 1 || (*other.shape)[axis] == (*spare.shape)[axis + missing];
  return fits;
}

/// A function of one operand takes it as both a and b.
template <class T, class Out, class A, class B>
void elementwise_into(const Context& context, const ElementwiseOp& op, const AnyMutableView& output, const A& a,
                      const B& b) {
  if (op.binary == Binary::none) return compute_into(context, output, elementwise_of<T, Out>(op), input_of(a));
  compute_into(context, output, elementwise_of<T, Out>(op), input_of(a), input_of(b));
}

/// The one-call form, which gives an R. The operands are tensors, views or Numbers.
template <class R, class T, class A, class B>
R elementwise(const Context& context, const ElementwiseOp& op, A&& a, B&& b) {
  using Out = Element<R>;
  if constexpr (!is_on_device<R>) {
    const HeldOperand x = held(a), y = held(b);
    [[maybe_unused]] const auto overwritten = [&](auto& spare, const HeldOperand& lead) {
      if (!try_small<T, Out>(backend_of(context), op, lead, x, y, [&] { return spare.data(); }))
        elementwise_into<T, Out>(context, op, spare, a, b);
      return R(std::move(spare));
    };
    if constexpr (std::is_same_v<T, Out> && is_spare<A, Out>) {
      if (can_overwrite(x, y)) return overwritten(a, x);
    }
    if constexpr (std::is_same_v<T, Out> && is_spare<B, Out>) {
      if (x.type == y.type && can_overwrite(y, x)) return overwritten(b, y);
    }
    const bool y_leads = !x.shape || (y.shape && y.count > x.count);
    const HeldOperand lead = y_leads ? y : x;
    const DataType type = std::is_same_v<T, Out> ? x.type : data_type_of<Mask>();
    Buffer memory;
    const auto allocated = [&] { return (memory = Buffer(lead.count * element_size(type))).data(); };
    if (try_small<T, Out>(backend_of(context), op, lead, x, y, allocated))
      return make<Owning<Out, false>>(DenseStorage(type, *lead.shape, std::move(memory)));
  }
  if (op.binary == Binary::none) return compute<R>(context, elementwise_of<T, Out>(op), input_of(a));
  return compute<R>(context, elementwise_of<T, Out>(op), input_of(a), input_of(b));
}

template <class X>
Like<X> unary(const Context& context, const UnaryFunction& function, X&& x) {
  const auto& again = x;
  return elementwise<Like<X>, Element<X>>(context, {Binary::none, function}, std::forward<X>(x), again);
}

template <class X>
void unary_into(const Context& context, const UnaryFunction& function, const AnyMutableView& output, const X& x) {
  compute_into(context, output, elementwise_of<Element<X>>({Binary::none, function}), input_of(x));
}

template <class T>
PreparedOp<T> prepare_unary(const Context& context, const UnaryFunction& function, const Shape& shape) {
  return make<PreparedOp<T>>(
      PreparedCall<>{context, elementwise_of<T>({Binary::none, function}), data_type_of<T>(), {shape}});
}

/// Either operand may be a number.
template <class R, class A, class B>
R binary(const Context& context, Binary kind, A&& a, B&& b) {
  const DataType type = type_of_pair(a, b);
  return elementwise<R, PairElement<A, B>>(context, {kind, {}},
                                           as_operand<PairElement<A, B>>(kind, type, std::forward<A>(a)),
                                           as_operand<PairElement<A, B>>(kind, type, std::forward<B>(b)));
}

/// Whether a result can go into `output` as its operands are read: each is apart from it, or is that very tensor.
inline bool takes_small_result(const HeldOperand& output, const HeldOperand& a, const HeldOperand& b) {
  const auto is_safe = [&](const HeldOperand& x) {
    const auto start = [](const HeldOperand& of) { return reinterpret_cast<std::uintptr_t>(of.first); };
    const auto end = [&](const HeldOperand& of) { return start(of) + to_size(of.count * element_size(of.type)); };
    return !x.strides && (end(x) <= start(output) || end(output) <= start(x) ||
                          (x.first == output.first && x.count == output.count && x.type == output.type));
  };
  const auto has_its_shape = [&](const HeldOperand& x) { return x.shape && *x.shape == *output.shape; };
  return !output.strides && is_safe(a) && is_safe(b) && (has_its_shape(a) || has_its_shape(b));
}

template <class Out, class A, class B>
void binary_into(const Context& context, Binary kind, const AnyMutableView& output, const A& a, const B& b) {
  using T = PairElement<A, B>;
  const DataType type = type_of_pair(a, b);
  const auto& left = as_operand<T>(kind, type, a);
  const auto& right = as_operand<T>(kind, type, b);
  if constexpr (!is_on_device<A> && !is_on_device<B>) {
    const HeldOperand target = held(output), x = held(left), y = held(right);
    const bool fits =
        target.type == (std::is_same_v<T, Out> ? type : data_type_of<Mask>()) && takes_small_result(target, x, y);
    if (fits && try_small<T, Out>(backend_of(context), {kind, {}}, target, x, y, [&] { return output.data(); })) return;
  }
  elementwise_into<T, Out>(context, {kind, {}}, output, left, right);
}

template <class T>
PreparedOp<T> prepare_binary(const Context& context, Binary kind, const Shape& a, const Shape& b) {
  return make<PreparedOp<T>>(PreparedCall<>{context, elementwise_of<T>({kind, {}}), data_type_of<T>(), {a, b}});
}

}  // namespace tenon::detail

// Comparisons, and the layers that are built from them.
//
// Inside a network a truth is a float, 1 or 0, since that is the one type that every device computes in.
#pragma once

#include "tenon/graph/arithmetic.hpp"

namespace tenon::detail::lower {

constexpr DataType truth_type = DataType::float32;

enum class Relation { less, less_or_equal, greater, greater_or_equal, equal, unequal };

inline Operand negation(Builder& b, const Operand& truth) { return binary(b, Binary::equal, truth, 0); }

inline Operand compare(Builder& b, Relation relation, const Operand& x, const Operand& y) {
  const auto holds = [&](Binary kind, const Operand& left, const Operand& right) {
    return b.cast(binary(b, kind, left, right), truth_type);
  };
  if (relation == Relation::equal) return holds(Binary::equal, x, y);
  if (relation == Relation::unequal) return negation(b, holds(Binary::equal, x, y));
  const Operand strictly = relation < Relation::greater ? holds(Binary::less, x, y) : holds(Binary::less, y, x);
  if (relation == Relation::less || relation == Relation::greater) return strictly;
  return binary(b, Binary::add, strictly, holds(Binary::equal, x, y));  // not a negation, which a NaN would pass
}

inline Operand as_truth(Builder& b, const Operand& x) {
  return compare(b, Relation::unequal, x, b.scalar(x.type(), 0));
}

inline Operand select(Builder& b, const Operand& condition, const Operand& yes, const Operand& no) {
  const Operand mask = b.cast(condition, yes.type());
  return binary(b, Binary::add, binary(b, Binary::masked, yes, mask), binary(b, Binary::masked, no, negation(b, mask)));
}

inline Operand sign(Builder& b, const Operand& x) {
  const Operand zero = b.scalar(x.type(), 0);
  return binary(b, Binary::subtract, binary(b, Binary::less, zero, x), binary(b, Binary::less, x, zero));
}

/// A tie goes to the even neighbour.
inline Operand round(Builder& b, const Operand& x) {
  const Operand below = unary(b, {Unary::floor}, x), rest = binary(b, Binary::subtract, x, below);
  const Operand half = binary(b, Binary::multiply, below, 0.5);
  const Operand is_odd = binary(b, Binary::less, unary(b, {Unary::floor}, half), half);
  const Operand tie_up = binary(b, Binary::masked, is_odd, binary(b, Binary::equal, rest, 0.5));
  return binary(b, Binary::add, binary(b, Binary::add, below, binary(b, Binary::less, b.scalar(x.type(), 0.5), rest)),
                tie_up);
}

/// The quotient rounded down or, like that of integers in C++, toward zero.
inline Operand whole_quotient(Builder& b, const Operand& x, const Operand& y, bool rounds_down) {
  const Operand quotient = binary(b, Binary::divide, x, y);
  if (is_floating(x.type()) && rounds_down) return unary(b, {Unary::floor}, quotient);
  if (is_floating(x.type()))
    return binary(b, Binary::multiply, unary(b, {Unary::floor}, unary(b, {Unary::abs}, quotient)), sign(b, quotient));
  if (!rounds_down) return quotient;
  const Operand rest = binary(b, Binary::subtract, x, binary(b, Binary::multiply, quotient, y));
  return binary(b, Binary::subtract, quotient,
                binary(b, Binary::less, binary(b, Binary::multiply, rest, sign(b, y)), 0));
}

/// What is left by whole_quotient.
inline Operand remainder(Builder& b, const Operand& x, const Operand& y, bool rounds_down) {
  return binary(b, Binary::subtract, x, binary(b, Binary::multiply, whole_quotient(b, x, y, rounds_down), y));
}

}  // namespace tenon::detail::lower

// Comparisons, and the layers that are built from them.
#pragma once

#include "tenon/graph/lower/arithmetic.hpp"

namespace tenon::detail::lower {

enum class Relation { less, less_or_equal, greater, greater_or_equal, equal, unequal };

TENON_SETUP Operand negation(Builder& b, const Operand& condition) { return binary(b, Binary::equal, condition, 0); }

TENON_SETUP Operand compare(Builder& b, Relation relation, const Operand& x, const Operand& y) {
  const auto holds = [&](Binary kind, const Operand& left, const Operand& right) {
    return b.cast(binary(b, kind, left, right), bool_type);
  };
  if (relation == Relation::equal) return holds(Binary::equal, x, y);
  if (relation == Relation::unequal) return holds(Binary::not_equal, x, y);
  const Binary kind = relation == Relation::less || relation == Relation::greater ? Binary::less : Binary::less_equal;
  return relation < Relation::greater ? holds(kind, x, y) : holds(kind, y, x);
}

TENON_SETUP Operand as_bool(Builder& b, const Operand& x) {
  return compare(b, Relation::unequal, x, b.scalar(x.type(), 0));
}

TENON_SETUP Operand select(Builder& b, const Operand& condition, const Operand& yes, const Operand& no) {
  const Operand mask = b.cast(condition, yes.type());
  return binary(b, Binary::add, binary(b, Binary::masked, yes, mask), binary(b, Binary::masked, no, negation(b, mask)));
}

TENON_SETUP Operand sign(Builder& b, const Operand& x) {
  const Operand zero = b.scalar(x.type(), 0);
  return binary(b, Binary::subtract, binary(b, Binary::less, zero, x), binary(b, Binary::less, x, zero));
}

/// A tie goes to the even neighbour.
TENON_SETUP Operand round(Builder& b, const Operand& x) { return unary(b, {Unary::round}, x); }

/// The true quotient, rounded down. Dividing in float first would round 1 / 0.1F, which is 9.9999998, up to 10.
TENON_SETUP Operand floor_quotient(Builder& b, const Operand& x, const Operand& y) {
  const Operand quotient = binary(b, Binary::divide, x, y), rest = binary(b, Binary::floor_mod, x, y);
  if (!is_floating(x.type()))  // it was cut towards zero, which differs where the remainders do
    return binary(b, Binary::subtract, quotient,
                  negation(b, binary(b, Binary::equal, rest, binary(b, Binary::fmod, x, y))));
  // A whole quotient with over half of y left was rounded up to that. Past 2^24, all floats are whole.
  const Operand below = unary(b, {Unary::floor}, quotient);
  const Operand leaves_most = binary(b, Binary::less, b.scalar(x.type(), 0.5), binary(b, Binary::divide, rest, y));
  return binary(b, Binary::subtract, below,
                binary(b, Binary::masked, leaves_most, binary(b, Binary::equal, below, quotient)));
}

}  // namespace tenon::detail::lower

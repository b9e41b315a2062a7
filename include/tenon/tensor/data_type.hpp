// Element types, as values.
#pragma once

#include <cstdint>
#include <ostream>
#include <type_traits>

#include "tenon/tensor/half.hpp"

namespace tenon {

/// An element type, as a value.
enum class DataType { float32, float64, float16, int8, uint8, int32, int64, int16, uint16 };

namespace detail {

/// Stands for the element type of a tensor that knows it only at run time.
struct AnyElement;

struct TypeTraits {
  const char* name;
  Index bytes;
  bool is_floating;
};

constexpr TypeTraits traits_of(DataType type) {
  switch (type) {
    case DataType::float64: return {"float64", 8, true};
    case DataType::float16: return {"float16", 2, true};
    case DataType::int8: return {"int8", 1, false};
    case DataType::uint8: return {"uint8", 1, false};
    case DataType::int16: return {"int16", 2, false};
    case DataType::uint16: return {"uint16", 2, false};
    case DataType::int32: return {"int32", 4, false};
    case DataType::int64: return {"int64", 8, false};
    case DataType::float32: break;
  }
  return {"float32", 4, true};
}

constexpr Index element_size(DataType type) { return traits_of(type).bytes; }
constexpr bool is_floating(DataType type) { return traits_of(type).is_floating; }

template <class Element>
constexpr DataType data_type_of() {
  using T = std::remove_const_t<Element>;
  if constexpr (std::is_same_v<T, float>) {
    return DataType::float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DataType::float64;
  } else if constexpr (std::is_same_v<T, half>) {
    return DataType::float16;
  } else if constexpr (std::is_same_v<T, std::int8_t>) {
    return DataType::int8;
  } else if constexpr (std::is_same_v<T, std::uint8_t>) {
    return DataType::uint8;
  } else if constexpr (std::is_same_v<T, std::int16_t>) {
    return DataType::int16;
  } else if constexpr (std::is_same_v<T, std::uint16_t>) {
    return DataType::uint16;
  } else if constexpr (std::is_same_v<T, std::int32_t>) {
    return DataType::int32;
  } else {
    static_assert(std::is_same_v<T, std::int64_t>,
                  "tensors hold float, double, tenon::half, int8_t, uint8_t, int16_t, uint16_t, int32_t or int64_t");
    return DataType::int64;
  }
}

/// Calls `visitor` with a zero of the C++ type that `type` stands for.
template <class Visitor>
auto visit_type(DataType type, const Visitor& visitor) {
  switch (type) {
    case DataType::float64: return visitor(double{});
    case DataType::float16: return visitor(half{});
    case DataType::int8: return visitor(std::int8_t{});
    case DataType::uint8: return visitor(std::uint8_t{});
    case DataType::int16: return visitor(std::int16_t{});
    case DataType::uint16: return visitor(std::uint16_t{});
    case DataType::int32: return visitor(std::int32_t{});
    case DataType::int64: return visitor(std::int64_t{});
    case DataType::float32: break;
  }
  return visitor(float{});
}

}  // namespace detail

/// The bytes of one element.
constexpr Index size_of(DataType type) { return detail::element_size(type); }

/// Prints its name, as in "float32".
inline std::ostream& operator<<(std::ostream& out, DataType type) { return out << detail::traits_of(type).name; }

}  // namespace tenon

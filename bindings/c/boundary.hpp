// What the C interface does with anything that crosses it: failures, null pointers, enumerators and structs that grow.
#pragma once

#include <tenon/tenon.h>

#include <cstring>
#include <tenon/tenon.hpp>

namespace tenon::c {

using detail::fail;

/// From inside a handler.
inline tenon_status status_of_exception() noexcept {
  thread_local std::string message;
  try {
    try {
      throw;
    } catch (const std::exception& error) {
      message = error.what();
      return {TENON_FAILED, message.c_str()};
    }
  } catch (...) {
    return {TENON_FAILED, "out of memory"};
  }
}

/// Runs `work`, and turns whatever it throws into a status.
template <class Work>
tenon_status guarded(const Work& work) noexcept {
  try {
    work();
    return {TENON_OK, ""};
  } catch (...) {
    return status_of_exception();
  }
}

template <class T>
T& given(T* pointer, const char* name) {
  if (!pointer) fail("'", name, "' is a null pointer");
  return *pointer;
}

inline std::string text_or_none(const char* text) { return text ? text : ""; }

/// Gives the caller a new handle, or null if `make` fails.
template <class Handle, class Make>
tenon_status created(Handle** handle, const Make& make) {
  return guarded([&] {
    given(handle, "the place for the new handle") = nullptr;
    *handle = new Handle(make());
  });
}

/// C lets an enumeration hold any int, and C++ does not. So it is read as one. Both list their values in one order.
template <class Enum, class CEnum>
Enum enumerator(const CEnum& field, Enum last, const char* type) {
  static_assert(sizeof(CEnum) == sizeof(int));
  int value = 0;
  std::memcpy(&value, &field, sizeof value);
  if (value < 0 || value > static_cast<int>(last)) fail(value, " is no ", type);
  return static_cast<Enum>(value);
}

/// No struct has grown yet. When one does, its first size stays the least.
template <class Struct>
std::size_t size_of(const Struct* pointer, const char* name) {
  const std::size_t size = given(pointer, name).struct_size;
  if (size < sizeof(Struct) || size > 4096)
    fail("the struct_size of '", name, "' is ", size, ": zero the struct, and set that to its sizeof");
  return size;
}

/// A struct from a newer header will do, as long as the fields that this release lacks are at their defaults.
template <class Struct>
const Struct& read(const Struct* pointer, const char* name) {
  const auto* const bytes = reinterpret_cast<const unsigned char*>(pointer);
  const std::size_t size = size_of(pointer, name);
  if (std::any_of(bytes + sizeof(Struct), bytes + size, [](unsigned char byte) { return byte != 0; }))
    fail("'", name, "' has a setting that Tenon ", tenon_version(), " does not know: use the library of its header");
  return *pointer;
}

/// Leaves the caller's size, and any fields that this release lacks, as they are.
template <class Struct>
void write(Struct* pointer, const char* name, Struct values) {
  values.struct_size = size_of(pointer, name);
  *pointer = values;
}

template <class T>
const T& element(const std::vector<T>& all, std::size_t position, const char* noun) {
  if (position >= all.size()) fail("there is no ", noun, ' ', position, ": there are ", all.size());
  return all[position];
}

inline Shape list_of(const std::int64_t* numbers, std::size_t rank) {
  Shape list;
  for (std::size_t axis = 0; axis < rank; ++axis) list.push_back((&given(numbers, "a tensor's shape"))[axis]);
  return list;
}

inline AnyMutableView view_of(const tenon_tensor& tensor) {
  const Shape shape = list_of(tensor.shape, tensor.rank);
  return detail::visit_type(enumerator(tensor.type, DataType::uint16, "tenon_type"), [&](auto zero) -> AnyMutableView {
    using T = decltype(zero);
    if (reinterpret_cast<std::uintptr_t>(tensor.data) % alignof(T) != 0)
      fail("the data of a tensor of ", detail::data_type_of<T>(), " must be aligned to ", alignof(T), " bytes");
    T* const data = static_cast<T*>(tensor.data);
    return tensor.strides ? TensorView<T>(data, shape, list_of(tensor.strides, tensor.rank))
                          : TensorView<T>(data, shape);
  });
}

/// Of `convert(tensor)` for each tensor of a C array.
template <class Convert>
auto each_of(const tenon_tensor* tensors, std::size_t count, const char* name, const Convert& convert) {
  std::vector<decltype(convert(*tensors))> all;
  all.reserve(count);
  for (std::size_t i = 0; i < count; ++i) all.push_back(convert((&given(tensors, name))[i]));
  return all;
}

}  // namespace tenon::c

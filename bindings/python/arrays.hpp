// Python's arrays as Tenon's views, and Tenon's tensors as NumPy's arrays. Neither way copies an element.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <tenon/tenon.hpp>

namespace tenon::python {

namespace nb = nanobind;
using detail::fail;

inline nb::dlpack::dtype dtype_of(DataType type) {
  using Code = nb::dlpack::dtype_code;
  const bool is_unsigned = type == DataType::uint8 || type == DataType::uint16;
  const Code code = detail::is_floating(type) ? Code::Float : is_unsigned ? Code::UInt : Code::Int;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(type)), 1};
}

inline DataType type_of(nb::dlpack::dtype dtype) {
  if (dtype == nb::dtype<bool>()) return DataType::uint8;
  for (int type = 0; type <= static_cast<int>(DataType::uint16); ++type)
    if (dtype == dtype_of(static_cast<DataType>(type))) return static_cast<DataType>(type);
  fail(
      "an array must hold bool, float16, float32, float64, int8, uint8, int16, uint16, int32 or int64: convert it "
      "first");
}

/// Keeps arrays alive, and their memory in place, while the interpreter's lock is released.
class Borrowed {
 public:
  AnyView input(nb::handle object) { return view_of<nb::ro>(object, ""); }
  AnyMutableView output(nb::handle object) { return view_of<>(object, "writable "); }

 private:
  template <class... Constraints>
  AnyMutableView view_of(nb::handle object, const char* kind) {
    nb::ndarray<nb::device::cpu, Constraints...> array;
    if (object.is_none() || !nb::try_cast(object, array, /*convert=*/false))
      fail("this ", nb::inst_name(object).c_str(), " is no ", kind,
           "array of numbers in the CPU's memory and byte order: ", "give numpy.array(x), or for PyTorch x.cpu()");
    Shape shape, strides;
    for (std::size_t axis = 0; axis < array.ndim(); ++axis) {
      shape.push_back(array.shape_ptr()[axis]);
      strides.push_back(array.stride(axis));
    }
    void* const data = const_cast<void*>(static_cast<const void*>(array.data()));
    kept_.emplace_back(array);
    return detail::visit_type(type_of(array.dtype()), [&](auto zero) -> AnyMutableView {
      using T = decltype(zero);
      if (reinterpret_cast<std::uintptr_t>(data) % alignof(T) != 0)
        fail("this array is not aligned to its elements: give a copy of it");
      return TensorView<T>(static_cast<T*>(data), shape, strides);
    });
  }

  std::vector<nb::ndarray<nb::ro>> kept_;
};

inline nb::object array_of(AnyTensor tensor) {
  auto owned = std::make_unique<AnyTensor>(std::move(tensor));
  const nb::capsule owner(owned.get(), [](void* kept) noexcept { delete static_cast<AnyTensor*>(kept); });
  AnyTensor& kept = *owned.release();
  const std::vector<std::size_t> shape(kept.shape().begin(), kept.shape().end());
  void* const data = kept.data() ? kept.data() : &kept;  // NumPy wants an address even for no elements
  return nb::cast(nb::ndarray<nb::numpy>(data, shape.size(), shape.data(), owner, nullptr, dtype_of(kept.type())));
}

/// Runs `work` while other Python threads go on.
template <class Work>
auto unlocked(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

}  // namespace tenon::python

// Made-up inputs, for timing.
#pragma once

#include "tenon/tensor/any_tensor.hpp"
#include "tenon/tensor/convert.hpp"

namespace tenon {

/// Values for timing or checking, the same for the same seed. Floats lie from -1 to 1, since zeros would flatter some
/// kernels. Bytes take any value. Wider integers are often indices, so those stay zero.
TENON_LAZY AnyTensor random_tensor(DataType type, const Shape& shape, std::uint32_t seed = 1) {
  AnyTensor tensor(type, shape);
  const bool is_byte = detail::element_size(type) == 1;
  if (!detail::is_floating(type) && !is_byte) return tensor;
  Tensor<float> values(shape);
  for (float& value : values) {
    seed = seed * 1664525U + 1013904223U;
    value = static_cast<float>(seed >> 8) * 0x1p-23F - 1;
    if (is_byte) value = 128 * value + (type == DataType::uint8 ? 128.0F : 0);
  }
  convert_elements(detail::dense(DataType::float32, shape), values.data(), detail::dense(type, shape), tensor.data());
  return tensor;
}

}  // namespace tenon

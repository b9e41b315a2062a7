// Made-up inputs, for timing.
#pragma once

#include "tenon/core/any_tensor.hpp"
#include "tenon/core/convert.hpp"

namespace tenon::detail {

/// From -1 to 1, since zeros would flatter some kernels. Bytes take any value. Wider integers are often indices, so
/// those stay zero.
inline AnyTensor random_tensor(DataType type, const Shape& shape, std::uint32_t seed = 1) {
  AnyTensor tensor(type, shape);
  const bool is_byte = element_size(type) == 1;
  if (!is_floating(type) && !is_byte) return tensor;
  Tensor<float> values(shape);
  for (float& value : values) {
    seed = seed * 1664525U + 1013904223U;
    value = static_cast<float>(seed >> 8) * 0x1p-23F - 1;
    if (is_byte) value = 128 * value + (type == DataType::uint8 ? 128.0F : 0);
  }
  convert_elements(dense(DataType::float32, shape), values.data(), dense(type, shape), tensor.data());
  return tensor;
}

}  // namespace tenon::detail

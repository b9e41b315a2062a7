#pragma once

#include <random>
#include <tenon/tenon.hpp>

namespace bench {

/// Zeros would flatter the kernels: processors draw less power on them, and clock higher.
template <class T = float>
tenon::Tensor<T> random_tensor(const tenon::Shape& shape) {
  static std::minstd_rand generator;
  std::uniform_real_distribution<T> distribution(-1, 1);
  tenon::Tensor<T> tensor(shape);
  for (T& value : tensor) value = distribution(generator);
  return tensor;
}

}  // namespace bench

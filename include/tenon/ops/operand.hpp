// The operands of an operation: which memory each lies in, and a list that holds any number of them.
#pragma once

#include <algorithm>
#include <vector>

#include "tenon/tensor/tensor_desc.hpp"

namespace tenon::detail {

/// A strided view of a numbered piece of memory. The default is an optional input that was left out.
struct Operand {
  static constexpr std::size_t nowhere = ~std::size_t{0};

  std::size_t storage = nowhere;
  TensorDesc desc;

  explicit operator bool() const { return storage != nowhere; }
  const Shape& shape() const { return desc.shape; }
  int rank() const { return desc.rank(); }
  DataType type() const { return desc.type; }
  Operand viewed_as(const TensorDesc& view) const { return {storage, view}; }
};

/// Whether they show the same elements in the same order.
TENON_LAZY bool are_same(const Operand& a, const Operand& b) {
  return a.storage == b.storage && same_places(a.desc, b.desc);
}

using Operands = std::vector<Operand>;

/// An operation of fixed arity has at most a convolution's inputs: image, weights, bias and residual.
constexpr std::size_t fixed_inputs = 4;

/// One T for each input: a small vector. The fixed inputs always have their places, so that a left-out one reads as T()
/// and a single operation allocates nothing.
template <class T>
class PerInput {
 public:
  PerInput() = default;
  PerInput(const T& a, const T& b = T(), const T& c = T(), const T& d = T()) : fixed_{a, b, c, d} {}
  PerInput(const PerInput& other) { *this = other; }
  PerInput& operator=(const PerInput& other) {
    if (this == &other) return *this;
    resize(other.size_);
    for (std::size_t i = 0; i < size_; ++i) (*this)[i] = other[i];
    return *this;
  }
  ~PerInput() { delete[] heap_; }

  /// Leaves any contents. It allocates only for more than it has ever held.
  void resize(std::size_t count) {
    if (count > capacity_) grow(count);
    size_ = std::max(count, fixed_inputs);
  }

  std::size_t size() const { return size_; }
  T* begin() { return heap_ ? heap_ : fixed_; }
  const T* begin() const { return heap_ ? heap_ : fixed_; }
  T* end() { return begin() + size_; }
  const T* end() const { return begin() + size_; }
  T& operator[](std::size_t i) { return begin()[i]; }
  const T& operator[](std::size_t i) const { return begin()[i]; }

 private:
  TENON_COLD void grow(std::size_t count) {
    delete[] std::exchange(heap_, new T[count]());
    capacity_ = count;
  }

  T fixed_[fixed_inputs] = {};
  T* heap_ = nullptr;
  std::size_t size_ = fixed_inputs, capacity_ = fixed_inputs;
};

}  // namespace tenon::detail

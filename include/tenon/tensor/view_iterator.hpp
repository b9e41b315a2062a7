// Walks a strided view element by element, for range-for and the standard algorithms.
#pragma once

#include <iterator>

#include "tenon/tensor/shape.hpp"

namespace tenon::detail {

/// In row-major order. It holds its own shape and strides, so it may outlive the view that gave it.
template <class T>
class ViewIterator {
 public:
  using iterator_category = std::forward_iterator_tag;
  using value_type = std::remove_const_t<T>;
  using difference_type = std::ptrdiff_t;
  using pointer = T*;
  using reference = T&;

  /// The end of any view.
  ViewIterator() = default;
  ViewIterator(T* first, const Shape& shape, const Strides& strides)
      : element_(first), left_(shape.elements()), shape_(shape), strides_(strides), at_(repeated(0, shape.rank())) {}

  T& operator*() const { return *element_; }
  T* operator->() const { return element_; }

  /// Like an odometer. The pointer never leaves the view's elements.
  ViewIterator& operator++() {
    --left_;
    for (int axis = shape_.rank() - 1; axis >= 0; --axis) {
      if (++at_[axis] < shape_[axis]) {
        element_ += strides_[axis];
        break;
      }
      element_ -= (shape_[axis] - 1) * strides_[axis];
      at_[axis] = 0;
    }
    return *this;
  }
  ViewIterator operator++(int) {
    ViewIterator before = *this;
    ++*this;
    return before;
  }

  friend bool operator==(const ViewIterator& a, const ViewIterator& b) { return a.left_ == b.left_; }
  friend bool operator!=(const ViewIterator& a, const ViewIterator& b) { return a.left_ != b.left_; }

 private:
  T* element_ = nullptr;
  Index left_ = 0;
  Shape shape_, strides_, at_;
};

}  // namespace tenon::detail

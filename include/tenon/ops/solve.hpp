// Small linear systems, by Gaussian elimination with partial pivoting, in double.
#pragma once

#include <cmath>
#include <vector>

#include "tenon/tensor/view.hpp"

namespace tenon::detail {

/// Turns `b` into the x of a x = b, and `a` into rubbish. Returns false if a is singular.
///
/// Rounding seldom leaves the pivot of a singular matrix at exactly 0. So each entry keeps the sum of the magnitudes
/// that went into it, and one that is within their rounding error counts as 0. That does not depend on any row's or
/// column's scale.
TENON_LAZY bool eliminate(const MatrixView<double>& a, const MatrixView<double>& b) {
  const Index n = a.rows();
  std::vector<double> sums(to_size(n * n));
  const MatrixView<double> magnitudes(sums.data(), n, n);
  for (Index i = 0; i < n * n; ++i) sums[to_size(i)] = std::abs(a(i / n, i % n));
  const double rounding = static_cast<double>(n) * std::numeric_limits<double>::epsilon();
  const auto weight = [&](Index row, Index col) {
    const double value = std::abs(a(row, col));
    return !is_finite(value) ? unbounded<double>() : value <= rounding * magnitudes(row, col) ? 0 : value;
  };
  for (Index k = 0; k < n; ++k) {
    Index pivot = k;
    for (Index row = k + 1; row < n; ++row) pivot = weight(row, k) > weight(pivot, k) ? row : pivot;
    if (weight(pivot, k) == 0) return false;
    for (const MatrixView<double>* matrix : {&a, &b, &magnitudes})
      for (Index col = 0; col < matrix->cols(); ++col) std::swap((*matrix)(k, col), (*matrix)(pivot, col));
    for (Index row = k + 1; row < n; ++row) {
      const double factor = a(row, k) / a(k, k);
      for (Index col = k + 1; col < n; ++col) {
        a(row, col) -= factor * a(k, col);
        magnitudes(row, col) += std::abs(factor * a(k, col));
      }
      for (Index col = 0; col < b.cols(); ++col) b(row, col) -= factor * b(k, col);
    }
  }
  for (Index k = n; k-- > 0;) {
    for (Index col = 0; col < b.cols(); ++col) b(k, col) /= a(k, k);
    for (Index row = 0; row < k; ++row)
      for (Index col = 0; col < b.cols(); ++col) b(row, col) -= a(row, k) * b(k, col);
  }
  return true;
}

}  // namespace tenon::detail

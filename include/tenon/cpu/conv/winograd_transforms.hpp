// The transforms of Winograd's convolution, after Lavin and Gray, worked out from their points.
//
// A run of `outputs` results of a filter with `taps` weights needs outputs + taps - 1 multiplications: one for each
// point at which the two are evaluated as polynomials. The points are 0, pairs of p and -p, and infinity. The two of a
// pair share the even and the odd half of each sum.
#pragma once

#include "tenon/cpu/simd/halves.hpp"
#include "tenon/cpu/simd/math.hpp"

namespace tenon::detail {

constexpr int max_winograd_points = 10, max_winograd_positions = 36;

/// Reciprocal points near 1 lose fewer digits than the usual 1, 2, 1/2. These minimise the expected error.
constexpr double winograd_point(int pairs, int pair) {
  constexpr double points[4][4] = {
      {1}, {0.70710678118654752, 1.4142135623730950}, {0.53125, 1, 1.875}, {0.4375, 0.8125, 1.21875, 2.25}};
  return points[pairs - 1][pair];
}

template <int Points>
struct WinogradTables {
  static constexpr int pairs = (Points - 2) / 2;

  /// Coefficients of the product of (y - p^2) over the pairs: [i] leaves out pair i, and [pairs] none.
  float roots[5][5] = {};
  float powers[4][max_winograd_points] = {};  ///< of each pair's point
  float filter[5][max_winograd_points] = {};  ///< the same, scaled for the weights; [pairs][0] scales the point 0

  constexpr WinogradTables() {
    for (int left_out = 0; left_out <= pairs; ++left_out) {
      const double point = left_out < pairs ? winograd_point(pairs, left_out) : 0;
      double product[6] = {1}, at_point = left_out < pairs ? 2 * point * point : 1;
      for (int factor = 0; factor < (left_out < pairs ? pairs - 1 : pairs); ++factor) {
        const int pair = factor < left_out ? factor : factor + 1;
        const double root = winograd_point(pairs, pair) * winograd_point(pairs, pair);
        for (int k = pairs; k >= 0; --k) product[k] = (k > 0 ? product[k - 1] : 0) - root * product[k];
        at_point *= point * point - root;
      }
      for (int k = 0; k <= pairs; ++k) roots[left_out][k] = static_cast<float>(product[k]);
      double power = 1;
      for (int k = 0; k < Points; ++k, power *= point) {
        if (left_out < pairs) powers[left_out][k] = static_cast<float>(power);
        filter[left_out][k] = static_cast<float>(power / at_point);
      }
    }
  }
};

template <int Points>
inline constexpr WinogradTables<Points> winograd_tables{};

/// One tile on its way back: pixels = clamp(transformed products + bias + residuals). A line is a tile of one row.
template <class T>
struct WinogradOutput {
  const T* products = nullptr;  ///< whole vectors, for each position
  Index products_stride = 0, channels = 0;
  const T* bias = nullptr;  ///< optional
  float low = 0, high = 0;
  Index rows = 0, columns = 0;  ///< that lie inside the image
  T* pixels = nullptr;
  Index row_stride = 0, column_stride = 0;
  const T* residuals = nullptr;  ///< optional
  Index residual_row_stride = 0, residual_column_stride = 0;
};

/// For a square filter, or one that is a single line.
template <class T>
struct WinogradKernels {
  Index outputs, taps;
  bool is_square;
  /// From a run of `length`, a multiple of the vector's, for each tap, to one for each position.
  void (*weights)(const float* taps, Index length, float* out);
  /// From a pointer to each pixel of an input tile, to whole vectors for each position.
  void (*input)(const T* const* pixels, Index channels, T* out, Index out_stride);
  void (*output)(const WinogradOutput<T>&);

  Index points() const { return outputs + taps - 1; }
  Index positions() const { return is_square ? points() * points() : points(); }
};

template <class T>
using WinogradForms = std::array<WinogradKernels<T>, 6>;

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/conv/winograd_transforms.inl"
#include "tenon/cpu/simd/for_each_real.inl"

namespace tenon::detail {

/// Weights are always transformed in float.
template <class T>
WinogradForms<T> winograd_forms(Isa isa) {
  WinogradForms<T> forms = TENON_FOR_REAL(T, isa, winograd_forms());
  if constexpr (!std::is_same_v<T, float>) {
    for (std::size_t i = 0; i < forms.size(); ++i) forms[i].weights = winograd_forms<float>(isa)[i].weights;
  }
  return forms;
}

}  // namespace tenon::detail

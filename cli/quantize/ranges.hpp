// Chooses the range of reals that a tensor's codes cover.
#pragma once

#include "../common.hpp"

namespace cli::quantizer {

/// It sees the samples twice: for their extremes, and then for their histogram.
class RangeFinder {
 public:
  /// False if a value is not finite.
  bool widen(tenon::TensorView<const float> values);
  void count(tenon::TensorView<const float> values);

  struct Choice {
    tenon::Quantization quantization;  ///< for int8
    double noise = 0;                  ///< the power that it adds, as a share of the tensor's own
  };
  /// The range with the least squared error. Cutting off a few outliers leaves finer steps for the rest.
  Choice choose() const;

 private:
  double error_within(double low, double high) const;
  double middle_of(std::size_t bin) const;

  float low_ = 0, high_ = 0;
  std::vector<double> bins_ = std::vector<double>(2048);  ///< zeros are left out, since they have a code of their own
};

}  // namespace cli::quantizer

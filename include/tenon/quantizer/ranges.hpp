// Calibration: chooses the range that a tensor's quantised values cover, for the least squared error on a histogram.
#pragma once

#include "tenon/api/reductions.hpp"
#include "tenon/ops/quantize.hpp"

namespace tenon::detail::quantizer {

struct Range {
  Quantization quantization;  ///< for uint8
  double noise = 0;           ///< the power that it adds, as a share of the tensor's own
};

/// It sees the samples twice: for their extremes, and then for their histogram.
TENON_LAZY class RangeFinder {
 public:
  /// False if a value is not finite.
  bool widen(TensorView<const float> values) {
    if (values.size() == 0) return true;
    const float low = reduce_min(values).item(), high = reduce_max(values).item();
    low_ = std::min(low_, low);
    high_ = std::max(high_, high);
    return is_finite(high - low);
  }

  void count(TensorView<const float> values) {
    const double last = static_cast<double>(bins_.size() - 1), per_unit = (last + 1) / (double{high_} - low_);
    std::for_each(values.data(), values.data() + values.size(), [&](float value) {
      if (value != 0) ++bins_[static_cast<std::size_t>(std::clamp((double{value} - low_) * per_unit, 0.0, last))];
    });
  }

  /// Clipping a few outliers leaves finer steps for the rest. It tries each end in turn, twice over.
  Range choose() const {
    double low = low_, high = high_;
    if (high - low < 1e-30) return {};
    double least = error_within(low, high);
    for (int round = 0; round < 2; ++round) {
      for (int percent = 98; percent >= 10; percent -= 2) {
        for (const auto& ends : {std::pair(low_ * (percent / 100.0), high), std::pair(low, high_ * (percent / 100.0))})
          if (const double error = error_within(ends.first, ends.second); error < least) {
            least = error;
            low = ends.first;
            high = ends.second;
          }
      }
    }
    const double scale = (high - low) / 255;
    return {{static_cast<float>(scale), static_cast<int>(std::lround(-low / scale))}, least / error_within(0, 0)};
  }

 private:
  double middle_of(std::size_t bin) const {
    return low_ + (static_cast<double>(bin) + 0.5) * (double{high_} - low_) / static_cast<double>(bins_.size());
  }

  /// What clipping loses, and the variance of rounding to a step.
  double error_within(double low, double high) const {
    const double step = (high - low) / 255;
    double total = 0;
    for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
      const double cut = middle_of(bin) - std::clamp(middle_of(bin), low, high);
      total += bins_[bin] * (cut * cut + step * step / 12);
    }
    return total;
  }

  float low_ = 0, high_ = 0;
  std::vector<double> bins_ = std::vector<double>(2048);  ///< zeros are left out, since they are held exactly
};

}  // namespace tenon::detail::quantizer

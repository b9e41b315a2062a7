#include "ranges.hpp"

namespace cli::quantizer {

bool RangeFinder::widen(tenon::TensorView<const float> values) {
  if (values.size() == 0) return true;
  const float low = tenon::reduce_min(values).item(), high = tenon::reduce_max(values).item();
  low_ = std::min(low_, low);
  high_ = std::max(high_, high);
  return std::isfinite(high - low);
}

void RangeFinder::count(tenon::TensorView<const float> values) {
  const double last = static_cast<double>(bins_.size() - 1), per_unit = (last + 1) / (double{high_} - low_);
  std::for_each(values.data(), values.data() + values.size(), [&](float value) {
    if (value != 0) ++bins_[static_cast<std::size_t>(std::clamp((double{value} - low_) * per_unit, 0.0, last))];
  });
}

double RangeFinder::middle_of(std::size_t bin) const {
  return low_ + (static_cast<double>(bin) + 0.5) * (double{high_} - low_) / static_cast<double>(bins_.size());
}

double RangeFinder::error_within(double low, double high) const {
  const double step = (high - low) / 255;
  double total = 0;
  for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
    const double cut = middle_of(bin) - std::clamp(middle_of(bin), low, high);
    total += bins_[bin] * (cut * cut + step * step / 12);
  }
  return total;
}

RangeFinder::Choice RangeFinder::choose() const {
  double low = low_, high = high_;
  if (high - low < 1e-30) return {};
  double least = error_within(low, high);
  for (int round = 0; round < 2; ++round) {
    for (int percent = 98; percent >= 10; percent -= 2) {
      for (const auto& [a, b] : {std::pair(low_ * (percent / 100.0), high), std::pair(low, high_ * (percent / 100.0))})
        if (const double error = error_within(a, b); error < least)
          std::tie(least, low, high) = std::tuple(error, a, b);
    }
  }
  const double scale = (high - low) / 255;
  return {{static_cast<float>(scale), static_cast<int>(std::lround(-low / scale)) - 128}, least / error_within(0, 0)};
}

}  // namespace cli::quantizer

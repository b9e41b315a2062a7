// A Darknet weights file: a header, and then floats with nothing to say where each tensor ends.
#pragma once

#include <cmath>
#include <optional>
#include <string_view>

#include "tenon/graph/ir/graph.hpp"

namespace tenon::detail::darknet {

TENON_SETUP std::string weights_beside(const std::string& cfg) {
  const std::size_t dot = cfg.find_last_of("./\\");
  return (dot != std::string::npos && cfg[dot] == '.' ? cfg.substr(0, dot) : cfg) + ".weights";
}

struct Version {
  explicit Version(std::string_view bytes) {
    if (bytes.size() >= sizeof parts) std::memcpy(parts, bytes.data(), sizeof parts);
  }
  /// The oldest files hold a learning rate here, and their dense layers the other way round.
  bool is_ancient() const { return parts[0] > 1000 || parts[1] > 1000; }
  /// The count of images seen grew to 64 bits in version 0.2.
  Index header_bytes() const { return !is_ancient() && Index{parts[0]} * 10 + parts[1] >= 2 ? 20 : 16; }

  std::int32_t parts[3] = {-1, -1, -1};
};

TENON_SETUP bool looks_like_weights(std::string_view bytes) {
  const Version version(bytes);
  return version.parts[0] == 0 && (version.parts[1] == 1 || version.parts[1] == 2);
}

TENON_SETUP float* floats(const DenseStorage& tensor) { return reinterpret_cast<float*>(tensor.data()); }

/// Each factor goes with one position of the first axis or, if `by_column`, of the last.
TENON_SETUP DenseStorage scaled(DenseStorage weights, const std::vector<float>& factors, bool by_column = false) {
  if (factors.empty()) return weights;
  const std::size_t count = to_size(weights.shape().elements()), run = by_column ? 1 : count / factors.size();
  for (std::size_t start = 0; start < count; start += run) {
    const float factor = factors[start / run % factors.size()];
    for (std::size_t i = start; i < start + run; ++i) floats(weights)[i] *= factor;
  }
  return weights;
}

/// Hands out tensors in the file's order. With no file, it makes them up.
TENON_LAZY class Weights {
 public:
  Weights(std::optional<std::string_view> file, const ModelLimits& limits)
      : file_(file), version_(file.value_or("")), position_(version_.header_bytes()), allowance_(limits) {}

  bool transposes_dense_layers() const { return version_.is_ancient(); }

  DenseStorage next_bias(Index outputs) { return next({outputs}, 0, 0.1); }
  /// Made-up ones keep the size of what passes through them.
  DenseStorage next_weights(const Shape& shape, Index outputs) {
    return next(shape, 0, std::sqrt(3.0 * static_cast<double>(outputs) / static_cast<double>(shape.elements())));
  }

  /// Reads a batch norm, if the layer has one, and works it into the bias and a factor for each output. That spares the
  /// model a second copy of its weights. The epsilon is that of AlexeyAB's fork.
  std::vector<float> next_norm(bool is_there, Index outputs, DenseStorage& bias) {
    if (!is_there) return {};
    const DenseStorage scales = next({outputs}, 1, 0.1), means = next({outputs}, 0, 0.1),
                       variances = next({outputs}, 1, 0.1);
    std::vector<float> factors(to_size(variances.shape().elements()));
    for (std::size_t i = 0; i < factors.size(); ++i) {
      factors[i] = floats(scales)[i] / std::sqrt(floats(variances)[i] + 1e-5F);
      floats(bias)[i] -= floats(means)[i] * factors[i];
    }
    return factors;
  }

  void finish() const {
    if (!file_ || position_ == to_index(file_->size())) return;
    fail("it needs ", position_, " bytes of weights, but the weights file has ", file_->size(), ": that ",
         position_ > to_index(file_->size()) ? "is cut off, or " : "", "belongs to another cfg");
  }

 private:
  /// Made-up values lie within `spread` of `middle`. Empty once the file has run out, which finish() reports.
  DenseStorage next(const Shape& shape, double middle, double spread) {
    const Index bytes = dense(DataType::float32, shape).dense_bytes(),
                start = std::exchange(position_, position_ + bytes);
    allowance_.spend(bytes);
    if (file_ && position_ > to_index(file_->size())) return {DataType::float32, {0}};
    DenseStorage tensor(DataType::float32, shape);
    if (file_) {
      std::copy_n(file_->data() + start, bytes, reinterpret_cast<char*>(tensor.data()));
    } else {
      std::generate_n(floats(tensor), shape.elements(), [&] {
        state_ = state_ * 1664525U + 1013904223U;
        return static_cast<float>(middle + spread * (state_ * 0x1p-31 - 1));
      });
    }
    return tensor;
  }

  std::optional<std::string_view> file_;
  Version version_;
  Index position_;
  Allowance allowance_;
  std::uint32_t state_ = 1;
};

}  // namespace tenon::detail::darknet

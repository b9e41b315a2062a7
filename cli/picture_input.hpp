// Feeds a photo to a model.
#pragma once

#include "common.hpp"

namespace cli {

/// What a command assumes where neither the flags nor the model say.
struct PictureDefaults {
  tenon::Index side;
  std::vector<double> mean, deviation;  ///< as the flags would give them
  tenon::Fit fit;
  bool antialias;
};

/// The habit of each format's own classifiers: PyTorch's ImageNet values, -1 to 1, or 0 to 1.
PictureDefaults classifier_defaults(tenon::ModelFormat format);

class PictureInput {
 public:
  PictureInput(const tenon::Model& model, const PictureArguments& arguments, const PictureDefaults& defaults);

  /// `photo` is [height, width, 3]. The CPU prepares it, whatever the network's device.
  tenon::AnyTensor tensor_for(const tenon::Context& context, const tenon::Tensor<std::uint8_t>& photo) const;
  /// Quantised outputs come as the floats that they stand for.
  std::vector<tenon::AnyTensor> run(const tenon::Network& network, const tenon::Tensor<std::uint8_t>& photo) const;

  tenon::Size2 size() const { return size_; }
  const tenon::PreprocessOptions& options() const { return options_; }
  /// As in "stretched to 416x416, as RGB from 0 to 1". A wrong guess here is the usual cause of a wrong answer.
  std::string description() const;

 private:
  bool takes_codes() const { return tenon::detail::is_code(type_); }
  void choose_levels(std::vector<double> mean, std::vector<double> deviation);

  tenon::Size2 size_ = 0;
  tenon::PreprocessOptions options_;
  tenon::DataType type_ = tenon::DataType::float32;
  tenon::Quantization codes_;
};

}  // namespace cli

// Feeds a photo to a model: as the flags say, or else as its file does, or else as its family is fed.
#pragma once

#include "common.hpp"

namespace cli {

/// The names that --pixels takes.
constexpr std::array<const char*, 4> pixel_conventions = {"imagenet", "0..1", "-1..1", "0..255"};

class PictureInput {
 public:
  /// Classifiers have no common way to scale pixels, so that may stay unknown.
  static PictureInput for_classifier(const tenon::Model& model, const PictureArguments& arguments);
  static PictureInput for_detector(const tenon::Model& model, const PictureArguments& arguments,
                                   tenon::YoloStyle family);
  /// For a detector that chooses its own boxes, as TensorFlow's do.
  static PictureInput for_ssd(const tenon::Model& model, const PictureArguments& arguments);
  /// Stretches the photo for one of the model's inputs, or refuses if the scaling is unknown. An open size is `size`.
  static PictureInput for_whole_photo(const tenon::Model& model, const PictureArguments& arguments, std::size_t port,
                                      tenon::Size2 size);

  /// If not, it must not be used to feed the model.
  bool knows_scaling() const { return !source_.empty(); }

  /// `photo` is [height, width, 3]. The CPU prepares it, whatever the network's device.
  tenon::AnyTensor tensor_for(const tenon::Context& context, const tenon::Tensor<std::uint8_t>& photo) const;
  /// Quantised outputs come as the floats that they stand for.
  std::vector<tenon::AnyTensor> run(const tenon::Network& network, const tenon::Tensor<std::uint8_t>& photo) const;
  /// Says on standard error what ran where.
  void report_plan(const tenon::Network& network) const;

  tenon::Size2 size() const { return size_; }
  const tenon::PreprocessOptions& options() const { return options_; }
  /// As in "stretched to 416x416, as RGB from 0 to 1, by the flags".
  std::string description() const;
  /// The same. The mean and deviation are in levels of 0 to 255, for red, green and blue.
  Json to_json() const;

 private:
  /// `usual` has what neither the flags nor the file say, and `size` is for an input of open size.
  PictureInput(const tenon::Model& model, const PictureArguments& arguments, const tenon::PreprocessOptions& usual,
               tenon::Size2 size, std::optional<std::size_t> port = {});
  void use_scaling_of(const tenon::Model& model);

  void use(const tenon::PixelScaling& scaling, const char* source);

  tenon::Size2 size_ = 0;
  tenon::PreprocessOptions options_;
  tenon::PixelScaling scaling_;
  std::string source_;  ///< of the scaling
  tenon::TensorInfo port_;
};

}  // namespace cli

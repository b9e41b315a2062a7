// The inputs that a model is calibrated on.
#pragma once

#include <filesystem>
#include <functional>

#include "picture_input.hpp"

namespace cli {

/// A folder of pictures or .npy files. For a model with several inputs, it has a folder for each sample, with a .npy
/// file for each input. They are read anew each time, so that any number fit in memory.
class Samples {
 public:
  using Inputs = std::vector<tenon::Input>;

  Samples(const std::string& folder, const tenon::Model& model, const PictureArguments& arguments);

  /// Every fifth sample is held out, since any range fits the samples that it was chosen on.
  enum class Part { calibration, held_out };

  /// Shows a progress bar, and returns how many there were. A file may hold several samples along its first axis.
  int for_each(Part part, const std::string& doing, const std::function<void(const Inputs&)>& visit) const;
  void for_first(const std::function<void(const Inputs&)>& visit) const;
  /// How pictures are prepared, if there are any.
  const std::optional<PictureInput>& pictures() const { return pictures_; }
  /// All that it reads.
  std::vector<std::string> files() const;

 private:
  void visit_entry(const std::filesystem::path& path, bool only_first,
                   const std::function<void(const Inputs&)>& visit) const;

  std::vector<tenon::TensorInfo> ports_;
  std::vector<std::filesystem::path> entries_;
  std::optional<PictureInput> pictures_;
  PhotoOptions photo_options_;
};

}  // namespace cli

#include "labels.hpp"

namespace cli {
namespace {

bool is_background(const std::string& label) {
  return label.find("ackground") != std::string::npos || label.find("BACKGROUND") != std::string::npos ||
         label == "???";
}

}  // namespace

Labels::Labels(const std::string& path, const tenon::Model& model)
    : path_(path.empty() ? model.metadata().files[0] : path),
      are_the_models_(path.empty()),
      names_(model.metadata().labels) {
  if (!are_the_models_) {
    names_ = tenon::load_labels(path);
    if (names_.empty()) fail("'", path, "' has no labels: give the list that the model was trained with");
  }
  for (std::size_t i = 0; i < names_.size(); ++i)
    if (!is_utf8(names_[i]) || names_[i].find('\0') != std::string::npos)
      fail("label ", i + 1, " in '", path_, "' is not UTF-8 text: save the labels as that, one on each line",
           are_the_models_ ? ", and name them with --labels" : "");
}

Json Labels::source() const { return empty() ? Json() : Json(path_); }

std::optional<tenon::Index> Labels::classes() const {
  if (empty()) return std::nullopt;
  return static_cast<tenon::Index>(names_.size()) - (is_background(names_[0]) ? 1 : 0);
}

void Labels::fit(std::size_t classes) {
  // Lists come with and without a first class for the background, which ImageNet's may call anything.
  if (names_.size() == classes + 1 && (classes == 1000 || is_background(names_[0]))) names_.erase(names_.begin());
  if (names_.size() == 1000 && classes == 1001) names_.insert(names_.begin(), "background");
  if (empty() || names_.size() == classes) return;
  const std::string mismatch =
      text('\'', path_, "' has ", names_.size(), " labels, but the model has ", classes, " classes");
  if (!are_the_models_) fail(mismatch, ": give the list that it was trained with");
  note(mismatch + ", so they are left out.");
  names_.clear();
}

std::string Labels::operator[](tenon::Index class_index) const {
  if (empty()) return "";
  if (class_index < 0 || class_index >= static_cast<tenon::Index>(names_.size()))
    fail("'", path_, "' has ", names_.size(), " labels, but the model gives class ", class_index,
         ": give the list that it was trained with");
  return names_[static_cast<std::size_t>(class_index)];
}

}  // namespace cli

// MediaPipe's .task bundles: ZIP archives of TFLite models, and sometimes of further bundles.
#pragma once

#include "tenon/base/zip.hpp"
#include "tenon/formats/load_options.hpp"
#include "tenon/formats/refusals.hpp"

namespace tenon::detail {

TENON_LAZY class Bundle {
 public:
  /// Any other file is a bundle of no models.
  Bundle(std::string_view bytes, const ModelLimits& limits) : allowance_(limits), limit_(limits.bytes) {
    // MediaPipe puts up to three zeros in front, to align the models.
    const std::size_t start = bytes.substr(0, 8).find_first_not_of('\0');
    if (start != std::string_view::npos && bytes.substr(start, 4) == "PK\3\4") list(bytes, "", 0);
  }

  /// One in an inner bundle has that bundle's name and a slash in front.
  std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const Member& member : models_) all.push_back(member.full_name);
    return all;
  }

  /// A name may leave out the inner bundle and the ending, as long as it then fits only one model.
  std::string model(const std::string& wanted) const {
    std::vector<const Member*> fitting;
    for (const Member& member : models_) {
      const auto fits = [&](const std::string& name) { return name == wanted || name == wanted + ".tflite"; };
      if (fits(member.full_name)) return contents(*member.zip, member.name);
      if (wanted.empty() || fits(member.name)) fitting.push_back(&member);
    }
    if (fitting.size() != 1)
      fail("it is a MediaPipe bundle of ", quoted_list(names()),
           wanted.empty() ? "" : ", and '" + wanted + "' is not one of them",
           ": name one with LoadOptions::bundled_model or --bundled-model");
    return contents(*fitting[0]->zip, fitting[0]->name);
  }

 private:
  struct Member {
    std::shared_ptr<const AppendedZip<>> zip;
    std::string name, full_name;
  };

  static bool ends_with(std::string_view name, std::string_view ending) {
    return name.size() > ending.size() && name.substr(name.size() - ending.size()) == ending;
  }

  std::string contents(const AppendedZip<>& zip, std::string_view name) const {
    return *zip.contents(name, to_size(std::min<Index>(limit_, INT32_MAX)));
  }

  void list(std::string_view bytes, const std::string& prefix, Index depth) {
    allowance_.check_nesting(depth);
    const auto zip = std::make_shared<const AppendedZip<>>(bytes);
    for (const AppendedZip<>::Entry& entry : zip->entries()) {
      const std::string_view name = entry.name;
      allowance_.check_layers(++entries_);
      const std::string full_name = prefix + std::string(name);
      if (ends_with(name, ".tflite")) models_.push_back({zip, std::string(name), full_name});
      if (!ends_with(name, ".task")) continue;
      const std::string& inner = *inner_.emplace_back(std::make_shared<const std::string>(contents(*zip, name)));
      allowance_.spend(to_index(inner.size()));
      list(inner, full_name + '/', depth + 1);
    }
  }

  Allowance allowance_;
  Index limit_;
  std::size_t entries_ = 0;
  std::vector<Member> models_;
  std::vector<std::shared_ptr<const std::string>> inner_;  ///< the bytes of inner bundles
};

}  // namespace tenon::detail

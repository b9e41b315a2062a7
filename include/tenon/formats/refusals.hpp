// What every format says when a model cannot be loaded as asked.
#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "tenon/base/error.hpp"

namespace tenon::detail {

TENON_SETUP std::string quoted_list(std::vector<std::string> names) {
  for (std::string& name : names) name = text('\'', name, '\'');
  return comma_separated(names);
}

/// Suggests the names that share the longest start or end with the wanted one.
TENON_LAZY [[noreturn]] void refuse_unknown_tensor(const std::string& wanted, std::vector<std::string> names) {
  const auto likeness = [&](const std::string& name) {
    return std::max(std::mismatch(name.begin(), name.end(), wanted.begin(), wanted.end()).first - name.begin(),
                    std::mismatch(name.rbegin(), name.rend(), wanted.rbegin(), wanted.rend()).first - name.rbegin());
  };
  std::vector<std::string> nearest;
  while (nearest.size() < 3 && !names.empty()) {
    const auto best = std::max_element(names.begin(), names.end(),
                                       [&](const auto& a, const auto& b) { return likeness(a) < likeness(b); });
    nearest.push_back(*best);
    names.erase(best);
  }
  fail("it has no tensor or layer called '", wanted, "': 'tenon inspect' lists them, and the nearest are ",
       quoted_list(nearest));
}

/// Collects the operators that Tenon lacks, so that one message can name them all.
class MissingOperators {
 public:
  /// `inputs` are the computed tensors that it reads.
  TENON_SETUP void add(const std::string& type, std::vector<std::string> inputs) {
    if (types_.empty()) first_inputs_ = std::move(inputs);
    types_.insert(type);
  }

  TENON_SETUP void refuse_any() const {
    if (types_.empty()) return;
    const std::string cut = ", or stop before them: the first reads " + quoted_list(first_inputs_) +
                            ", which LoadOptions::outputs or --output can ask for";
    fail("it uses ", counted(types_.size(), "operator"), " that Tenon lacks: ", comma_separated(types_),
         ". Export it without them", first_inputs_.empty() ? "" : cut);
  }

 private:
  std::set<std::string> types_;
  std::vector<std::string> first_inputs_;
};

}  // namespace tenon::detail

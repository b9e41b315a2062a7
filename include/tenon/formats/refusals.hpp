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
  explicit MissingOperators(bool takes_custom = true) : takes_custom_(takes_custom) {}
  /// Notes a layer of the main graph that Tenon has. Layers are noted and added in their order.
  void pass() { ++passed_; }

  /// With the computed tensors that it reads, and those that it writes. One in a subgraph has none to name.
  TENON_SETUP void add(const std::string& type, std::vector<std::string> inputs = {},
                       std::vector<std::string> outputs = {}) {
    if (types_.empty()) first_ = {passed_, std::move(inputs)};
    last_ = {passed_, std::move(outputs)};
    types_.insert(type);
  }

  /// A cut is suggested only if it keeps most of the model.
  TENON_SETUP void refuse_any() const {
    if (types_.empty()) return;
    std::string cut;
    if (!first_.tensors.empty() && 2 * first_.layers_before >= passed_) {
      cut = ", or stop before them: the first reads " + quoted_list(first_.tensors) +
            ", which LoadOptions::outputs or --output can ask for";
    } else if (!last_.tensors.empty() && 2 * last_.layers_before < passed_) {
      cut = ", or start after them: the last writes " + quoted_list(last_.tensors) +
            ", which LoadOptions::inputs or --start-at can take";
    }
    fail("it uses ", counted(types_.size(), "operator"), " that Tenon lacks: ", comma_separated(types_),
         ". Export it without them", takes_custom_ ? ", or give your own in LoadOptions::operators" : "", cut);
  }

 private:
  struct Place {
    std::size_t layers_before = 0;
    std::vector<std::string> tensors = {};
  };

  bool takes_custom_;
  std::set<std::string> types_;
  std::size_t passed_ = 0;
  Place first_, last_;
};

}  // namespace tenon::detail

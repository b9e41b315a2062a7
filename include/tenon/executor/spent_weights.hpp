// Gives back the memory of plain weights, as soon as the kernels that read them have packed copies.
//
// That is safe only if nothing can ask for them again: the network must be their one owner, and have just one plan.
#pragma once

#include <map>

#include "tenon/graph/ir/graph.hpp"
#include "tenon/graph/ir/program.hpp"

namespace tenon::detail {

TENON_LAZY class SpentWeights {
 public:
  /// Keeps everything.
  SpentWeights() = default;

  /// Takes those of a graph's constants that nothing else holds, and whose bytes no other constant shows.
  explicit SpentWeights(const Graph& graph) {
    std::multimap<const std::byte*, const std::shared_ptr<const Constant>*> by_address;
    for (const Value& value : graph.values)
      if (value.constant && value.constant->bytes() > 0) by_address.emplace(value.constant->data(), &value.constant);
    const std::byte* reached = nullptr;
    for (auto entry = by_address.begin(); entry != by_address.end(); ++entry) {
      const std::shared_ptr<const Constant>& constant = *entry->second;
      const std::byte* const end = entry->first + constant->bytes();
      const auto next = std::next(entry);
      const bool is_apart = reached <= entry->first && (next == by_address.end() || next->first >= end);
      if (is_apart && constant.use_count() == 1) add(*constant);
      reached = std::max(reached, end);
    }
  }

  /// Of all that it has been given.
  Index held_bytes() const { return held_bytes_; }
  Index discarded_bytes() const { return discarded_bytes_; }

  /// Also for one that planning has made.
  void add(const Constant& constant) {
    if (readers_.emplace(&constant, 0).second) held_bytes_ += constant.bytes();
  }

  /// Counts the uses of each, and discards those that were only folded into others.
  void begin(const Program& program) {
    for (const Step& step : program.steps)
      for (const Operand& input : step.inputs)
        if (const auto found = readers_.find(program.constant_of(input)); found != readers_.end()) ++found->second;
    for (const auto& [constant, readers] : readers_)
      if (readers == 0) discarded_bytes_ += discard_pages(constant->data(), constant->bytes());
  }

  /// Once no further kernel will be prepared for this step.
  void finish(const Program& program, const Step& step, const Kernel& kernel) {
    for (std::size_t i = 0; i < step.inputs.size(); ++i) {
      const auto found = readers_.find(program.constant_of(step.inputs[i]));
      if (found != readers_.end() && kernel.has_packed(i) && --found->second == 0)
        discarded_bytes_ += discard_pages(found->first->data(), found->first->bytes());
    }
  }

 private:
  std::map<const Constant*, int> readers_;
  Index held_bytes_ = 0, discarded_bytes_ = 0;
};

}  // namespace tenon::detail

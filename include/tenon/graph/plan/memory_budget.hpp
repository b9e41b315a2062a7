// Keeps a program within a budget of memory, by denying its largest layers the algorithms that enlarge their weights.
#pragma once

#include "tenon/graph/ir/program.hpp"

namespace tenon::detail {

TENON_LAZY [[noreturn]] void refuse_over_budget(Index bytes, Index budget) {
  fail("the network needs at least ", ceil_div(bytes, 1 << 20), " MB, but the memory budget is ", budget >> 20,
       " MB: raise it, or use a smaller model or input");
}

TENON_LAZY class MemoryBudget {
 public:
  /// `bytes` of 0 sets no limit. `constant_bytes` counts the plain constants, which stay beside the packed ones.
  MemoryBudget(Index bytes, Index constant_bytes, const Program& program)
      : program_(program), bytes_(bytes), constant_bytes_(constant_bytes) {
    if (bytes == 0) return;
    std::vector<Index> enlargeable;
    Index packed = 0, working = 0;
    for (const Step& step : program.steps) {
      packed += weight_bytes(step);
      working = std::max(working, 2 * step.output().desc.dense_bytes());
      const auto* conv = step.op.as<ConvOp>();
      if (conv && conv->window.taps() > 1) enlargeable.push_back(weight_bytes(step));
    }
    check(packed);  // before any of it is allocated
    // Small weights go first: their layers have the most pixels, and so gain the most. Half of what seems spare is left
    // for scratch, for padding, and for the rest of the program.
    Index spare = (bytes - constant_bytes - packed - working) / 2;
    std::sort(enlargeable.begin(), enlargeable.end());
    for (const Index plain : enlargeable)
      if ((spare -= 3 * plain) < 0) min_denied_ = std::min(min_denied_, plain);
  }

  bool must_save(const Step& step) const { return weight_bytes(step) >= min_denied_; }

  /// `bytes` is all but the plain constants.
  void check(Index bytes) const {
    if (bytes_ > 0 && constant_bytes_ + bytes > bytes_) refuse_over_budget(constant_bytes_ + bytes, bytes_);
  }

 private:
  Index weight_bytes(const Step& step) const {
    const bool multiplies = step.is<ConvOp>() || step.is<ConvTransposeOp>();
    const Constant* weights = multiplies ? program_.constant_of(step.inputs[ConvOp::weights]) : nullptr;
    return weights ? step.inputs[ConvOp::weights].desc.dense_bytes() : 0;
  }

  const Program& program_;
  Index bytes_, constant_bytes_, min_denied_ = unbounded<Index>();
};

}  // namespace tenon::detail

// Chain fusion: element-wise steps that lead to one result, and that no epilogue has taken, become one pass over
// memory.
#pragma once

#include <set>

#include "tenon/graph/ir/use_def.hpp"
#include "tenon/graph/lower/builder.hpp"

namespace tenon::detail {

TENON_LAZY class ChainFusion {
 public:
  explicit ChainFusion(Builder& builder)
      : builder_(builder), steps_(builder.program().steps), index_(builder.program()) {}

  /// From the end, so that each chain is as long as it can be. It takes its last step's place, where all is ready.
  void run() {
    for (std::size_t root = steps_.size(); root-- > 0;) {
      if (!is_link(steps_[root])) continue;
      Members members{root};
      while (members.size() < longest() && grow(members)) continue;
      if (members.size() == 1) continue;
      Step chain = *chain_of(members);
      for (const std::size_t position : members) steps_[position] = {};
      steps_[root] = std::move(chain);
    }
    builder_.program().erase_removed_steps();
  }

 private:
  using Members = std::set<std::size_t>;
  using Source = ChainOp::Source;

  /// In links. On the host, the search for the next takes longer with each.
  std::size_t longest() const { return builder_.is_for_host() ? 32 : ChainOp::max_gpu_links; }
  std::size_t max_inputs() const { return builder_.is_for_host() ? fixed_inputs : ChainOp::max_gpu_inputs; }

  bool is_link(const Step& step) const {
    if (step.is_removed() || !step.inputs[0]) return false;
    const DataType from = step.inputs[0].type(), to = step.output().type();
    if (!builder_.is_for_host() && (from != DataType::float32 || to != DataType::float32)) return false;
    if (const auto* copy = step.op.as<CopyOp>()) return from != to && copy->fraction == Fraction::truncate;
    const auto has_that_type = [&](const Operand& x) { return !x || x.type() == to; };
    return step.is<ElementwiseOp>() && element_size(to) >= 4 && to != DataType::float64 &&
           std::all_of(step.inputs.begin(), step.inputs.end(), has_that_type);
  }

  /// Whether only the members read a step's result, and each just as it was written.
  bool serves_only(const Step& step, const Members& members) const {
    const Operand& result = step.output();
    if (!builder_.program().fills_its_storage(result)) return false;
    for (const std::size_t reader : index_.readers(result.storage)) {
      if (members.count(reader) == 0) return false;
      for (const Operand& x : steps_[reader].inputs)
        if (x.storage == result.storage && !same_places(x.desc, result.desc)) return false;
    }
    return true;
  }

  /// Adds one step, if any can join.
  bool grow(Members& members) const {
    for (const std::size_t member : members) {
      for (const Operand& x : steps_[member].inputs) {
        const UseDef::Nodes& writers = index_.writers(x.storage);
        if (writers.size() != 1 || members.count(writers[0]) > 0 || !is_link(steps_[writers[0]])) continue;
        Members more = members;
        more.insert(writers[0]);
        if (!serves_only(steps_[writers[0]], members) || !chain_of(more)) continue;
        members = std::move(more);
        return true;
      }
    }
    return false;
  }

  /// Absent if it would have too many inputs.
  std::optional<Step> chain_of(const Members& members) const {
    ChainOp chain;
    Step step{{}, {}, steps_[*members.rbegin()].outputs, {}};
    std::map<std::size_t, std::size_t> link_of_storage;
    for (const std::size_t position : members) {
      const Step& member = steps_[position];
      const auto* op = member.op.as<ElementwiseOp>();
      ChainOp::Link link{op ? *op : ElementwiseOp(), member.inputs[0].type(), member.output().type()};
      for (std::size_t i = 0; i < link.sources.size() && member.inputs[i]; ++i) {
        const Operand& x = member.inputs[i];
        const bool takes_scalars = link.op.binary != Binary::none && link.from == DataType::float32;
        const std::optional<double> scalar = takes_scalars ? builder_.scalar_value(x) : std::nullopt;
        if (link_of_storage.count(x.storage) > 0) {
          link.sources[i] = {Source::Kind::link, link_of_storage[x.storage]};
        } else if (scalar) {
          link.sources[i] = {Source::Kind::scalar, 0, static_cast<float>(*scalar)};
        } else {
          Operand* const place = std::find_if(step.inputs.begin(), step.inputs.end(),
                                              [&](const Operand& known) { return !known || are_same(known, x); });
          if (place >= step.inputs.begin() + max_inputs()) return std::nullopt;
          *place = x;
          link.sources[i] = {Source::Kind::input, to_size(place - step.inputs.begin())};
        }
      }
      link_of_storage[member.output().storage] = chain.links.size();
      chain.links.push_back(link);
      step.layers.insert(step.layers.end(), member.layers.begin(), member.layers.end());
    }
    step.op = std::move(chain);
    return step;
  }

  Builder& builder_;
  std::vector<Step>& steps_;
  UseDef index_;
};

}  // namespace tenon::detail

// The tensors that pass between the parts of one run.
#pragma once

#include "tenon/graph/ir/graph.hpp"
#include "tenon/graph/plan/memory_budget.hpp"

namespace tenon::detail {

/// Dense, and shared: a loop hands its variables on without copying them. To the Builder, it is a constant.
using SharedTensor = std::shared_ptr<const Constant>;

TENON_LAZY SharedTensor share(DenseStorage elements) { return std::make_shared<const Constant>(std::move(elements)); }

/// Holds a tensor for each value, and all of them together within the model's limit and the device's budget.
TENON_LAZY class RunFrame {
 public:
  RunFrame(const Graph& graph, Index memory_budget)
      : graph_(graph), allowance_(graph.limits), budget_(memory_budget), tensors_(graph.values.size()) {}

  const Allowance& allowance() const { return allowance_; }
  DataType type_inside(ValueId value, DataType declared) const { return graph_.values[value].type_inside(declared); }

  const SharedTensor& operator[](ValueId value) const {
    const SharedTensor& tensor = tensors_[value] ? tensors_[value] : graph_.values[value].constant;
    if (!tensor) fail("it reads '", graph_.values[value].name, "', which nothing writes: the file is damaged");
    return tensor;
  }

  /// A null tensor lets go of the value.
  void set(ValueId value, SharedTensor tensor) {
    if (value == no_value) return;
    count((tensor ? tensor->bytes() : 0) - (tensors_[value] ? tensors_[value]->bytes() : 0));
    tensors_[value] = std::move(tensor);
  }

  /// Notes other memory that the run takes or, if it is negative, gives back.
  void count(Index bytes) {
    bytes_ += bytes;
    if (bytes <= 0) return;
    allowance_.check_bytes(static_cast<double>(bytes_));
    if (budget_ > 0 && bytes_ > budget_) refuse_over_budget(bytes_, budget_);
  }

  /// For a condition or a count.
  Index integer(ValueId value) const {
    const Constant& tensor = *(*this)[value];
    if (tensor.shape().elements() != 1)
      fail("'", graph_.values[value].name, "' must be one value, not ", tensor.shape());
    Index result = 0;
    convert_elements(dense(tensor.type(), {}), tensor.data(), dense(DataType::int64, {}), &result);
    return result;
  }

 private:
  const Graph& graph_;
  Allowance allowance_;
  Index budget_, bytes_ = 0;
  std::vector<SharedTensor> tensors_;
};

}  // namespace tenon::detail

#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "tenon/core/fork_safety.hpp"
#include "tenon/core/tensor.hpp"

namespace tenon::detail {

/// A tensor that never changes, with the packed forms that kernels have made of it. Every plan and
/// network that uses the tensor shares those, and a form is freed with the last kernel that uses it.
class Constant {
 public:
  /// Whatever tells one packed form from another. Those for a GPU start with a negative number of its own.
  using FormKey = std::vector<Index>;

  static void add_to_key(FormKey& key, const TensorDesc& desc) {
    key.insert(key.end(), {desc.rank(), desc.offset});
    key.insert(key.end(), desc.shape.begin(), desc.shape.end());
    key.insert(key.end(), desc.strides.begin(), desc.strides.end());
  }

  explicit Constant(DenseStorage elements) : elements_(std::move(elements)) {}

  const DenseStorage& elements() const { return elements_; }

  /// The form with this key. `pack` returns a shared pointer to it, and is called only if there is none yet.
  template <class Pack, class Form = typename std::invoke_result_t<Pack>::element_type>
  std::shared_ptr<Form> packed(const FormKey& key, const Pack& pack) const {
    const auto one_packer = packing_.lock();
    if (auto known = std::static_pointer_cast<Form>(find(key))) return known;
    const std::shared_ptr<Form> made = pack();
    const BriefLock lock(this);
    const auto is_unused = [](const auto& form) { return form.second.expired(); };
    forms_.erase(std::remove_if(forms_.begin(), forms_.end(), is_unused), forms_.end());
    forms_.emplace_back(key, made);
    return made;
  }

 private:
  std::shared_ptr<void> find(const FormKey& key) const {
    for (const auto& form : forms_)
      if (form.first == key) return form.second.lock();
    return nullptr;
  }

  DenseStorage elements_;
  mutable LongMutex packing_;
  mutable std::vector<std::pair<FormKey, std::weak_ptr<void>>> forms_;
};

}  // namespace tenon::detail

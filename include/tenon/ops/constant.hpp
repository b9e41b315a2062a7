#pragma once

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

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
    const std::lock_guard<std::mutex> lock(mutex_);
    auto form = std::find_if(forms_.begin(), forms_.end(), [&](const auto& f) { return f.first == key; });
    if (form == forms_.end()) form = forms_.insert(form, {key, {}});
    auto known = std::static_pointer_cast<Form>(form->second.lock());
    if (!known) form->second = known = pack();
    return known;
  }

 private:
  DenseStorage elements_;
  mutable std::mutex mutex_;
  mutable std::vector<std::pair<FormKey, std::weak_ptr<void>>> forms_;
};

}  // namespace tenon::detail

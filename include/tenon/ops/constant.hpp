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
  /// Whatever tells one packed form from another.
  using FormKey = std::vector<Index>;

  explicit Constant(DenseStorage elements) : elements_(std::move(elements)) {}

  const DenseStorage& elements() const { return elements_; }

  /// The form with this key. `pack` returns its Buffer, and is called only if there is none yet.
  template <class Pack>
  std::shared_ptr<const Buffer> packed(const FormKey& key, const Pack& pack) const {
    const std::lock_guard<std::mutex> lock(mutex_);
    auto form = std::find_if(forms_.begin(), forms_.end(), [&](const auto& f) { return f.first == key; });
    if (form == forms_.end()) form = forms_.insert(form, {key, {}});
    std::shared_ptr<const Buffer> bytes = form->second.lock();
    if (!bytes) form->second = bytes = std::make_shared<const Buffer>(pack());
    return bytes;
  }

 private:
  DenseStorage elements_;
  mutable std::mutex mutex_;
  mutable std::vector<std::pair<FormKey, std::weak_ptr<const Buffer>>> forms_;
};

}  // namespace tenon::detail

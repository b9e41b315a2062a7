// Weights, and the cache of their packed forms.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "tenon/base/fork_safety.hpp"
#include "tenon/tensor/tensor.hpp"

namespace tenon::detail {

/// A tensor that never changes, with the packed forms that kernels have made of it. Every plan and
/// network that uses the tensor shares those, and a form is freed with the last kernel that uses it.
class Constant {
 public:
  /// Whatever tells one packed form from another. Those for a GPU start with a negative number of its own.
  using FormKey = std::vector<Index>;

  TENON_LAZY static void add_to_key(FormKey& key, const TensorDesc& desc) {
    key.insert(key.end(), {desc.rank(), desc.offset});
    key.insert(key.end(), desc.shape.begin(), desc.shape.end());
    key.insert(key.end(), desc.strides.begin(), desc.strides.end());
  }

  TENON_LAZY explicit Constant(DenseStorage elements) {
    const auto owner = std::make_shared<DenseStorage>(std::move(elements));
    view_ = owner->raw();
    owner_ = owner;
  }
  /// Borrows dense elements, aligned to their type, from an `owner` that keeps them alive and unchanged.
  TENON_LAZY Constant(DataType type, const Shape& shape, const void* elements, std::shared_ptr<const void> owner)
      : view_{const_cast<void*>(elements), dense(type, shape)}, owner_(std::move(owner)) {}

  DataType type() const { return view_.desc.type; }
  const Shape& shape() const { return view_.desc.shape; }
  Index bytes() const { return view_.desc.dense_bytes(); }
  const RawView& raw() const { return view_; }
  /// Only the Builder writes here, while it computes a constant that nothing else has seen.
  std::byte* data() const { return static_cast<std::byte*>(view_.base); }
  bool borrows_from(const void* owner) const { return owner_.get() == owner; }

  /// The form with this key. `pack` returns a shared pointer to it, and is called only if there is none yet.
  template <class Pack, class Form = typename std::invoke_result_t<Pack>::element_type>
  std::shared_ptr<Form> packed(const FormKey& key, const Pack& pack) const {
    const auto one_packer = packing_.lock();
    if (auto known = std::static_pointer_cast<Form>(find(key))) return known;
    std::shared_ptr<Form> made = pack();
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

  RawView view_;
  std::shared_ptr<const void> owner_;
  mutable LongMutex packing_;
  mutable std::vector<std::pair<FormKey, std::weak_ptr<void>>> forms_;
};

}  // namespace tenon::detail

// What a run of a network takes and gives.
#pragma once

#include <atomic>

#include "tenon/graph/ir/tensor_info.hpp"
#include "tenon/tensor/any_tensor.hpp"

namespace tenon {

/// One input of a run: a tensor or view, or `{"name", tensor}`. Those with no name go in the model's order.
/// It refers to a named tensor, and keeps a temporary one alive.
struct Input {
  /// By its position.
  template <class X, std::enable_if_t<std::is_convertible_v<X, AnyView>, int> = 0>
  Input(X&& tensor) : view(std::forward<X>(tensor)) {}  // NOLINT(bugprone-forwarding-reference-overload)
  /// By its name.
  Input(std::string input_name, const AnyView& tensor) : name(std::move(input_name)), view(tensor) {}

  std::string name;  ///< empty for one that goes by its position
  AnyView view;      ///< its elements
};

/// Stops runs from another thread. It is a shared handle: give it to any number of runs, and keep a copy.
class CancelToken {
 public:
  CancelToken() = default;
  // No move operations, so that no handle is ever empty.
  CancelToken(const CancelToken&) = default;
  CancelToken& operator=(const CancelToken&) = default;

  /// Each run that has this token throws an Error before its next step, and so does each later one.
  void cancel() const { cancelled_->store(true, std::memory_order_relaxed); }
  /// Whether cancel() has been called.
  bool is_cancelled() const { return cancelled_->load(std::memory_order_relaxed); }

 private:
  std::shared_ptr<std::atomic<bool>> cancelled_ = std::make_shared<std::atomic<bool>>(false);
};

/// What a row of a profile is.
enum class EventKind { step, upload, download };

namespace detail {

template <int>
class Engine;

/// One part of a run that is being profiled.
struct TimedEvent {
  EventKind kind;
  std::size_t step;
  Index bytes;  ///< of a transfer
  double seconds;
};

/// What a run may be given beside its inputs.
struct RunControl {
  const CancelToken* token = nullptr;
  std::vector<DenseStorage>* state = nullptr;  ///< a session's, which the run moves on
  std::vector<TimedEvent>* events = nullptr;
};

inline void stop_if_cancelled(const CancelToken* token) {
  if (token && token->is_cancelled()) fail("the run was cancelled");
}

/// The position of the input or output with this name.
TENON_LAZY std::size_t find_port(const char* kind, const std::vector<TensorInfo>& ports, const std::string& name) {
  for (std::size_t i = 0; i < ports.size(); ++i)
    if (ports[i].name == name) return i;
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const TensorInfo& port : ports) names.push_back('\'' + port.name + '\'');
  fail("the model has no ", kind, " called '", name, "': it has ", ports.empty() ? "none" : comma_separated(names));
}

}  // namespace detail

/// The results of a run, by position in the model's order or by name.
class Outputs {
 public:
  /// How many there are.
  std::size_t size() const { return tensors_.size(); }
  /// The first, for range-for.
  auto begin() { return tensors_.begin(); }
  /// Past the last.
  auto end() { return tensors_.end(); }
  /// The first, read-only.
  auto begin() const { return tensors_.begin(); }
  /// Past the last, read-only.
  auto end() const { return tensors_.end(); }

  /// The one at a position, or of a name. Temporary Outputs give it up.
  template <class Key>
  AnyTensor& operator[](const Key& key) & {
    return tensors_[position_of(key)];
  }
  template <class Key>
  const AnyTensor& operator[](const Key& key) const& {
    return tensors_[position_of(key)];
  }
  template <class Key>
  AnyTensor operator[](const Key& key) && {
    return std::move(tensors_[position_of(key)]);
  }
  template <class Key>
  AnyTensor operator[](const Key& key) const&& {
    return tensors_[position_of(key)];
  }

 private:
  friend class detail::Engine<0>;

  TENON_LAZY void expect_results() const {
    if (!ports_) detail::fail("these outputs are empty: they come from no run, or were moved from");
  }
  TENON_LAZY std::size_t position_of(const std::string& name) const {
    expect_results();
    return detail::find_port("output", *ports_, name);
  }
  template <class T, detail::IfIntegers<T> = 0>
  std::size_t position_of(T position) const {
    expect_results();
    const auto unsigned_position = static_cast<std::size_t>(position);
    if (unsigned_position >= size()) detail::fail("there is no output ", position, ": the model has ", size());
    return unsigned_position;
  }

  std::shared_ptr<const std::vector<TensorInfo>> ports_;
  std::vector<AnyTensor> tensors_;
};

}  // namespace tenon

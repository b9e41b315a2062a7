// Stops all calls to a GPU's driver before that tears itself down at exit.
#pragma once

#include <atomic>
#include <cstdlib>
#include <mutex>

#include "tenon/gpu/accelerator.hpp"

namespace tenon::detail::gpu {

/// A driver tears itself down at exit, perhaps before a user's global lets go of it. A handler that is registered
/// after the driver has started runs before that. It waits for the GPU, and then no more calls are made.
class ExitWatch {
 public:
  static bool has_begun() { return state().has_begun; }

  /// Each gets a handler, since a driver or a layer may have registered one of its own for that very device.
  TENON_LAZY static void add(const std::shared_ptr<Accelerator>& accelerator) {
    const std::lock_guard<std::mutex> lock(state().mutex);
    auto& all = state().accelerators;
    all.erase(std::remove_if(all.begin(), all.end(), [](const auto& one) { return one.expired(); }), all.end());
    static_cast<void>(std::atexit(begin));
    all.push_back(accelerator);
  }

 private:
  struct State {
    std::atomic<bool> has_begun{false};
    std::mutex mutex;
    std::vector<std::weak_ptr<Accelerator>> accelerators;
  };

  TENON_LAZY static State& state() {
    static auto* const never_destroyed = new State();
    return *never_destroyed;
  }

  TENON_LAZY static void begin() {
    const std::lock_guard<std::mutex> lock(state().mutex);
    for (const auto& weak : std::exchange(state().accelerators, {})) {
      try {
        if (const auto accelerator = weak.lock()) accelerator->wait();
      } catch (const Error&) {  // a lost device has nothing left to wait for
      }
    }
    state().has_begun = true;
  }
};

}  // namespace tenon::detail::gpu

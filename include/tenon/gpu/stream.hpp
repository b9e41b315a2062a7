// A stream of work on one of a GPU's queues.
#pragma once

#include "tenon/gpu/gpu.hpp"

namespace tenon::detail::gpu {

/// A queue of its own or, given none, the GPU's shared one. Only on that do threads take turns.
TENON_LAZY class GpuStream final : public Stream {
 public:
  GpuStream(std::shared_ptr<Gpu> gpu, std::shared_ptr<Queue> own) : gpu_(std::move(gpu)), own_(std::move(own)) {}

  void upload(const void* from, const Region& to) override {
    const Turn turn = take_turn(&GpuActivity::uploads);
    if (to.bytes > 0) queue().write(from, to);
  }
  void download(const Region& from, void* to) override {
    const Turn turn = take_turn(&GpuActivity::downloads);
    if (from.bytes > 0) queue().read(from, to);
  }
  void submit(const RecordingPtr& recording) override {
    const Turn turn = take_turn(&GpuActivity::submissions);
    queue().submit(recording);
  }
  void wait() override {
    const Turn turn = take_turn(nullptr);
    queue().wait();
  }

 private:
  using Turn = std::unique_lock<std::recursive_mutex>;

  Queue& queue() const { return own_ ? *own_ : *gpu_->queue; }

  Turn take_turn(Index GpuActivity::*counter) const {
    Turn turn(gpu_->mutex);
    if (counter) ++(gpu_->activity.*counter);
    if (own_) turn.unlock();
    return turn;
  }

  std::shared_ptr<Gpu> gpu_;
  std::shared_ptr<Queue> own_;
};

}  // namespace tenon::detail::gpu

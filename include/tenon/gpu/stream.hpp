// A stream of work on one of a GPU's queues.
#pragma once

#include "tenon/gpu/gpu.hpp"

namespace tenon::detail::gpu {

/// A queue of its own or, given none, the GPU's shared one. Only on that do threads take turns.
TENON_LAZY class GpuStream final : public Stream {
 public:
  GpuStream(std::shared_ptr<Gpu> gpu, std::shared_ptr<Stream> own) : gpu_(std::move(gpu)), own_(std::move(own)) {}

  void upload(const void* from, const Region& to) override {
    const Turn turn = take_turn([](GpuActivity& activity) { ++activity.uploads; });
    if (to.bytes > 0) queue().upload(from, to);
  }
  void copy(const Region& from, const Region& to) override {
    const Turn turn = take_turn();
    if (to.bytes > 0) queue().copy(from, to);
  }
  void submit(const RecordingPtr& recording) override {
    const Turn turn = take_turn([&](GpuActivity& activity) {
      ++activity.submissions;
      activity.dispatches += recording->dispatch_count;
    });
    queue().submit(recording);
  }
  void flush() override {
    const Turn turn = take_turn();
    queue().flush();
  }
  void download(const std::vector<Download>& all) override {
    const Turn turn = take_turn([&](GpuActivity& activity) {
      for (const Download& one : all) activity.downloads += one.is_tensor ? 1 : 0;
    });
    queue().download(all);
  }
  void wait() override {
    const Turn turn = take_turn();
    queue().wait();
  }

 private:
  using Turn = std::unique_lock<std::recursive_mutex>;

  Stream& queue() const { return own_ ? *own_ : *gpu_->queue; }

  template <class Count>
  Turn take_turn(const Count& count) const {
    Turn turn(gpu_->mutex);
    count(gpu_->activity);
    if (own_) turn.unlock();
    return turn;
  }
  Turn take_turn() const { return own_ ? Turn() : Turn(gpu_->mutex); }

  std::shared_ptr<Gpu> gpu_;
  std::shared_ptr<Stream> own_;
};

}  // namespace tenon::detail::gpu

// The device "auto": the CPU and the best hardware GPU, with measurements to choose between them.
#pragma once

#include "tenon/device/cpu_roofline.hpp"
#include "tenon/device/gpu_roofline.hpp"
#include "tenon/device/open_gpu.hpp"
#include "tenon/gpu/presence.hpp"

namespace tenon::detail {

TENON_LAZY class CachedCalibration final : public Calibration {
 public:
  CachedCalibration(std::shared_ptr<const Device> gpu, const ContextOptions& options)
      : gpu_(std::move(gpu)),
        cache_(cache_folder(options)),
        identity_(text(gpu_->accelerator->identity(), "auto|", SystemFiles().processor_name(), '|', gpu_->isa, '|',
                       gpu_->threads, '|', core_list(gpu_->host().cores), '|', options.memory_budget, '|',
                       options.tuning_seconds, '|', tenon::name_of(gpu_->precision), '|')) {}

  const Rates& rates() const override {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (rates_) return *rates_;
    Rates rates;
    if (const std::string known = recall("rates"); known.size() == sizeof rates) {
      std::memcpy(&rates, known.data(), sizeof rates);
    } else {
      rates = {measure_limits(*gpu_->host().cpu), measure_limits(*gpu_->accelerator)};
      remember("rates", {reinterpret_cast<const char*>(&rates), sizeof rates});
    }
    return rates_.emplace(rates);
  }

  std::string recall(const std::string& subject) const override { return cache_.load(key_of(subject)); }
  void remember(const std::string& subject, const std::string& choice) const override {
    cache_.store(key_of(subject), choice);
  }

 private:
  std::string key_of(const std::string& subject) const { return identity_ + gpu::fingerprint(subject); }

  std::shared_ptr<const Device> gpu_;
  gpu::DiskCache<> cache_;
  std::string identity_;
  mutable std::mutex mutex_;
  mutable std::optional<Rates> rates_;
};

TENON_SETUP std::shared_ptr<const Device> open_auto(const ContextOptions& options) {
  ContextOptions best = options;
  best.device = "gpu";
  best.allow_cpu_fallback = true;
  if (!options.vulkan_entry && !gpu::may_have_hardware()) return open_cpu(options);
  std::shared_ptr<const Device> gpu;
  try {
    gpu = open_gpu(best);
  } catch (const Error&) {  // list_devices() says why
    return open_cpu(options);
  }
  auto device = std::make_shared<Device>(*gpu);
  device->kind = Device::Kind::automatic;
  device->name = "auto";
  device->cpu = gpu->host().cpu;
  device->gpu = gpu;
  device->calibration = std::make_shared<CachedCalibration<>>(gpu, options);
  return device;
}

}  // namespace tenon::detail

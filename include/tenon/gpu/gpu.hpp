// One open GPU: its driver, the kernels compiled for it, and what it has learnt by tuning.
#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <mutex>

#include "tenon/gpu/disk_cache.hpp"
#include "tenon/gpu/driver.hpp"
#include "tenon/gpu/memory_pool.hpp"

namespace tenon::detail::gpu {

struct Settings {
  std::string cache_folder;
  double tuning_seconds = 0;
  std::function<void(const std::string&)> on_progress;
  bool uses_half = false;    ///< for weights
  std::string lent_by = {};  ///< the API, if the device is the application's own
};

struct Gpu {
  TENON_LAZY Gpu(const Hardware& chosen, std::shared_ptr<Driver> opened, Settings given)
      : hardware(chosen), settings(std::move(given)), cache(settings.cache_folder), driver(std::move(opened)) {
    // Positions within a buffer, and the ids of threads, must fit an int with room to spare.
    hardware.max_buffer_bytes =
        std::min<Index>(hardware.max_buffer_bytes, INT32_MAX) / region_alignment * region_alignment;
    if (is_open_to_others(settings.cache_folder))
      report(text("not using the cache '", settings.cache_folder, "', which other users can write to: chmod go-w it"));
  }

  /// The start of every cache key.
  TENON_LAZY std::string identity() const {
    return text("Tenon 2|", hardware.name, '|', hardware.driver, '|', fingerprint(hardware.build), '|',
                describe(hardware.extras), '|');
  }

  TENON_LAZY void report(const std::string& progress) const {
    if (settings.on_progress) settings.on_progress(progress);
  }

  TENON_LAZY bool has_compiled(Source source, const Constants& constants) const {
    return shaders_.count({source, constants}) > 0;
  }

  TENON_LAZY const Compiled& compiled(Source source, const Constants& constants) {
    if (has_compiled(source, constants)) return shaders_[{source, constants}];
    const char* const name = source_names[static_cast<int>(source)];
    const std::string key =
        text(identity(), name, ' ', comma_separated(constants), '|', fingerprint(driver->source_text(source)));
    const std::string binary = cache.load(key);
    if (binary.empty()) report(text("compiling ", name));
    Compiled made = driver->compile(source, constants, binary);
    ++(made.from_binary ? activity.kernels_from_cache : activity.kernels_compiled);
    cache.store(key, std::exchange(made.binary, {}));
    return shaders_[{source, constants}] = made;
  }

  /// A power of two that any simple kernel may try.
  TENON_LAZY std::int32_t usual_group_size() const {
    std::int32_t size = hardware.kind == Kind::discrete ? 128 : 64;
    while (size > hardware.max_group_size) size /= 2;
    return size;
  }

  /// For good, as for weights.
  TENON_LAZY MemoryPtr allocate_exactly(Index bytes) const {
    if (bytes > hardware.max_buffer_bytes)
      fail("a tensor of ", bytes, " bytes is too large for ", hardware.name, ", whose buffers hold ",
           hardware.max_buffer_bytes, ": use smaller tensors, or the CPU");
    return driver->allocate(round_up(std::max<Index>(bytes, 1), 16));
  }
  TENON_LAZY MemoryPtr allocate(Index bytes) {
    return pool_.take(round_up(std::max<Index>(bytes, 1), region_alignment),
                      [&](Index rounded) { return allocate_exactly(rounded); });
  }

  /// What a kernel is given for a buffer that it does not use.
  TENON_LAZY Region placeholder() {
    if (!placeholder_) placeholder_ = allocate_exactly(16);
    return all_of(placeholder_);
  }

  Hardware hardware;
  Settings settings;
  DiskCache<> cache;
  std::shared_ptr<Driver> driver;
  std::shared_ptr<Stream> queue = driver->make_queue();
  GpuActivity activity;
  const Index serial = next_serial();  ///< unlike an address, never used again

  std::map<std::string, std::string> choices;  ///< by layer
  double seconds_tuned = 0;

  std::recursive_mutex mutex;  ///< for all of the above; a progress callback may call back in

 private:
  TENON_LAZY static Index next_serial() {
    static std::atomic<int> count{0};
    return ++count;
  }

  std::map<std::pair<Source, Constants>, Compiled> shaders_;
  MemoryPool<> pool_;
  MemoryPtr placeholder_;
};

}  // namespace tenon::detail::gpu

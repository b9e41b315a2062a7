// What the tests of a GPU share. They run on the one that TENON_TEST_GPU names, and only when asked for by tag.
#pragma once

#include <dlfcn.h>

#include <filesystem>

#include "onnx_writer.hpp"
#include "support.hpp"

namespace test {

inline const Context& gpu() {
  REQUIRE(gpu_under_test());
  return *gpu_under_test();
}

inline bool is_vulkan() { return contains(gpu().device(), "vulkan"); }

inline ContextOptions options_with_cache(const std::string& folder, double tuning_seconds = 0) {
  ContextOptions options{gpu().device(), 1};
  options.cache_dir = folder;
  options.tuning_seconds = tuning_seconds;
  return options;
}

/// Sets an environment variable while it lives.
class Setting {
 public:
  Setting(const char* name, const std::string& value) : name_(name) {
    setenv(name, value.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  }
  ~Setting() { unsetenv(name_); }  // NOLINT(concurrency-mt-unsafe)
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;

 private:
  const char* name_;
};

/// While it lives, new contexts go through tests/fake_driver.
class FakeDriver {
 public:
  FakeDriver() : library_(is_vulkan() ? "TENON_VULKAN_LIBRARY" : "TENON_OPENCL_LIBRARY", path()) {}
  ~FakeDriver() { set_fault(""); }
  FakeDriver(const FakeDriver&) = delete;
  FakeDriver& operator=(const FakeDriver&) = delete;

  static std::string path() {
    return std::filesystem::read_symlink("/proc/self/exe").parent_path() / "libfake-driver.so";
  }
  static void* symbol(const char* name) { return dlsym(dlopen(path().c_str(), RTLD_NOW), name); }
  /// How often it has passed on a call of this function.
  static Index calls_of(const char* function) {
    return reinterpret_cast<long (*)(const char*)>(symbol("calls_of"))(function);
  }
  void set_fault(const char* kind) const { set_fault_(kind); }

 private:
  Setting library_;
  void (*set_fault_)(const char*) = reinterpret_cast<void (*)(const char*)>(symbol("set_fault"));
};

inline Model small_network(const Shape& image) {
  Random random(90);
  Model model;
  auto x = model.conv2d(model.input("image", image), random.tensor({8, 3, 3, 3}), random.tensor({8}), {1, 1});
  x = model.add(x, model.relu(model.max_pool(model.relu(x), {3, 1, 1})));
  model.output("scores", model.dense(model.flatten(model.global_average_pool(x)), random.tensor({8, 4})));
  return model;
}

inline bool multiplies_rightly(const Context& context) {
  const auto a = Random(91).tensor({12, 12});
  return relative_error(matmul(context, a, a), matmul(reference(), a, a)) < 1e-5;
}

/// The uploads and the downloads that some work takes.
inline Shape transfers_in(const Context& context, const std::function<void()>& work) {
  const GpuActivity before = context.gpu_activity();
  work();
  const GpuActivity after = context.gpu_activity();
  return {after.uploads - before.uploads, after.downloads - before.downloads};
}

}  // namespace test

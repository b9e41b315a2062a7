// Tenon as a guest in somebody's process: its memory, threads and handles.
#include <dirent.h>
#ifdef __linux__
#include <malloc.h>
#include <sys/wait.h>
#endif

#include <ctime>
#include <fstream>
#include <tenon/base/environment.hpp>
#include <thread>

#include "onnx_writer.hpp"
#include "support.hpp"

namespace test::onnx {
namespace {

/// Large enough for several threads.
std::string small_cnn() {
  Random random(140);
  return file(input("x", {-1, 8, 24, 24}) + weights("w", random.tensor({16, 8, 3, 3})) + node("Conv", {"x", "w"}, "a") +
              node("Relu", {"a"}, "b") + node("MaxPool", {"b"}, "c", attribute("kernel_shape", {2, 2})) +
              node("Softmax", {"c"}, "y") + output("y"));
}
Network network_from(const Context& context, const std::string& bytes) {
  return {context, load_model(bytes.data(), bytes.size())};
}

TEST_CASE("whichever allocation fails, that is an exception, and everything works afterwards") {
  const std::string bytes = small_cnn();
  const auto x = Random(141).tensor({1, 8, 24, 24});
  const Context context("cpu", 2);
  const Tensor<float> expected = network_from(Context("cpu", 1), bytes).run(x);
  std::optional<Network> network;
  long position = 0, refusals = 0;
  const std::function<void()> load_and_run = [&] {
    try {
      network = network_from(context, bytes);
      network->run(x);
    } catch (const Error&) {
      ++refusals;
    } catch (const std::bad_alloc&) {
      ++refusals;
    }
  };
  for (; with_failed_allocation(position, load_and_run); ++position, network.reset())
    if (network) REQUIRE(same_bits(network->run(x), expected));
  CHECK(position > 100);
  CHECK(refusals > position * 9 / 10);  // sorting does without its buffer
  CHECK(same_bits(network->run(x), expected));
}

TEST_CASE("the application's threads can do the work") {
  const auto x = Random(142).tensor({4, 8, 24, 24});
  const Tensor<float> expected = network_from(Context("cpu", 1), small_cnn()).run(x);
  const std::string manner = GENERATE("at once", "in turn", "never");
  int max_tasks = 0;
  ContextOptions options{"cpu", 3};
  options.parallel_for = [&](int count, const std::function<void(int)>& task) {
    max_tasks = std::max(max_tasks, count);
    std::vector<std::thread> threads;
    for (int i = count - 1; i >= 0; --i) {
      if (manner == "at once") threads.emplace_back(task, i);
      if (manner == "in turn") task(i);
    }
    for (std::thread& thread : threads) thread.join();
  };
  CHECK(same_bits(network_from(Context(options), small_cnn()).run(x), expected));
  CHECK(max_tasks == 3);
  options.cores = "all";
  CHECK_ERROR(Context(options), "not both");
}

TEST_CASE("idle workers take no processor time") {
#ifdef _WIN32
  WARN("skipped: on Windows, std::clock gives the wall's time");
  return;
#endif
  const Network network = network_from(Context("cpu", 4), small_cnn());
  network.run(Tensor<float>({8, 8, 24, 24}));
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  CHECK(std::clock() - before < CLOCKS_PER_SEC / 20);  // one that spun would take four times that
}

TEST_CASE("a network is made, run and destroyed on different threads") {
  const auto x = Random(143).tensor({1, 8, 24, 24});
  std::optional<Network> network;
  Tensor<float> y;
  std::thread([&] { network = network_from(Context("cpu", 2), small_cnn()); }).join();
  std::thread([&] { y = network->run(x); }).join();
  std::thread([&] { network.reset(); }).join();
  CHECK(same_bits(y, network_from(Context("cpu", 1), small_cnn()).run(x)));
}

#ifdef __linux__
TEST_CASE("a child of a fork can plan while its parent was planning", "[fork]") {
  const Network network = network_from(Context("cpu", 2), small_cnn());
  std::atomic<bool> stops{false};
  std::thread planner([&] {
    for (Index batch = 0; !stops; ++batch)
      network_from(Context(), small_cnn()), network.plan({{1 + batch % 40, 8, 24, 24}});
  });
  std::thread runner([&] {
    for (Index batch = 0; !stops; ++batch) network.run(Tensor<float>({1 + batch % 19, 8, 24, 24}));
  });
  int healthy = 0;
  constexpr int children = 100;
  for (int status = 0; healthy < children && status == 0; healthy += status == 0 ? 1 : 0) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      _exit(network.run(Tensor<float>({41, 8, 24, 24})).shape()[0] == 41 ? 0 : 1);
    }
    waitpid(child, &status, 0);
  }
  stops = true;
  planner.join();
  runner.join();
  CHECK(healthy == children);
}
#endif

/// Resident pages alone miss a leak for as long as it fits in memory that malloc has free.
long heap_bytes_in_use() {
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 33
  return static_cast<long>(mallinfo2().uordblks);
#else
  WARN("skipping the check of the heap, which needs glibc 2.33");
  return 0;
#endif
}

struct Holdings {
  long allocations = live_allocations(), threads = entries("/proc/self/task"), handles = entries("/proc/self/fd"),
       heap_bytes = heap_bytes_in_use(), resident_pages = 0;

  Holdings() { std::ifstream("/proc/self/statm") >> resident_pages >> resident_pages; }

  static long entries(const char* path) {
    DIR* folder = opendir(path);
    long count = 0;
    while (folder && readdir(folder)) ++count;  // NOLINT(concurrency-mt-unsafe): the stream is our own
    if (folder) closedir(folder);
    return count;
  }
};

/// The first tenth fills the caches of the library, the driver and malloc.
void expect_no_growth(long times, const std::function<void()>& work, bool counts_allocations = true) {
  const auto after = [&](long count) {
    for (long i = 0; i < count; ++i) work();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));  // a joined thread is listed a little longer
    return Holdings();
  };
  const Holdings early = after(times / 10), late = after(times);
  CAPTURE(times);
  REQUIRE(early.threads > 0);
  if (counts_allocations) CHECK(late.allocations - early.allocations < times / 10);  // a driver's own lists come and go
  CHECK(late.threads <= early.threads);
  CHECK(late.handles <= early.handles);
  CHECK(late.heap_bytes - early.heap_bytes < 1 << 20);
  CHECK(late.resident_pages - early.resident_pages < 1024);
}

TEST_CASE("nothing grows over many runs and loads", "[.soak]") {
#ifdef __GLIBC__
  // A driver's threads take malloc's arenas in turn, and filling them all takes more contexts than the first tenth.
  mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): no other thread has started
#endif
  // Not gpu_under_test(), whose context would hide what happens when a program's last one closes.
  const std::string gpu = detail::environment("TENON_TEST_GPU"), device = gpu.empty() ? "cpu" : gpu;
  const long slowness = gpu.empty() ? 1 : 10;
  const std::string bytes = small_cnn();
  const auto x = Random(144).tensor({1, 8, 24, 24});
  {
    const Context context(device, 2);
    const Network network = network_from(context, bytes);
    expect_no_growth(100'000 / slowness, [&] { network.run(x); });
    expect_no_growth(1000, [&] { network_from(context, bytes).run(x); });
  }
  expect_no_growth(1000 / slowness, [&] { Context(device, 2).wait(); });
  // A new GPU context loads its kernels again. For each, the software drivers' LLVM keeps a few bytes for good, and
  // takes them from the operator new that counts ours.
  expect_no_growth(
      1000 / slowness, [&] { network_from(Context(device, 2), bytes).run(x); }, gpu.empty());
}

}  // namespace
}  // namespace test::onnx

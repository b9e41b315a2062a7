// Devices, threads and the processor's topology.
#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <cfloat>
#include <tenon/cpu/platform/cpu.hpp>

#include "support.hpp"

namespace test {
namespace {

TEST_CASE("a device request is met or refused") {
  CHECK(Context("cpu", 2).threads() == 2);
  CHECK(Context("auto").device() == (error_from([] { Context("gpu"); }) == "(no error)" ? "auto" : "cpu"));
  CHECK(Context({"cpu", 1, "scalar"}).isa() == "scalar");
  CHECK_ERROR(Context("cuda"), "unknown device 'cuda'");
  CHECK_ERROR(Context("cpu", -1), "-1 threads");
  CHECK_ERROR(Context({"cpu", 1, "avx3"}), "unknown instruction set 'avx3'");
}

TEST_CASE("the tests reach the instruction set that the caller expects", "[narrow]") {
  const std::string expected = variable("TENON_TEST_BEST_ISA");
  if (expected.empty()) {
    WARN("skipped: TENON_TEST_BEST_ISA is not set");
  } else {
    CHECK(integer_contexts().back().first.isa() == expected);
  }
}

TEST_CASE("the pool runs each task once, on workers that never collide") {
  const detail::ThreadPool pool(4);
  for (int round = 0; round < 500; ++round) {
    std::vector<std::atomic<int>> runs(detail::to_size(round % 40)), busy(4);
    std::atomic<int> collisions{0};
    const int threads = 1 + round % 4;
    pool.run(detail::to_index(runs.size()), threads, [&](Index task, int worker) {
      collisions += worker >= threads || busy[detail::to_size(worker)]++ != 0;
      ++runs[detail::to_size(task)];
      --busy[detail::to_size(worker)];
    });
    REQUIRE(collisions == 0);
    REQUIRE(std::all_of(runs.begin(), runs.end(), [](const auto& count) { return count == 1; }));
  }
}

TEST_CASE("sleeping workers wake up and take part") {
  const detail::ThreadPool pool(2);
  for (int round = 0; round < 3; ++round) {
    std::atomic<int> arrived{0}, met{0};
    pool.run(2, 2, [&](Index, int) {
      ++arrived;
      for (int waits = 0; arrived < 2 && waits < 20000; ++waits)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      met += arrived == 2;
    });
    CHECK(met == 2);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

TEST_CASE("denormals are flushed inside a product, on every thread, and nowhere else") {
  const Context context("cpu", 3);
  Tensor<float> tiny({500, 1});
  Tensor<float> half({1, 400});
  tiny.fill(FLT_MIN);
  half.fill(0.5F);
  const Tensor<float> products = matmul(context, tiny, half);
#ifdef __riscv  // which has no such mode
  CHECK(std::count(products.begin(), products.end(), FLT_MIN / 2) == 200000);
#else
  CHECK(std::count(products.begin(), products.end(), 0.0F) == 200000);
#endif
#ifndef __arm__  // whose NEON unit has no other mode
  const Tensor<float> halves = multiply(context, tiny, half);
  CHECK(std::count(halves.begin(), halves.end(), FLT_MIN / 2) == 200000);
#endif
  const volatile float least = FLT_MIN;
  CHECK(least / 2 > 0);
}

#ifndef _WIN32
TEST_CASE("a child process can run and destroy what its parent made", "[fork]") {
  auto context = std::make_optional<Context>("cpu", 3);
  const auto a = Random(60).tensor({200, 200});
  const auto expected = matmul(*context, a, a);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    const bool same = matmul(*context, a, a) == expected;
    context.reset();
    _exit(same ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}
#endif

TEST_CASE("the default thread count leaves out little cores and second hardware threads") {
  const auto count = [](const char* file, const std::vector<int>& speeds, int threads_per_core = 1) {
    const TemporaryFolder root;
    std::vector<int> cpus;
    for (const int speed : speeds) {
      const int cpu = static_cast<int>(cpus.size());
      cpus.push_back(cpu);
      root.write(text("sys/devices/system/cpu/cpu", cpu, '/', file), text(speed, '\n'));
      root.write(text("sys/devices/system/cpu/cpu", cpu, "/topology/thread_siblings_list"),
                 text(cpu / threads_per_core, '\n'));
    }
    return detail::SystemFiles(root.path()).fast_cores(cpus);
  };
  CHECK(count("cpu_capacity", {446, 446, 446, 446, 1024, 1024}) == 2);
  CHECK(count("cpu_capacity", {325, 325, 325, 325, 828, 828, 828, 1024}) == 4);
  CHECK(count("cpufreq/cpuinfo_max_freq", {4600000, 4600000, 4800000, 4800000}, 2) == 2);
  CHECK(count("unrelated", {0, 0, 0}) == 3);
}

TEST_CASE("the default thread count follows a container's quota") {
  const TemporaryFolder root;
  const detail::SystemFiles system(root.path());
  root.write("proc/self/cgroup", "0::/pod/app\n");
  root.write("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
  CHECK(system.core_quota() > 1024);
  root.write("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  CHECK(system.core_quota() == 3);
  root.write("proc/self/cgroup", "4:cpu,cpuacct:/docker/abc\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  CHECK(system.core_quota() == 1);
}

TEST_CASE("a quota is found under a path with colons, and with no link called cpu") {
#ifdef _WIN32
  WARN("skipped: Windows allows no colon in a name");
  return;
#endif
  const TemporaryFolder root;
  const detail::SystemFiles system(root.path());
  root.write("proc/self/cgroup", "0::/pods.slice:cri-containerd:abc\n");
  root.write("sys/fs/cgroup/pods.slice:cri-containerd:abc/cpu.max", "200000 100000\n");
  CHECK(system.core_quota() == 2);
  root.write("proc/self/cgroup", "5:cpuset:/a:b\n4:cpuacct,cpu:/a:b\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/a:b/cpu.cfs_quota_us", "300000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/a:b/cpu.cfs_period_us", "100000\n");
  CHECK(system.core_quota() == 3);
}

#ifdef _WIN32
TEST_CASE("the default thread count follows the affinity mask") {
  const auto set_mask = detail::kernel32_function<int(__stdcall*)(void*, std::uintptr_t)>("SetProcessAffinityMask");
  void* const process = detail::kernel32_function<void*(__stdcall*)()>("GetCurrentProcess")();
  const std::size_t all = detail::allowed_cpus().size();
  REQUIRE(set_mask(process, 1) != 0);
  const int threads = Context("cpu").threads();
  set_mask(process, ~std::uintptr_t{0} >> (8 * sizeof(std::uintptr_t) - all));
  CHECK(threads == 1);
}
#endif

}  // namespace
}  // namespace test

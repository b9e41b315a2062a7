// What depends on the kind of core: caches, shares of the work, and the schedule of the GEMM loop.
#include <tenon/cpu/platform/cpu.hpp>

#include "conv_cases.hpp"

namespace test {
namespace {

/// With a core of each of these ARM part numbers.
void write_cpuinfo(const TemporaryFolder& root, const std::vector<const char*>& parts) {
  std::string cpuinfo;
  for (std::size_t cpu = 0; cpu < parts.size(); ++cpu)
    cpuinfo += text("processor\t: ", cpu, "\nCPU implementer\t: 0x41\nCPU part\t: ", parts[cpu], "\n\n");
  root.write("proc/cpuinfo", cpuinfo);
}

TEST_CASE("the caches are those of the cores in use, even where the system hides them") {
  const TemporaryFolder root;
  const auto kilobytes = [&](const std::vector<int>& cpus) {
    const detail::Caches found = detail::arm_caches(cpus, detail::SystemFiles(root.path()));
    return std::pair<int, int>(found.l1_bytes >> 10, found.l2_bytes >> 10);
  };
  const auto tell = [&](int cpu, const char* file, const char* contents) {
    root.write(text("sys/devices/system/cpu/cpu", cpu, "/cache/", file), contents);
  };
  CHECK(kilobytes({0, 1}) == std::pair(32, 512));

  write_cpuinfo(root, {"0xd05", "0xd05", "0xd0b", "0xd0b"});
  CHECK(kilobytes({2, 3}) == std::pair(64, 256));
  CHECK(kilobytes({0, 1, 2, 3}) == std::pair(32, 128));
  for (const int cpu : {2, 3}) tell(cpu, "index2/size", "512K\n");
  CHECK(kilobytes({2, 3}) == std::pair(64, 512));
  for (const int cpu : {2, 3}) tell(cpu, "index2/shared_cpu_list", "2-3\n");
  CHECK(kilobytes({2, 3}) == std::pair(64, 256));
  CHECK(kilobytes({3}) == std::pair(64, 512));

  write_cpuinfo(root, {"0xd08", "0xd08"});  // a Raspberry Pi 4, whose cores share 1 MB
  CHECK(kilobytes({0, 1}) == std::pair(32, 512));
}

TEST_CASE("each kind of core has its speed, and its schedule") {
  const TemporaryFolder root;
  const detail::SystemFiles system(root.path());
  const std::vector<int> cpus{0, 1, 2, 3};
  for (const int cpu : cpus)
    root.write(text("sys/devices/system/cpu/cpu", cpu, "/cpu_capacity"), cpu < 2 ? "414" : cpu == 2 ? "1024" : "1002");
  CHECK(detail::unequal_speeds(cpus, system) == std::vector<int>{40, 40, 100, 100});
  CHECK(detail::unequal_speeds({2, 3}, system).empty());

  using Cores = detail::CoreIssue<>;
  write_cpuinfo(root, {"0xd03", "0xd05", "0xd46", "0xd0b"});
  Cores::find(system, cpus);
  const std::vector<detail::Issue> found{Cores::of_cpu(0), Cores::of_cpu(1), Cores::of_cpu(2), Cores::of_cpu(3)};
  Cores::find(detail::SystemFiles(), detail::allowed_cpus());
  CHECK(found == std::vector{detail::Issue::like_a53, detail::Issue::like_a55, detail::Issue::out_of_order,
                             detail::Issue::out_of_order});
}

/// The workers run one after the other, in this order. Returns who did each task.
std::string workers_of_tasks(Index tasks, const std::vector<int>& speeds, const std::vector<int>& order) {
  std::string done(detail::to_size(tasks), '-');
  std::string* const record = &done;
  detail::SharedJob job(static_cast<int>(speeds.size()));
  for (std::size_t worker = 0; worker < speeds.size(); ++worker)
    job.set_speed(static_cast<int>(worker), speeds[worker]);
  job.deal({tasks, static_cast<int>(speeds.size()), &record, [](const void* work, Index task, int worker) {
              char& by = (**static_cast<std::string* const*>(work))[detail::to_size(task)];
              by = by == '-' ? static_cast<char>('0' + worker) : '!';
            }});
  for (const int worker : order) job.work(worker);
  return done;
}

TEST_CASE("big and little cores share the work by their speeds") {
  // A little core does its own 3 of 12, and leaves a big one the last 3 of its 9, which that does in the time of one.
  CHECK(workers_of_tasks(12, {90, 30}, {1}) == "---111111111");
  CHECK(workers_of_tasks(12, {90, 30}, {1, 0}) == "000111111111");
  CHECK(workers_of_tasks(4, {90, 30}, {1}) == "---1");
  // Where a big core would be done with both before a little one was with either, that gets none.
  CHECK(workers_of_tasks(2, {90, 30}, {1, 0}) == "00");
  CHECK(workers_of_tasks(2, {90, 90}, {1}) == "11");
  // The caller finishes the job alone, however slow it is.
  CHECK(workers_of_tasks(7, {30, 90, 90}, {0}) == "0000000");
}

/// While it lives, every core is taken for this ARM design.
class Pretence {
 public:
  explicit Pretence(const char* part) {
    const TemporaryFolder root;
    write_cpuinfo(root, {part});
    detail::CoreIssue<>::find(detail::SystemFiles(root.path()), {0});
  }
  ~Pretence() { detail::CoreIssue<>::find(detail::SystemFiles(), detail::allowed_cpus()); }
  Pretence(const Pretence&) = delete;
  Pretence& operator=(const Pretence&) = delete;
};

TensorView<const float> floats_in(const Guarded& tensor) {
  const AnyView view = tensor.view();
  return {static_cast<const float*>(view.data()), view.shape(), view.strides()};
}

TEST_CASE("the schedules for in-order cores give the same bits, and read nothing more", "[narrow]") {
  if (TENON_NEON != 64) {
    WARN("skipped: only AArch64 has schedules for in-order cores");
    return;
  }
  std::vector<Context> contexts{Context("cpu", 1)};
  if (detail::best_extensions().half_arithmetic) contexts.emplace_back(ContextOptions{"cpu", 1, "", Precision::fp16});
  const Context integers({"cpu", 1, "dotprod"});
  Random random(85);
  for (int round = 0; round < 30; ++round) {
    const Index rows = random.between(4, 14), depth = random.between(1, 40), cols = 32 * random.between(1, 2);
    const Guarded a(random.tensor({rows, depth}), random), b(random.tensor({depth, cols}), random);
    const Guarded image(random.tensor({1, 4, rows, depth + 8}), random);
    const Guarded bytes(random.tensor<std::int8_t>({1, 4, rows, 4 * depth}, -128, 127), random);
    const auto weights = random.tensor({cols, depth + 8, 2, 2});
    const auto byte_weights = random.tensor<std::int8_t>({cols, 4 * depth, 2, 2}, -128, 127);
    const ConvOptions options{1, 1, 1, 1, {}, Layout::nhwc};
    const auto results_as = [&](const char* part, detail::Issue issue) {
      const Pretence pretence(part);
      REQUIRE(detail::CoreIssue<>::of_this_thread() == issue);
      std::vector<AnyTensor> results;
      results.emplace_back(matmul(contexts[0], floats_in(a), floats_in(b)));
      for (const Context& context : contexts)
        conv2d_into(context, results.emplace_back(DataType::float32, Shape{1, 5, rows + 1, cols}), image.view(),
                    weights, {}, options);
      results.emplace_back(
          quantized_conv2d<std::int8_t>(integers, bytes.view(), byte_weights, {}, {{}, {{}}, {999, 0}}, options));
      return results;
    };
    const std::vector<AnyTensor> expected = results_as("0xd0b", detail::Issue::out_of_order);
    for (const auto& results :
         {results_as("0xd03", detail::Issue::like_a53), results_as("0xd05", detail::Issue::like_a55)})
      for (std::size_t i = 0; i < expected.size(); ++i) CHECK(same_bits(results[i], expected[i]));
  }
}

}  // namespace
}  // namespace test

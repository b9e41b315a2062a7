// Benchmarks, profiles and cores. What depends on the clock is tested on recorded numbers.
#include <tenon/base/plain_text.hpp>
#include <tenon/cpu/platform/thread_pool.hpp>
#include <tenon/executor/partition.hpp>
#include <tenon/profiling/machine_watch.hpp>
#include <tenon/profiling/verdicts.hpp>

#include "../../cli/hints.hpp"
#include "support.hpp"

namespace test {
namespace {

using Numbers = std::vector<double>;

std::string one_line(const std::vector<std::string>& lines) { return detail::comma_separated(lines); }

/// Around 10, with a ripple of half a percent.
Numbers turns_with(const std::function<double(int)>& factor) {
  Numbers turns;
  for (int turn = 0; turn < 40; ++turn) turns.push_back((10 + 0.05 * (turn % 3 - 1)) * factor(turn));
  return turns;
}

TEST_CASE("the median's interval holds it 95 times in 100") {
  Random random(100);
  for (const Index count : {6, 11, 30}) {
    int held = 0;
    for (int trial = 0; trial < 400; ++trial) {
      const auto [low, high] = detail::median_interval(values_of(random.tensor<double>({count})));
      held += low <= 0 && high >= 0;
    }
    CHECK((held >= 372 && held < 400));
  }
  CHECK(detail::percentile({4, 1, 3, 2}, 0.5) == 2.5);
}

TEST_CASE("a timing is doubted for drift, spread or too few turns, but not for a few wild ones") {
  const auto doubts = [](const std::function<double(int)>& factor) {
    return one_line(detail::doubts_about(turns_with(factor)));
  };
  CHECK(doubts([](int turn) { return turn % 13 == 5 ? 3 : 1; }).empty());
  CHECK(contains(doubts([](int turn) { return turn < 20 ? 1 : 1.3; }), "slowed by 30%"));
  CHECK(contains(doubts([](int turn) { return turn < 10 ? 1.25 : 1; }), "sped up by 20%"));
  CHECK(contains(doubts([](int turn) { return 1 + 0.05 * (turn % 5); }), "known only to"));
  CHECK(contains(doubts([](int turn) { return turn % 10 == 5 ? 0.7 : 1; }), "30% faster"));
  CHECK(contains(one_line(detail::doubts_about({10, 10, 10})), "too few"));
  CHECK(detail::doubts_about_cores({9, 9, 9.3, 9.3, 15}).empty());
  CHECK(contains(one_line(detail::doubts_about_cores({9, 9, 15, 15, 15})), "shared core: it mostly had 60%"));
  CHECK(contains(one_line(detail::doubts_about_cores({15, 15, 15}, 9)), "shared core: it mostly had 60%"));
}

TEST_CASE("the quiet time comes from the turns whose probe ran at full speed") {
  std::vector<detail::ProbedTurn> turns(99, {1.5, {15, 16, 17}});
  turns.push_back({1, {10, 10, 10}});
  CHECK(detail::quiet_time(turns) == 10);
}

TEST_CASE("a verdict needs a difference that the noise cannot explain") {
  const auto noise = [](int turn) { return 1 + 0.2 * (turn * 7 % 5); };
  const auto verdict = [&](const std::function<double(int)>& factor) {
    Timing timing;
    detail::compare_rounds(turns_with(noise), turns_with(factor), timing);
    return timing.verdict;
  };
  CHECK(verdict([&](int turn) { return 0.95 * noise(turn); }) == Verdict::faster);
  CHECK(verdict([&](int turn) { return 1.05 * noise(turn); }) == Verdict::slower);
  CHECK(verdict([&](int turn) { return 1.01 * noise(turn); }) == Verdict::no_measurable_difference);
  CHECK(verdict([&](int turn) { return noise(turn / 2); }) == Verdict::no_measurable_difference);
}

TEST_CASE("other load, steal and a saving governor are noticed") {
  const TemporaryFolder root;
  // Each second, the benchmark has core 0, and others have these hundredths of core 1. Core 2 is not the process's.
  const auto doubts = [&](const std::vector<int>& others, int stolen = 0, const std::vector<int>& cpus = {0, 1}) {
    detail::MachineWatch<> watch(cpus, detail::SystemFiles(root.path()));
    int second = 0, total = 0;
    for (const int other : others) {
      ++second;
      root.write("proc/stat", text("cpu  9 9 9 9 9 9 9 9\ncpu0 ", 90 * second, " 0 ", 10 * second, " 5 0 0 0 ",
                                   stolen * second, " 0 0\ncpu1 ", total += other, " 0 0 7 0 0 0 0 0 0\ncpu2 ",
                                   100 * second, " 0 0 0 0 0 0 0 0 0\nintr 5\n"));
      watch.add(second, second);
    }
    return one_line(watch.doubts());
  };
  CHECK(doubts({3, 5, 2, 9}).empty());
  CHECK(contains(doubts({0, 0, 0, 90}, 0, {0, 1, 4, 5}), "other load: other processes used up to 90%"));
  CHECK(contains(doubts({90, 90, 90}), "other load"));
  CHECK(doubts({90, 90, 90}, 0, {0, 1, 4, 5}).empty());
  CHECK(contains(doubts({0, 0, 0}, 12), "CPU steal: the host took 12%"));
  root.write("sys/devices/system/cpu/cpu1/cpufreq/scaling_governor", "powersave\n");
  CHECK(contains(doubts({0}), "governor is 'powersave'"));
  root.write("sys/devices/system/cpu/cpu1/cpufreq/energy_performance_preference", "balance_performance\n");
  CHECK(doubts({0}).empty());
}

TEST_CASE("big and little cores are found on chips of one, two and three kinds") {
  struct Chip {
    const char *name, *file;
    std::vector<Index> speeds;
    const char *big, *little;
    std::vector<const char*> parts = {};
  };
  for (const Chip& chip : std::vector<Chip>{
           {"Raspberry Pi 5", "cpu_capacity", {1024, 1024, 1024, 1024}, "0-3", ""},
           {"RK3588", "cpu_capacity", {414, 414, 414, 414, 1024, 1024, 1002, 1002}, "4-7", "0-3"},
           {"Amlogic A311D",
            "cpufreq/cpuinfo_max_freq",
            {1800000, 1800000, 2208000, 2208000, 2208000, 2208000},
            "2-5",
            "0-1"},
           {"Snapdragon 865", "cpu_capacity", {313, 313, 313, 313, 777, 777, 777, 1024}, "4-7", "0-3"},
           {"Tensor G1", "cpu_capacity", {160, 160, 160, 160, 498, 498, 1024, 1024}, "4-7", "0-3"},
           {"Alder Lake",
            "cpufreq/cpuinfo_max_freq",
            {4700000, 4700000, 4900000, 4900000, 3600000, 3600000},
            "0-3",
            "4-5"},
           {"Oppo R15, whose kinds have one clock",
            "cpufreq/cpuinfo_max_freq",
            std::vector<Index>(8, 1989000),
            "4-7",
            "0-3",
            {"0xd03", "0xd03", "0xd03", "0xd03", "0xd09", "0xd09", "0xd09", "0xd09"}},
           {"Nexus 4, with a core off", "cpufreq/cpuinfo_max_freq", {1512000, 1512000, 0, 1512000}, "0-3", ""},
           {"Xiaomi Mi 5c, with two off",
            "cpufreq/cpuinfo_max_freq",
            {1404000, 1404000, 1404000, 1404000, 2158000, 2158000, 0, 0},
            "4-7",
            "0-3"},
           {"a container", "hidden", {0, 0}, "0-1", ""}}) {
    CAPTURE(chip.name);
    const TemporaryFolder root;
    std::vector<int> cpus;
    for (const Index speed : chip.speeds) {
      cpus.push_back(static_cast<int>(cpus.size()));
      if (speed > 0) root.write(text("sys/devices/system/cpu/cpu", cpus.back(), '/', chip.file), text(speed, '\n'));
    }
    std::string cpuinfo;
    for (std::size_t cpu = 0; cpu < chip.parts.size(); ++cpu)
      cpuinfo += text("processor\t: ", cpu, "\nCPU part\t: ", chip.parts[cpu], "\n\n");
    root.write("proc/cpuinfo", cpuinfo);
    const auto cores = [&](const char* request) {
      return detail::core_list(detail::choose_cores(request, cpus, detail::SystemFiles(root.path())));
    };
    CHECK(cores("big") == chip.big);
    if (*chip.little) CHECK(cores("little") == chip.little);
    if (!*chip.little) CHECK_ERROR(cores("little"), "no little cores");
  }
}

TEST_CASE("a list of cores is checked against those that the process may use") {
  const auto cores = [](const char* request) {
    return detail::core_list(detail::choose_cores(request, {2, 3, 4, 7}, detail::SystemFiles()));
  };
  CHECK(cores("7,2-3,3") == "2-3,7");
  CHECK(cores("all") == "2-4,7");
  CHECK_ERROR(cores("3-5"), "may not use core 5: choose among 2-4,7");
  for (const char* bad : {"fast", "3-2", "2,", "2;3", "-2", "99999999999"}) CHECK_ERROR(cores(bad), "names no cores");
}

TEST_CASE("a pinned context keeps its threads on its cores, and lets the caller go afterwards") {
  const std::vector<int> before = detail::allowed_cpus(), last{before.back()};
  ContextOptions options;
  options.cores = text(before.back());
  if (!detail::can_pin) {
    CHECK_ERROR(Context(options), "Linux");
    return;
  }
  CHECK((Context(options).cores() == last && Context(options).threads() == 1));
  const detail::ThreadPool pool(3, last);
  std::atomic<int> on_it{0};
  pool.run(60, 3, [&](Index, int) { on_it += detail::allowed_cpus() == last; });
  CHECK(on_it == 60);
  CHECK(detail::allowed_cpus() == before);
}

TEST_CASE("contestants take shuffled turns, and all their runs are accounted for") {
  std::string turns;
  Index calls = 0;
  const auto note = [&](char name) {
    if (turns.empty() || turns.back() != name) turns += name;
    calls += name == 'a';
  };
  const auto timings = benchmark({[&] { note('a'); }, [&] { note('b'); }, [&] { note('c'); }}, {0.02, 0.02});
  CHECK((contains(turns, "ac") || contains(turns, "ba") || contains(turns, "cb")));
  const Timing& first = timings.at(0);
  CHECK((first.runs > 0 && first.warm_up_runs > 0 && first.runs + first.warm_up_runs <= calls));
  CHECK((first.min_ms <= first.low_ms && first.low_ms <= first.median_ms && first.median_ms <= first.high_ms));
  CHECK((first.verdict == Verdict::baseline && timings.at(2).verdict != Verdict::baseline));
  CHECK_ERROR(benchmark({nullptr}), "empty function");
  CHECK_ERROR(benchmark({}, {0, 0}), "needs some time");
}

TEST_CASE("requests can run in the background") {
  Model model;
  model.output("y", model.relu(model.input("x", {2})));
  const Tensor<float> x({2}, {-1, 2}), wrong({3});
  auto good = Network(model).run_async({x}), bad = Network(model).run_async({wrong});
  CHECK(values_of(good.get()[0].as<float>()) == Floats{0, 2});
  CHECK_ERROR(bad.get(), "must be float32 [2]");
}

TEST_CASE("a profile's sentences follow from its numbers") {
  const auto row = [](ProfileRow::Kind kind, const char* isa, double ms, bool by_memory) {
    ProfileRow made;
    std::tie(made.kind, made.isa, made.ms, made.limited_by_memory) = std::tuple(kind, isa, ms, by_memory);
    return made;
  };
  const auto hints = [](const std::vector<ProfileRow>& rows, double gpu_gflops) {
    return one_line(cli::hints_for({rows, 10, 10, {}, {gpu_gflops}}, 4));
  };
  using Kind = ProfileRow::Kind;
  const std::string on_gpu =
      hints({row(Kind::upload, "", 8, true), row(Kind::step, "", 1, false), row(Kind::download, "", 1, true)}, 99);
  CHECK((contains(on_gpu, "transfers take 90%") && contains(on_gpu, "Most of the time is transfer") &&
         !contains(on_gpu, "threads")));
  CHECK(contains(hints({row(Kind::step, "neon", 7, true), row(Kind::step, "neon", 3, false)}, 0),
                 "70% of the time is in steps that memory"));
  CHECK(contains(hints(std::vector(1000, row(Kind::step, "neon", 0.01, false)), 0), "among 4 threads"));
  CHECK(contains(hints({row(Kind::step, "neon", 10, false)}, 0), "more cores should help"));
}

TEST_CASE("a name keeps its letters, and loses what could steer a terminal") {
  CHECK(detail::plain_text("réseau 猫 🐈") == "réseau 猫 🐈");
  CHECK(detail::plain_text("a\x1b[\n\x7f|\xC2\x9B|\xC0\xAF|\xED\xA0\x80|\xFF|\xE2\x81\xA9|\xE7\x8C") ==
        "a?[??|?|?|?|?|?|?");
}

/// Four steps of 10 ms each on the CPU. The link moves a megabyte each millisecond, at its speed of 1.
std::string split_for(const std::vector<std::optional<double>>& gpu_ms, const std::vector<Index>& live_megabytes,
                      double link = 1) {
  std::vector<detail::StepCost> costs;
  costs.reserve(gpu_ms.size());
  for (const std::optional<double>& ms : gpu_ms) costs.push_back({10, ms});
  std::vector<Index> live = live_megabytes;
  for (Index& bytes : live) bytes *= 1'000'000;
  const detail::Partition partition = detail::cheapest_partition(costs, live, {0, 0, link, 0.2});
  std::string sides;
  for (const bool on_gpu : partition.on_gpu) sides += on_gpu ? 'g' : 'c';
  return sides;
}

TEST_CASE("a network is split where that pays") {
  CHECK(split_for({1, 1, 1, 1}, {1, 1, 1, 1, 1}) == "gggg");
  CHECK(split_for({11, 11, 11, 11}, {0, 0, 0, 0, 0}) == "cccc");         // a slow GPU
  CHECK(split_for({1, 1, 1, 1}, {1, 1, 1, 1, 1}, 0.01) == "cccc");       // a fast one on a slow link
  CHECK(split_for({1, 1, 1, 1}, {60, 2, 2, 2, 1}) == "cggg");            // a large frame is shrunk before it moves
  CHECK(split_for({1, std::nullopt, 1, 1}, {1, 1, 1, 1, 1}) == "gcgg");  // it lacks an operation
  CHECK(split_for({1, std::nullopt, 1, 1}, {1, 9, 9, 1, 1}) == "ccgg");  // and the way round that is dear
  CHECK(split_for({1, 15, 1, 1}, {1, 4, 4, 1, 1}) == "gggg");            // one slow step is cheaper than two crossings
}

TEST_CASE("one operation goes to a GPU only if it repays its transfers") {
  const detail::Rates rates{{100, 10}, {5000, 300, 10, 0.1}};
  const auto multiplies_there = [&](Index n) { return rates.favors_gpu(n * n * n, 12 * n * n, 12 * n * n); };
  CHECK((!multiplies_there(128) && multiplies_there(1024)));
  CHECK(!rates.favors_gpu(16'000'000, 64'000'000, 64'000'000));  // a matrix by a vector
  CHECK(rates.favors_gpu(16'000'000, 64'000'000, 32'000));       // unless the matrix is there already
}

}  // namespace
}  // namespace test

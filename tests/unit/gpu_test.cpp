// A GPU's driver, its memory, its cache, and the choice between it and the CPU.
#include <fstream>
#include <tenon/gpu/presence.hpp>
#include <thread>

#include "gpu_support.hpp"

namespace test {
namespace {

TEST_CASE("a network is recorded once, and each run is one upload, submission and download", "[.gpu]") {
  const Model model = small_network({1, 3, -1, -1});
  const Network network(gpu(), model);
  for (const Index side : {9, 14, 9}) {
    const auto frame = Random(94).tensor({1, side + 2, side, 3});
    const auto image = frame.slice(1, 1, side + 1).permute({0, 3, 1, 2});
    network.run(image);
    const GpuActivity before = gpu().gpu_activity();
    CHECK(relative_error(network.run(image), Network(reference(), model).run(image)) < 1e-5);
    const GpuActivity after = gpu().gpu_activity();
    CHECK(Shape{after.uploads - before.uploads, after.submissions - before.submissions,
                after.downloads - before.downloads, after.recordings - before.recordings} == Shape{1, 1, 1, 0});
  }
  for (const PlanSummary::Step& step : network.plan({{1, 3, 9, 9}}).steps) CHECK(step.device == gpu().device());
}

TEST_CASE("a layer that the GPU lacks runs on the CPU only when that is allowed", "[.gpu]") {
  using namespace onnx;  // NOLINT(google-build-using-namespace)
  const std::string bytes = file(input("x", {4}) + input("i", {2, 1}, int64) +
                                 weights("u", Tensor<float>({2}, {10, 20})) + node("Neg", {"x"}, "a") +
                                 node("ScatterND", {"a", "i", "u"}, "b") + node("Add", {"b", "x"}, "y") + output("y"));
  const Model model = load_model(bytes.data(), bytes.size());
  CHECK_ERROR(Network(gpu(), model), "layer 'b' (ScatterND): a GPU scatters only by constant indices");
  ContextOptions options{gpu().device()};
  options.allow_cpu_fallback = true;
  const Network network(Context(options), model);
  const Tensor<float> x({4}, {1, 2, 3, 4});
  const Tensor<Index> i({2, 1}, {3, 0});
  CHECK(values_of(network.run({x, i})[0].as<float>()) == Floats{21, 0, 0, 14});
  CHECK(values_of(network.run({x.to(network.context()), i.to(network.context())})[0].as<float>().to_host()) ==
        Floats{21, 0, 0, 14});
  for (const PlanSummary::Step& step : network.plan().steps)
    CHECK(step.device == (step.name == "b" ? "cpu" : gpu().device()));
}

TEST_CASE("constant indices and half-precision edges need no permission", "[.gpu]") {
  using namespace onnx;  // NOLINT(google-build-using-namespace)
  const std::string bytes = file(input("x", {2, 3}, float16) + weights("i", Tensor<Index>({2}, {-1, 0})) +
                                 node("Gather", {"x", "i"}, "y", attribute("axis", {1})) + output("y", float16));
  const Network network(gpu(), load_model(bytes.data(), bytes.size()));
  CHECK(values_of(network.run(cast<half>(Tensor<float>({2, 3}, {1, 2, 3, 4, 5, 6})))) == Floats{3, 1, 6, 4});
}

TEST_CASE("work beyond 65,535 groups and beyond a software driver's loop limit is complete", "[.gpu][large]") {
  const Tensor<float> many = Random(95).tensor({9'000'001});
  CHECK(negate(gpu(), many) == -many);
  Tensor<float> ones({1, 600'000});
  ones.fill(1);
  CHECK(matmul(gpu(), ones, ones.transpose()).item() == 600'000);
  CHECK(sum(gpu(), ones).item() == 600'000);
}

TEST_CASE("a second context compiles and tunes nothing, and a damaged cache does no harm", "[.gpu][large]") {
  const TemporaryFolder folder;
  const auto a = Random(96).tensor({160, 160});
  const auto activity_of_a_run = [&](const std::string& cache) {
    ContextOptions options = options_with_cache(cache, 1e-6);  // time for one variant
    int reports = 0;
    options.on_progress = [&](const std::string&) { ++reports; };
    const Context context(options);
    CHECK(relative_error(prepare_matmul(context, a.shape(), a).run(a), matmul(a, a)) < 1e-5);
    const GpuActivity activity = context.gpu_activity();
    CHECK(reports == activity.kernels_compiled + activity.layers_tuned);
    return activity;
  };
  const std::string cache = folder.path() + "/new/cache";
  const GpuActivity first = activity_of_a_run(cache), second = activity_of_a_run(cache);
  CHECK((first.kernels_compiled > 0 && first.layers_tuned == 1));
  CHECK((second.kernels_compiled == 0 && second.layers_tuned == 0 && second.kernels_from_cache > 0));

  for (const auto& entry : std::filesystem::directory_iterator(cache))
    std::fstream(entry.path(), std::ios::in | std::ios::out | std::ios::binary).seekp(-3, std::ios::end).put('!');
  CHECK(activity_of_a_run(cache).kernels_from_cache == 0);
  CHECK(activity_of_a_run(cache).kernels_compiled == 0);
  CHECK(activity_of_a_run(folder.write("a file", "") + "/cannot be made").kernels_compiled > 0);
}

TEST_CASE("the driver keeps nothing from each run", "[.gpu][large]") {
  const auto x = Random(93).tensor({64, 64}).to(gpu());
  const auto resident_pages_after = [&](int runs) {
    for (int i = 0; i < runs; ++i) sum(exp(softmax(x)), 0).to_host();
    long pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages;
  };
  const long early = resident_pages_after(20);
  REQUIRE(early > 0);
  CHECK(resident_pages_after(50) - early < 1024);
}

TEST_CASE("tuning can be switched off", "[.gpu]") {
  prepare_matmul(gpu(), {400, 400}, {400, 400});
  CHECK(gpu().gpu_activity().layers_tuned == 0);
}

TEST_CASE("a GPU works from several threads, and is made, used and destroyed on different ones", "[.gpu][concurrent]") {
  const Model model = small_network({1, 3, 8, 8});
  const auto image = Random(97).tensor({1, 3, 8, 8});
  const Tensor<float> expected = Network(reference(), model).run(image);
  const std::string name = gpu().device();
  std::optional<Network> network;
  std::thread([&] { network.emplace(Context(name), model); }).join();
  std::atomic<int> right{0};
  std::vector<std::thread> threads(3);
  for (std::thread& thread : threads)
    thread = std::thread([&] {
      for (int round = 0; round < 5; ++round) right += relative_error(network->run(image), expected) < 1e-5;
    });
  for (std::thread& thread : threads) thread.join();
  std::thread([&] { network.reset(); }).join();
  CHECK(right == 15);
}

TEST_CASE("a user's globals may hold a GPU, with work in flight, until the program ends", "[.gpu][exit]") {
  static std::optional<Network> network;  // destroyed after the driver's own statics
  static std::optional<DeviceTensor<float>> unread;
  const Context context(gpu().device());
  network.emplace(context, small_network({1, 3, 8, 8}));
  unread = relu(Tensor<float>({1000}).to(context));
  CHECK(network->run(Tensor<float>({1, 3, 8, 8})).size() == 4);
}

TEST_CASE("a failing driver gives errors, and a new context then works", "[.gpu][fake]") {
  const FakeDriver driver;
  const TemporaryFolder folder;
  for (const auto& [fault, expected] :
       {std::pair("compile", "could not compile the kernel"), std::pair("allocate", "ran out of memory"),
        std::pair("lose", "the device may be lost")}) {
    const Context context(options_with_cache(folder.path()));
    driver.set_fault(fault);
    CHECK_ERROR(multiplies_rightly(context), expected);
    driver.set_fault("");
    CHECK(multiplies_rightly(Context(options_with_cache(folder.path()))));
  }
}

/// Two branches of two layers each, with an input and an output of their own.
Model two_branches() {
  Random random(104);
  Model model;
  for (const std::string name : {"left", "right"}) {
    const auto x = model.dense(model.input(name, {4, 8}), random.tensor({8, 8}));
    model.output(name + " out", model.dense(x, random.tensor({8, 8})));
  }
  return model;
}

TEST_CASE("on memory of its own, a run is one submission, with barriers only between dependent kernels",
          "[.gpu][fake]") {
  if (!is_vulkan()) return;
  const FakeDriver driver;
  driver.set_fault("pose");
  const Network network(Context(options_with_cache("")), two_branches());
  const auto x = Random(105).tensor({4, 8}), y = Random(106).tensor({4, 8});
  const Index barriers = FakeDriver::calls_of("barrier between kernels");
  for (int run = 0; run < 2; ++run) network.run({x, y});  // while the staging memory grows
  CHECK(FakeDriver::calls_of("barrier between kernels") - barriers == 1);
  const Index submissions = FakeDriver::calls_of("vkQueueSubmit");
  const Outputs actual = network.run({y, x}), expected = Network(two_branches()).run({y, x});
  CHECK(FakeDriver::calls_of("vkQueueSubmit") - submissions == 1);
  for (const int port : {0, 1}) CHECK(relative_error(actual[port], expected[port]) < 1e-5);

  const auto there = x.to(network.context());
  CHECK(there.to_host() == x);
  const auto small_operations = [](auto v) {
    for (int round = 0; round < 5; ++round) v = relu(1 - v * 0.5F) * concatenate({v.slice(0, 1), v.slice(0, 0, 1)});
    return v;
  };
  const Index before_small_operations = FakeDriver::calls_of("vkQueueSubmit");
  CHECK(relative_error(small_operations(there).to_host(), small_operations(x)) < 1e-6);
  CHECK(FakeDriver::calls_of("vkQueueSubmit") - before_small_operations == 1);
}

TEST_CASE("memory that is not coherent, not cached or nearly full still gives the results", "[.gpu][fake]") {
  if (!is_vulkan()) return;
  const FakeDriver driver;
  const Model model = small_network({1, 3, 9, 9});
  for (const std::string layout : {"incoherent", "uncached", "full"}) {
    CAPTURE(layout);
    driver.set_fault(layout.c_str());
    const Network network(Context(options_with_cache("")), model);
    const Index copies = FakeDriver::calls_of("vkCmdCopyBuffer");
    for (const unsigned seed : {107U, 108U}) {
      const auto image = Random(seed).tensor({1, 3, 9, 9});
      CHECK(relative_error(network.run(image), Network(model).run(image)) < 1e-5);
    }
    const Index staged = detail::environment("TENON_GPU_MAPPING") == "off" ? 4 : layout == "uncached" ? 2 : 0;
    if (layout != "full") CHECK(FakeDriver::calls_of("vkCmdCopyBuffer") - copies == staged);
    driver.set_fault("");
  }
}

TEST_CASE("Mali's OpenCL queue is flushed every 24 kernels, and 'gpu' takes OpenCL on Adreno", "[.gpu][fake]") {
  if (is_vulkan()) return;
  const FakeDriver driver;
  driver.set_fault("Mali");
  Model model;
  auto x = model.input("x", {2, 4});
  for (int layer = 0; layer < 50; ++layer) x = model.softmax(x);
  model.output("y", x);
  const Network network(Context(options_with_cache("")), model);
  const Index flushes = FakeDriver::calls_of("clFlush");
  network.run(Tensor<float>({2, 4}));
  CHECK(FakeDriver::calls_of("clFlush") - flushes == 2);

  const Setting both("TENON_VULKAN_LIBRARY", FakeDriver::path());
  CHECK(Context("gpu").device() == "vulkan:0");
  driver.set_fault("Adreno");
  CHECK(Context("gpu").device() == "opencl:0");
}

TEST_CASE("a new input size compiles and tunes nothing", "[.gpu][large]") {
  Random random(109);
  Model model;
  auto x =
      model.conv2d(model.input("image", {1, 3, -1, -1}), random.tensor({16, 3, 3, 3}), random.tensor({16}), {2, 1});
  x = model.add(x, model.conv2d(model.relu(x), random.tensor({16, 16, 3, 3}, -0.1, 0.1), {}, {1, 1}));
  x = model.max_pool(model.conv2d(x, random.tensor({16, 1, 3, 3}), {}, {1, 1, 1, 16}));
  const auto features = model.reshape(x, {16, -1}), tokens = model.permute(features, {1, 0});
  model.output("mixed", model.matmul(model.softmax(model.matmul(tokens, features)), tokens));
  model.output("pooled", model.global_average_pool(x));

  const TemporaryFolder folder;
  const Context context(options_with_cache(folder.path(), 60));
  const Network network(context, model);
  const auto kernels_and_layers = [&] {
    const GpuActivity activity = context.gpu_activity();
    return Shape{activity.kernels_compiled + activity.kernels_from_cache, activity.layers_tuned};
  };
  network.run({random.tensor({1, 3, 16, 16})});
  const Shape after_first = kernels_and_layers();
  for (const Size2 size : {Size2(13, 19), Size2(96, 100), Size2(12, 33)}) {
    CAPTURE(size.height, size.width);
    const auto image = random.tensor({1, 3, size.height, size.width}, -0.2, 0.2);
    const Outputs actual = network.run({image}), expected = Network(model).run({image});
    CHECK(kernels_and_layers() == after_first);
    for (const int port : {0, 1}) CHECK(relative_error(actual[port], expected[port]) < 2e-4);
  }
}

TEST_CASE("MoltenVK before 1.3 is refused", "[.gpu][fake]") {
  if (!is_vulkan()) return;
  const FakeDriver driver;
  driver.set_fault("old MoltenVK");
  CHECK_ERROR(Context("vulkan"), "MoltenVK is older than 1.3");
  driver.set_fault("new MoltenVK");
  CHECK(!Context("vulkan").gpu_name().empty());
}

TEST_CASE("halves are stored to the nearest, with ties to even", "[.gpu]") {
  std::vector<float> values{65519.996F, 65520, 1e10F, -1e10F};
  for (std::uint16_t bits = 0; bits < 0x7BFF; ++bits) {  // between each half and the next
    const float low = half::from_bits(bits), step = half::from_bits(static_cast<std::uint16_t>(bits + 1)) - low;
    values.insert(values.end(), {low + step / 2, -low - step / 2, low + step * 0.75F, low + step / 4});
  }
  for (const std::size_t count : {values.size(), values.size() - 1}) {  // in quads, and one by one
    const TensorView<const float> x(values.data(), {count});
    CHECK(same_bits(cast<half>(*gpu_under_test(), x), cast<half>(reference(), x)));
  }
}

TEST_CASE("an arena spans several buffers, and a tensor that fits none is refused", "[.gpu][fake]") {
  const FakeDriver driver;
  driver.set_fault("shrink");
  const Context context(options_with_cache(""));
  const Model model = small_network({1, 3, -1, -1});
  const auto image = Random(98).tensor({1, 3, 150, 150});
  const Network network(context, model);
  CHECK(network.plan({image.shape()}).arena_bytes > 2 << 20);
  CHECK(relative_error(network.run(image), Network(model).run(image)) < 1e-4);
  CHECK_ERROR(network.run(Tensor<float>({1, 3, 200, 200})), "buffers hold 1048576");
  CHECK_ERROR(Tensor<float>({300'000}).to(context), "buffers hold 1048576");
}

TEST_CASE("'gpu' takes hardware, which has its own defaults and staged transfers", "[.gpu][fake][large]") {
  const FakeDriver driver;
  if (contains(gpu().gpu_name(), "software")) CHECK_ERROR(Context("gpu"), "never means a software driver");
  driver.set_fault("pose");
  ContextOptions options{"gpu", 1};
  options.tuning_seconds = 0;
  const Context context(options);
  CHECK(contains(context.gpu_name(), "discrete"));
  CHECK(contains(prepare_matmul(context, {2048, 2048}, {2048, 2048}).algorithm(), "local"));
  const Model model = small_network({1, 3, 20, 20});
  CHECK(contains(Network(context, model).plan().steps.at(0).algorithm, "fixed sizes"));
  CHECK(!contains(Network(context, small_network({1, 3, -1, -1})).plan({{1, 3, 20, 20}}).steps.at(0).algorithm,
                  "fixed sizes"));
  const auto image = Random(99).tensor({1, 3, 20, 20});
  CHECK(relative_error(Network(context, model).run(image), Network(model).run(image)) < 1e-4);
  const auto larger_than_staging = Random(99).tensor({5'000'001});
  CHECK(larger_than_staging.to(context).to_host() == larger_than_staging);
}

/// With a residual and a concatenation, so that a split has several tensors to move, some of them half written.
Model branching_network() {
  Random random(101);
  Model model;
  const auto x = model.conv2d(model.input("image", {1, 3, 8, 8}), random.tensor({8, 3, 3, 3}), {}, {1, 1});
  const auto y = model.add(model.conv2d(model.softmax(x, 1), random.tensor({8, 8, 1, 1})), x);
  const auto both = model.concat({model.max_pool(x), model.average_pool(y)}, 1);
  model.output("pooled", both);
  model.output("scores", model.global_average_pool(both));
  return model;
}

/// Stands in for the measurements of "auto", and for its cache.
struct FixedCalibration final : detail::Calibration {
  const detail::Rates& rates() const override { return fixed; }
  std::string recall(const std::string&) const override { return choice; }
  void remember(const std::string&, const std::string&) const override {}

  detail::Rates fixed{{1, 1}, {1000, 100, 10, 0.1}};
  std::string choice = "ccggg As the test says.";
};

/// "auto" on the GPU under test, which remembers a 'c' or a 'g' for each step.
Context with_partition(const std::string& sides) {
  const auto calibration = std::make_shared<FixedCalibration>();
  calibration->choice = sides + " As the test says.";
  auto device = std::make_shared<detail::Device>(detail::backend_of(gpu()));
  device->kind = detail::Device::Kind::automatic;
  device->gpu = detail::Access::backend(gpu());
  device->calibration = calibration;
  return detail::make<Context>(std::shared_ptr<const detail::Device>(device));
}

TEST_CASE("a network gives the same results however it is split", "[.gpu][large]") {
  const Model model = branching_network();
  const auto image = Random(102).tensor({1, 3, 8, 8});
  const Outputs expected = Network(reference(), model).run({image});
  for (const std::string sides : {"c", "gc", "cg", "ggc", "cgg", "gcc", "ccggg", "gggcc"}) {
    CAPTURE(sides);
    const Network network(with_partition(sides), model);
    const PlanSummary plan = network.plan();
    for (std::size_t step = 0; step < plan.steps.size(); ++step)
      CHECK((plan.steps[step].device == "cpu") == (sides[step % sides.size()] == 'c'));
    const Outputs actual = network.run({image});
    for (const int port : {0, 1}) CHECK(relative_error(actual[port], expected[port]) < 1e-5);
  }
}

TEST_CASE("'auto' measures a network once, and sends single operations where they pay", "[.gpu][fake][large]") {
  const FakeDriver driver;
  if (contains(gpu().gpu_name(), "software")) CHECK(Context("auto").device() == "cpu");
  driver.set_fault("pose");
  const TemporaryFolder folder;
  ContextOptions options{"auto", 1};
  options.cache_dir = folder.path();
  options.tuning_seconds = 0;
  const Model model = branching_network();
  const auto image = Random(103).tensor({1, 3, 8, 8});
  const Network measured(Context(options), model), recalled(Context(options), model);
  const std::string choice = measured.plan().choice;
  CHECK((contains(choice, " ms for cpu") && contains(choice, text(" ms for ", gpu().device()))));
  CHECK(recalled.plan().choice == choice + " That was measured earlier, and is in the cache.");
  CHECK(recalled.context().gpu_activity().submissions == 0);
  const Outputs expected = Network(model).run({image});
  CHECK(relative_error(recalled.run({image})[1], expected[1]) < 1e-5);

  auto device = std::make_shared<detail::Device>(detail::backend_of(measured.context()));
  device->calibration = std::make_shared<FixedCalibration>();
  const auto context = detail::make<Context>(device);
  const auto uses_gpu = [&](const std::function<void()>& work) {
    const Index before = context.gpu_activity().submissions;
    work();
    return context.gpu_activity().submissions > before;
  };
  const Tensor<float> small({8, 8}), large({160, 160});
  CHECK(!uses_gpu([&] { matmul(context, small, small); }));
  CHECK(!uses_gpu([&] { relu(context, large); }));
  CHECK(!uses_gpu([&] { matmul(context, cast<double>(large), cast<double>(large)); }));
  CHECK(uses_gpu([&] { matmul(context, large, large); }));
  CHECK(uses_gpu([&] { relu(small.to(context)); }));
  const Network split(context, model);
  CHECK((split.plan().steps.at(1).device == "cpu" && split.plan().steps.at(2).device == gpu().device()));
  CHECK(relative_error(split.run({image})[1], expected[1]) < 1e-5);
}

TEST_CASE("a machine with no sign of a GPU is told from a board and a desktop") {
  const TemporaryFolder server, board;
  server.write("dev/null", "");
  server.write("sys/bus/pci/devices/0000:00:01.0/class", "0x020000\n");
  CHECK(!detail::gpu::may_have_hardware(server.path()));
  server.write("sys/bus/pci/devices/0000:00:02.0/class", "0x030200\n");
  board.write("dev/mali0", "");
  CHECK((detail::gpu::may_have_hardware(server.path()) && detail::gpu::may_have_hardware(board.path())));
}

TEST_CASE("a missing device says what there is, what was tried and what to do", "[.gpu][fake]") {
  const std::string api = gpu().device().substr(0, 6);
  CHECK_ERROR(Context(api + ":99"), "there is only " + api + ":0");
  const char* const name = is_vulkan() ? "TENON_VULKAN_LIBRARY" : "TENON_OPENCL_LIBRARY";
  const Setting absent(name, "/nowhere/driver.so");
  CHECK_ERROR(Context(api), text("tried only /nowhere/driver.so (not found), as ", name, " asks"));
  if (!is_vulkan()) return;
  ContextOptions options{api};
  options.vulkan_entry = reinterpret_cast<void (*)()>(FakeDriver::symbol("vkGetInstanceProcAddr"));
  CHECK(multiplies_rightly(Context(options)));
}

TEST_CASE("a vendor library with no symlink is found in its own folder", "[.gpu][fake]") {
  const TemporaryFolder root;
  root.write("usr/lib/aarch64-linux-gnu/libOpenCL.so.1", "not a library");
  root.write("usr/lib64/libOpenCL.so.9", "not one either");
  detail::gpu::Search<> search{
      "TENON_UNSET", {"libabsent.so.1"}, {"libOpenCL.so"}, "Install it", [](const detail::gpu::Library&) {
        return std::vector<detail::gpu::Candidate>(1);
      }};
  const std::string problem = search.run(root.path()).problem;
  CAPTURE(problem);
  for (const char* part : {"libabsent.so.1 (not found)", "aarch64-linux-gnu/libOpenCL.so.1 (",
                           "Install it, or name the library in TENON_UNSET"})
    CHECK(contains(problem, part));
  const std::string vendor = root.write("usr/lib64/mwv207/libOpenCL.so.3.0.0", "");
  std::filesystem::copy_file(FakeDriver::path(), vendor, std::filesystem::copy_options::overwrite_existing);
  CHECK(search.run(root.path()).library == vendor);
}

}  // namespace
}  // namespace test

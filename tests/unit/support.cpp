#include "support.hpp"

#include <filesystem>
#include <fstream>
#include <tenon/base/environment.hpp>

#include "fenced_pages.hpp"

namespace test {
namespace {

constexpr std::byte poison_byte{0xFF};  // a NaN in every floating-point type

#if defined(__x86_64__) || defined(__i386__)
constexpr bool is_x86 = true;
#else
constexpr bool is_x86 = false;
#endif

ContextPairs contexts_for(std::initializer_list<const char*> caps) {
  ContextPairs found;
  for (const char* isa : caps) {
    const Context serial({"cpu", 1, isa});
    if (serial.isa() == isa) {
      found.emplace_back(serial, Context({"cpu", 3, isa}));
    } else {
      WARN("skipped: this processor or build has no " << isa);
    }
  }
  return found;
}

Tensor<double> as_doubles(const AnyView& tensor) { return cast<double>(reference(), tensor); }

/// The next few variants in turn, so that each meets many cases. TENON_TEST_EVERY_VARIANT gives each all of them.
std::vector<std::string> next_variants(const Context& gpu) {
  static std::size_t turn = 0;
  std::vector<std::string> all = detail::backend_of(gpu).accelerator->variants();
  if (!variable("TENON_TEST_EVERY_VARIANT").empty()) return all;
  turn += 2;
  return {all[turn % all.size()], all[(turn + 1) % all.size()]};
}

void check_on_gpu(const Context& gpu, const std::vector<AnyView>& inputs, const Guarded& output,
                  const AnyTensor& expected, double tolerance, const Operation& operation) {
  const bool has_doubles = inputs[0].type() == DataType::float64 || expected.type() == DataType::float64;
  if (has_doubles) {
    CHECK_ERROR(operation(gpu, output.view(), inputs), "does not compute on float64");
    return;
  }
  // Both APIs allow a few units in the last place for each division, and sums run in longer chains.
  if (tolerance > 0) tolerance = std::max(tolerance, 2e-6);
  std::vector<std::string> variants = next_variants(gpu);
  variants.emplace_back();
  for (const std::string& variant : variants) {
    CAPTURE(gpu.device(), variant);
    output.poison();
    const std::string error = error_from([&] { operation(gpu.with_gpu_variant(variant), output.view(), inputs); });
    REQUIRE(error == "(no error)");
    REQUIRE(relative_error(output.view(), expected) <= tolerance);
    REQUIRE(output.gaps_are_untouched());
  }
}

}  // namespace

Index Random::near_tile_edge(Index limit) {
  const auto unit = among<Index>({1, 2, 4, 5, 6, 8, 16, 32, 48, 64});
  return std::clamp<Index>(unit * between(1, std::max<Index>(limit / unit, 1)) + between(-1, 1), 1, limit);
}

Axes Random::order(int rank) {
  Axes axes = detail::all_axes(rank);
  for (int axis = 1; axis < rank; ++axis) std::swap(axes[axis], axes[between(0, axis)]);
  return axes;
}

Activation Random::activation() {
  return among<Activation>({{},
                            {},
                            Activation::relu(),
                            Activation::relu6(),
                            Activation::leaky_relu(0.1),
                            Activation::hard_swish(),
                            Activation::swish()});
}

Guarded::Guarded(DataType type, const Shape& shape, Random& random) {
  const bool plain = random.one_in(2);
  Shape outer = shape;
  for (int axis = 0; axis < shape.rank() && !plain; ++axis) outer[axis] += random.one_in(3) ? random.between(1, 3) : 0;
  desc_ = detail::dense(type, outer,
                        plain || random.one_in(2) ? detail::all_axes(shape.rank()) : random.order(shape.rank()));
  desc_.shape = shape;
  Index span = shape.elements() > 0 ? 1 : 0;
  for (int axis = 0; axis < shape.rank() && span > 0; ++axis) span += (shape[axis] - 1) * desc_.strides[axis];
  bytes_ = span * detail::element_size(type);

  const FencedPages pages(detail::to_size(bytes_));
  pages_ = pages.first;
  first_ = pages_.get() + (random.one_in(4) ? 0 : detail::to_index(pages.bytes) - bytes_);
  poison();
}

Guarded::Guarded(const AnyView& values, Random& random) : Guarded(values.type(), values.shape(), random) {
  copy_into(reference(), view(), values);
}

AnyMutableView Guarded::view() const {
  return detail::visit_type(desc_.type, [&](auto zero) -> AnyMutableView {
    return TensorView<decltype(zero)>(reinterpret_cast<decltype(zero)*>(first_), desc_.shape, desc_.strides);
  });
}

void Guarded::poison() const { std::fill_n(first_, bytes_, poison_byte); }

bool Guarded::gaps_are_untouched() const {
  std::vector<std::byte> copy(first_, first_ + bytes_);
  const std::vector<std::byte> one(sizeof(double), poison_byte);
  if (bytes_ > 0)
    detail::copy_elements(detail::broadcast_to(detail::dense(desc_.type, {}), desc_.shape), one.data(), desc_,
                          copy.data());
  return std::count(copy.begin(), copy.end(), poison_byte) == bytes_;
}

const Context& reference() {
  static const Context context("reference");
  return context;
}

const ContextPairs& cpu_contexts() {
  static const auto contexts =
      is_x86 ? contexts_for({"scalar", "sse2", "avx2", "avx512"}) : contexts_for({"scalar", "neon"});
  return contexts;
}

const ContextPairs& integer_contexts() {
  static const auto contexts = [] {
    ContextPairs all = cpu_contexts();
    for (const auto& pair : is_x86 ? contexts_for({"avx-vnni", "vnni"}) : contexts_for({"dotprod", "i8mm"}))
      all.push_back(pair);
    return all;
  }();
  return contexts;
}

std::vector<Context> cpu_devices() {
  std::vector<Context> devices{reference()};
  for (const auto& contexts : cpu_contexts()) devices.push_back(contexts.first);
  return devices;
}

std::string variable(const char* name) { return detail::environment(name); }

const std::optional<Context>& gpu_under_test() {
  // Not a plain static: that would be released after the driver's thread-locals, which Oclgrind goes on writing to.
  thread_local const auto gpu = []() -> std::optional<Context> {
    ContextOptions options{variable("TENON_TEST_GPU")};
    options.tuning_seconds = 0;
    if (options.device.empty()) return std::nullopt;
    const Context context(options);
    REQUIRE(contains(context.gpu_name(), variable("TENON_TEST_GPU_NAME")));
    return context;
  }();
  return gpu;
}

std::vector<Context> devices_under_test() { return gpu_under_test() ? std::vector{*gpu_under_test()} : cpu_devices(); }

std::string name_of(const Context& context) { return text(context.device(), ' ', context.isa()); }

double relative_error(const AnyView& actual, const AnyView& expected) {
  constexpr double infinite = std::numeric_limits<double>::infinity();
  if (actual.shape() != expected.shape()) return infinite;
  const Tensor<double> got = as_doubles(actual), wanted = as_doubles(expected);
  double error = 0, largest = 1e-30;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (std::isfinite(got[i]) && std::isfinite(wanted[i])) {
      error = std::max(error, std::abs(got[i] - wanted[i]));
      largest = std::max(largest, std::abs(wanted[i]));
    } else if (got[i] != wanted[i] && !(std::isnan(got[i]) && std::isnan(wanted[i]))) {
      return infinite;
    }
  }
  return error / largest;
}

bool same_bits(const AnyView& a, const AnyView& b) {
  const detail::DenseStorage first(detail::raw_of(a)), second(detail::raw_of(b));
  return a.type() == b.type() && a.shape() == b.shape() &&
         std::equal(first.data(), first.data() + first.bytes(), second.data());
}

void check_against_reference(Random& random, const std::vector<AnyView>& inputs, DataType output_type,
                             const Shape& output_shape, double tolerance, const Operation& operation) {
  AnyTensor expected(output_type, output_shape);
  operation(reference(), expected, inputs);

  std::vector<Guarded> guarded;
  std::vector<AnyView> views;
  std::string strides;
  for (const AnyView& input : inputs) {
    views.push_back(guarded.emplace_back(input, random).view());
    strides += text(input.shape(), " by ", views.back().strides(), ", ");
  }
  const Guarded output(output_type, output_shape, random);
  INFO(strides << "to " << output_shape << " by " << output.view().strides());
  if (gpu_under_test()) return check_on_gpu(*gpu_under_test(), views, output, expected, tolerance, operation);
  const bool has_quantized = detail::is_quantized_type(inputs[0].type()) || detail::is_quantized_type(output_type);
  for (const auto& [serial, threaded] : has_quantized ? integer_contexts() : cpu_contexts()) {
    INFO(name_of(serial));
    output.poison();
    operation(serial, output.view(), views);
    REQUIRE(relative_error(output.view(), expected) <= tolerance);
    const auto from_one_thread = detail::make<AnyTensor>(detail::DenseStorage(detail::raw_of(output.view())));
    REQUIRE(output.gaps_are_untouched());
    output.poison();
    operation(threaded, output.view(), views);
    REQUIRE(same_bits(output.view(), from_one_thread));
  }
}

std::string error_from(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

bool contains(const std::string& whole, const std::string& part) { return whole.find(part) != std::string::npos; }

TemporaryFolder::TemporaryFolder()
    : path_((std::filesystem::temp_directory_path() / text("tenon-", std::random_device()())).generic_string()) {
  REQUIRE(std::filesystem::create_directory(path_));
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TemporaryFolder::write(const std::string& name, const std::string& contents) const {
  const std::filesystem::path file = path_ + '/' + name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << contents;
  return file.string();
}

}  // namespace test

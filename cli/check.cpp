// tenon check
#include <cmath>
#include <functional>
#include <set>

#include "common.hpp"

namespace cli {
namespace {

using tenon::Context;
using tenon::Index;
using tenon::Shape;
using tenon::Tensor;

// Shares of the largest expected magnitude. Both leave room for Winograd's method in float.
constexpr double kernel_tolerance = 2e-4, layer_tolerance = 2e-3;
// For halves and quantised values. One that rounds the other way moves all that follows, so a model's error is a root
// mean square.
constexpr double rounding_tolerance = 2e-2;

double relative_error(const tenon::AnyView& actual, const tenon::AnyView& expected, bool on_average) {
  if (actual.shape() != expected.shape()) return INFINITY;
  const auto got = tenon::cast<double>(actual), wanted = tenon::cast<double>(expected);
  double error = 0, largest = 1e-3;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]))) continue;
    if (!std::isfinite(got[i] - wanted[i])) return INFINITY;
    const double gap = std::abs(got[i] - wanted[i]);
    error = on_average ? error + gap * gap / static_cast<double>(got.size()) : std::max(error, gap);
  }
  for (const double value : wanted) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  return (on_average ? std::sqrt(error) : error) / largest;
}

/// Stops at the first that differs.
class Checker {
 public:
  explicit Checker(const Context& context) : context_(context) {}

  void allow(double tolerance, bool on_average = false) {
    tolerance_ = tolerance;
    on_average_ = on_average;
  }

  void compare(const std::string& subject, const std::string& algorithm, const tenon::AnyView& actual,
               const tenon::AnyView& expected) {
    const double error = relative_error(actual, expected, on_average_);
    if (error > tolerance_)
      fail(subject, " (", algorithm, ") differs from the reference on ", describe(context_), " by ", error,
           " of its largest value, after ", checks_.size(), " that agree: update the driver, or use another device");
    worst_ = std::max(worst_, error);
    checks_.push_back({{"name", subject}, {"algorithm", algorithm}, {"error", error}});
  }

  void report(const SharedFlags& flags) const {
    if (flags.json) return print({{"device", context_.device()}, {"checks", checks_}, {"largest_error", worst_}});
    results() << "All " << checks_.size() << " checks agree with the reference on " << printable(describe(context_))
              << ". The largest error is " << worst_ << " of the largest value.\n";
  }

 private:
  Context context_;
  double tolerance_ = 0, worst_ = 0;
  bool on_average_ = false;
  Json checks_ = Json::array();
};

Tensor<float> random(const Shape& shape) {
  static std::uint32_t seed = 0;
  return tenon::random_tensor(tenon::DataType::float32, shape, ++seed).as<float>();
}

struct Probe {
  std::string name;
  Shape input;
  std::function<tenon::PreparedOp<float>(const Context&, const Shape&)> prepare;
  std::string family = {};  ///< the start of the names of the variants that apply to it
};

Probe convolution(const char* name, const Shape& image, const Shape& weights, tenon::ConvOptions options,
                  const char* family) {
  options.layout = tenon::Layout::nhwc;
  return {name, image,
          [options, w = random(weights), bias = random({weights[0]})](const Context& on, const Shape& x) {
            return prepare_conv2d(on, x, w, bias, options);
          },
          family};
}

/// Sizes that end partway through a tile, with several tiles each way.
std::vector<Probe> probes() {
  using tenon::Activation;
  const Activation relu = Activation::relu();
  const tenon::PoolOptions pooling{3, 2, 1, 1, false, false, tenon::Layout::nhwc};
  std::vector<Probe> all{
      {"matrix product",
       {133, 52},
       [b = random({52, 140})](const Context& on, const Shape& a) { return prepare_matmul(on, a, b); },
       "tile"},
      convolution("3x3 convolution", {1, 23, 13, 12}, {36, 12, 3, 3}, {{2, 1}, 1, 1, 1, relu}, "tile"),
      convolution("grouped convolution", {2, 7, 6, 6}, {10, 3, 2, 2}, {1, 0, 2, 2}, "tile"),
      convolution("Winograd convolution", {1, 9, 14, 20}, {24, 20, 3, 3}, {1, 1, 1, 1, relu}, "Winograd"),
      convolution("depthwise convolution", {1, 9, 11, 24}, {24, 1, 3, 3}, {1, 1, 1, 24, relu}, "depthwise"),
      convolution("dilated depthwise convolution", {1, 9, 11, 5}, {10, 1, 3, 2}, {2, 1, 2, 5}, "depthwise"),
      {"transposed convolution",
       {1, 8, 5, 6},
       [w = random({8, 4, 3, 3})](const Context& on, const Shape& x) {
         return prepare_conv_transpose2d(on, x, w, {}, {{2, 1}});
       }},
      {"max pooling",
       {1, 11, 12, 8},
       [=](const Context& on, const Shape& x) { return prepare_max_pool(on, x, pooling); }},
      {"average pooling",
       {1, 3, 30, 31},
       [](const Context& on, const Shape& x) { return prepare_average_pool(on, x, {7}); }},
      {"global pooling",
       {2, 5, 9, 9},
       [](const Context& on, const Shape& x) { return prepare_global_average_pool(on, x); }},
      {"resize",
       {1, 3, 9, 10},
       [](const Context& on, const Shape& x) {
         return prepare_resize(on, x, {14, 7});
       }},
      {"long sum", {20000, 2}, [](const Context& on, const Shape& x) { return prepare_sum(on, x, 0); }},
      {"maximum", {7, 300}, [](const Context& on, const Shape& x) { return prepare_reduce_max(on, x, 1); }},
      {"softmax", {5, 1000}, [](const Context& on, const Shape& x) { return prepare_softmax(on, x); }},
  };
  for (const auto& [name, activation] : {std::pair("relu", relu),
                                         {"swish", Activation::swish()},
                                         {"hard_swish", Activation::hard_swish()},
                                         {"tanh", Activation::tanh()},
                                         {"gelu", Activation::gelu()}})
    all.push_back({name, {50, 20}, [activation = activation](const Context& on, const Shape& x) {
                     return prepare_activate(on, x, activation);
                   }});
  return all;
}

/// They must give the reference's very bits.
void check_integer_kernels(const Context& context, Checker& checker) {
  const auto quantized = [](const Shape& shape) {
    return tenon::quantize<std::int8_t>({}, random(shape), {1 / 128.0F, 0});
  };
  const Tensor<std::int8_t> image = quantized({1, 9, 11, 40});
  checker.allow(0);
  for (const auto& [name, groups, zero] : {std::tuple("int8 convolution", 1, 0),
                                           {"int8 convolution with a zero point", 1, 9},
                                           {"int8 depthwise convolution", 40, 0}}) {
    const auto prepare = [&, weights = quantized({40, 40 / groups, 3, 3}),
                          options = tenon::ConvOptions{1, 1, 1, groups, {}, tenon::Layout::nhwc},
                          quantization = tenon::ProductQuantization{
                              {0.1F, -7}, {{0.01F, zero}}, {groups == 1 ? 2.0F : 0.3F, 3}}](const Context& on) {
      return tenon::prepare_quantized_conv2d<std::int8_t>(on, image.shape(), weights, {}, quantization, options);
    };
    auto op = prepare(context);
    checker.compare(name, op.algorithm(), op.run(image), prepare(Context("reference")).run(image));
  }
}

/// Between two others, a layer has halves on both sides in fp16, which some variants need.
tenon::Model between_convolutions() {
  tenon::Model model;
  auto x = model.conv2d(model.input("x", {1, 4, 25, 13}), random({24, 4, 1, 1}));
  x = model.conv2d(x, random({72, 24, 3, 3}), random({72}), {{2, 1}, 1, 1, 1, tenon::Activation::relu()});
  model.output("y", model.conv2d(x, random({4, 72, 1, 1})));
  return model;
}

tenon::Model attention() {
  tenon::Model model;
  const auto x = model.input("x", {2, 70, 24});
  const auto keys = model.permute(model.matmul(x, random({24, 24})), {0, 2, 1});
  model.output("y", model.matmul(model.softmax(model.matmul(x, keys)), x));
  return model;
}

/// Checks one subject on a device, and returns its algorithm.
using CheckOn = std::function<std::string(const Context&)>;

/// Takes each subject through the variants that apply to it, and knows which have not run yet.
class Variants {
 public:
  explicit Variants(const Context& context)
      : context_(context), all_(context.gpu_variants()), unchecked_(all_.begin(), all_.end()) {}

  /// `family` is the start of their names, or "tile".
  void check(const std::string& family, const CheckOn& check_on, bool only_unchecked = false) {
    check_on(context_);
    for (const std::string& variant : all_) {
      const auto starts_with = [&](const std::string& start) { return variant.rfind(start, 0) == 0; };
      const bool is_tile = starts_with("local") || starts_with("register") || starts_with("matrices");
      const bool applies = starts_with("fixed") || (family == "tile" ? is_tile : starts_with(family));
      if (family.empty() || !applies || (only_unchecked && unchecked_.count(variant) == 0)) continue;
      if (check_on(context_.with_gpu_variant(variant)).find(variant) != std::string::npos) unchecked_.erase(variant);
    }
  }

  void note_those_left() const {
    for (const std::string& variant : unchecked_)
      note("Skipped " + variant + ": this device cannot run it, so it is never used.");
  }

 private:
  Context context_;
  std::vector<std::string> all_;
  std::set<std::string> unchecked_;
};

CheckOn network_check(const std::string& name, const tenon::Model& model, Checker& checker) {
  const Tensor<float> input = random(*model.inputs()[0].shape),
                      expected = tenon::Network(Context("reference"), model).run(input);
  return [=, &checker](const Context& device) {  // NOLINT(bugprone-exception-escape): its copies may allocate
    const tenon::Network network(device, model);
    std::string algorithm = network.plan().steps.at(1).algorithm;
    show_progress("checking " + name + ": " + algorithm);
    checker.compare(name, algorithm, network.run(input), expected);
    return algorithm;
  };
}

void check_kernels(const Context& context, Checker& checker) {
  check_integer_kernels(context, checker);
  checker.allow(context.precision() == tenon::Precision::fp32 ? kernel_tolerance : rounding_tolerance);
  const Context reference("reference");
  Variants variants(context);
  for (const Probe& probe : probes()) {
    const Tensor<float> input = random(probe.input), expected = probe.prepare(reference, probe.input).run(input);
    const auto check_on = [&](const Context& device) {
      auto op = probe.prepare(device, probe.input);
      show_progress("checking " + probe.name + ": " + op.algorithm());
      checker.compare(probe.name, op.algorithm(), op.run(input), expected);
      return op.algorithm();
    };
    variants.check(probe.family, check_on);
  }
  variants.check("attention", network_check("attention", attention(), checker));
  if (context.precision() == tenon::Precision::fp16)
    variants.check("tile", network_check("convolution of halves", between_convolutions(), checker),
                   /*only_unchecked=*/true);
  variants.note_those_left();
}

/// Asks for the result of each step, which leaves the fusion of layers as it is in a real run.
void check_layers(const Context& context, SharedFlags flags, const CheckArguments& arguments, Checker& checker) {
  flags.float_activations |= !context.gpu_name().empty();  // as a GPU has them, so that the reference does too
  const tenon::Model model = open_model(arguments.model, flags);
  const tenon::PlanSummary plan = tenon::Network(context, model).plan(input_shapes(model.inputs(), arguments.shapes));
  plan.precision.empty() ? checker.allow(layer_tolerance) : checker.allow(rounding_tolerance, /*on_average=*/true);
  SharedFlags probing = flags;
  probing.outputs.clear();
  std::vector<std::pair<std::string, std::string>> checks;  // the subject and the algorithm of each
  for (auto step = plan.steps.begin(); step != plan.steps.end(); ++step) {
    const auto has_same_result = [&](const auto& later) { return later.output_name == step->output_name; };
    if (step->output_name.empty() || std::any_of(step + 1, plan.steps.end(), has_same_result)) continue;
    probing.outputs.push_back(step->output_name);
    checks.emplace_back(text("layer '", step->last_layer, '\''), step->algorithm);
  }
  for (const tenon::TensorInfo& output : model.outputs()) {
    probing.outputs.push_back(output.name);
    checks.emplace_back(text("output '", output.name, '\''), "as it is returned");
  }
  const tenon::Model probe = open_model(arguments.model, probing);

  const std::vector<tenon::AnyTensor> tensors = random_inputs(plan);
  const std::vector<tenon::Input> inputs(tensors.begin(), tensors.end());
  const tenon::Outputs actual = tenon::Network(context, probe).run(inputs);
  show_progress("running the reference, which is slow");
  const tenon::Outputs expected = tenon::Network(Context("reference"), probe).run(inputs);
  for (std::size_t i = 0; i < actual.size(); ++i)
    checker.compare(checks[i].first, checks[i].second, actual[i], expected[i]);
}

}  // namespace

void check(const SharedFlags& flags, const CheckArguments& arguments) {
  const Context context = open_context(flags);
  if (context.device() == "auto" && arguments.model.empty())
    fail("'auto' has no kernels of its own: check cpu, and then gpu");
  Checker checker(context);
  arguments.model.empty() ? check_kernels(context, checker) : check_layers(context, flags, arguments, checker);
  checker.report(flags);
}

}  // namespace cli

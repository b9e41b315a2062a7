// The definitions of tenon.h.
#include "boundary.hpp"

using namespace tenon;     // NOLINT(google-build-using-namespace)
using namespace tenon::c;  // NOLINT(google-build-using-namespace)

static_assert(TENON_UINT16 == static_cast<int>(DataType::uint16) && TENON_ANY16 == static_cast<int>(Precision::any16) &&
              TENON_YV12 == static_cast<int>(PixelFormat::yv12) &&
              TENON_LETTERBOX == static_cast<int>(Fit::letterbox) &&
              TENON_BT709_FULL == static_cast<int>(YuvColors::bt709_full));

struct tenon_context {
  Context context;
};

struct tenon_model {
  explicit tenon_model(Model loaded) : model(std::move(loaded)) {
    for (const std::string& label : model.metadata().labels) labels.push_back(label.c_str());
    for (const auto& [key, value] : model.metadata().properties) {
      keys.push_back(key.c_str());
      values.push_back(value.c_str());
    }
  }
  tenon_model(const tenon_model&) = delete;
  tenon_model& operator=(const tenon_model&) = delete;

  Model model;
  std::vector<const char*> labels, keys, values;
};

struct tenon_network {
  Network network;
};

struct tenon_state {
  Session session;
};

struct tenon_results {
  Outputs outputs;
  Network network;  ///< which has their names
};

struct tenon_plan {
  explicit tenon_plan(PlanSummary planned) : summary(std::move(planned)) {
    for (const PlanSummary::Step& step : summary.steps) {
      std::string& joined = operations.emplace_back();
      for (const std::string& operation : step.operations) joined += (joined.empty() ? "" : "+") + operation;
    }
  }

  PlanSummary summary;
  std::vector<std::string> operations;
};

namespace {

LoadOptions load_options_of(const tenon_load_options* pointer) {
  LoadOptions options;
  if (!pointer) return options;
  const tenon_load_options& set = read(pointer, "options");
  for (std::size_t i = 0; i < set.output_count; ++i)
    options.outputs.emplace_back(&given((&given(set.outputs, "outputs"))[i], "the name of an output"));
  options.weights = text_or_none(set.weights);
  options.bundled_model = text_or_none(set.bundled_model);
  if (set.max_bytes != 0) options.limits.bytes = set.max_bytes;
  return options;
}

void describe_port(const TensorInfo& info, tenon_port* port) {
  const Quantization steps = info.quantization.value_or(Quantization{0, 0});
  write(port, "port",
        {0, info.name.c_str(), static_cast<tenon_type>(info.type), info.shape ? info.shape->size() : 0,
         info.shape ? info.shape->begin() : nullptr, steps.scale, steps.zero_point});
}

std::vector<Input> inputs_of(const tenon_tensor* tensors, std::size_t count) {
  return each_of(tensors, count, "inputs",
                 [](const tenon_tensor& one) { return Input(text_or_none(one.name), view_of(one)); });
}

/// Calls `run` with the state's Session or, if there is none, with the Network.
template <class Run>
auto with_runner(const tenon_network* network, tenon_state* state, const Run& run) {
  const Network& own = given(network, "network").network;
  if (!state) return run(own);
  // Copies of a network share their description.
  if (&state->session.network().inputs() != &own.inputs()) fail("this state was made for another network");
  return run(state->session);
}

PreprocessOptions preprocess_options_of(const tenon_preprocess_options* pointer) {
  PreprocessOptions options;
  if (!pointer) return options;
  const tenon_preprocess_options& set = read(pointer, "options");
  if (std::all_of(set.scale, set.scale + 3, [](float scale) { return scale == 0; }))
    fail("with a scale of 0, every value would be 0: fill the options in with tenon_preprocess_defaults first");
  options.fit = enumerator(set.fit, Fit::letterbox, "tenon_fit");
  options.antialias = set.antialias != 0;
  std::copy_n(set.mean, 3, options.mean.begin());
  std::copy_n(set.scale, 3, options.scale.begin());
  options.channels = enumerator(set.channels, PixelFormat::yv12, "tenon_pixel_format");
  options.layout = set.channels_last != 0 ? Layout::nhwc : Layout::nchw;
  options.bar_level = set.bar_level;
  if (set.quantized_scale != 0) options.quantization = Quantization{set.quantized_scale, set.zero_point};

  const auto [left, top, width, height] = set.region;
  const auto is_whole = [](float pixels) { return std::abs(pixels) <= 1 << 24 && pixels == std::floor(pixels); };
  if (set.angle != 0 || !std::all_of(set.region, set.region + 4, is_whole)) {
    options.rotated_region = RotatedRectangle{{left + width / 2, top + height / 2}, height, width, set.angle};
  } else if (left != 0 || top != 0 || width != 0 || height != 0) {
    options.region = Rectangle{static_cast<Index>(top), static_cast<Index>(left), static_cast<Index>(height),
                               static_cast<Index>(width)};
  }
  return options;
}

}  // namespace

#define TENON_QUOTED(words) #words
#define TENON_DOTTED(major, minor, patch) TENON_QUOTED(major.minor.patch)

const char* tenon_version() { return TENON_DOTTED(TENON_VERSION_MAJOR, TENON_VERSION_MINOR, TENON_VERSION_PATCH); }

tenon_status tenon_context_create(const tenon_context_options* options, tenon_context** context) {
  return created(context, [&] {
    const tenon_context_options defaults{}, &set = options ? read(options, "options") : defaults;
    ContextOptions wanted{set.device ? set.device : "cpu", set.threads};
    wanted.precision = enumerator(set.precision, Precision::any16, "tenon_precision");
    wanted.allow_cpu_fallback = set.allow_cpu_fallback != 0;
    wanted.cores = text_or_none(set.cores);
    wanted.cache_dir = text_or_none(set.cache_dir);
    wanted.memory_budget = set.memory_budget;
    return tenon_context{Context(wanted)};
  });
}

tenon_status tenon_context_describe(const tenon_context* context, tenon_context_info* info) {
  return guarded([&] {
    const Context& own = given(context, "context").context;
    write(info, "info",
          {0, own.device().c_str(), own.isa().c_str(), own.gpu_name().c_str(), own.threads(),
           static_cast<tenon_precision>(own.precision())});
  });
}

void tenon_context_free(tenon_context* context) { delete context; }

tenon_status tenon_model_load(const char* path, const tenon_load_options* options, tenon_model** model) {
  return created(model, [&] { return load_model(&given(path, "path"), load_options_of(options)); });
}

tenon_status tenon_model_load_memory(const void* bytes, size_t size, const tenon_load_options* options,
                                     tenon_model** model) {
  return created(model, [&] {
    return load_model(&given(static_cast<const char*>(bytes), "bytes"), size, load_options_of(options));
  });
}

tenon_status tenon_model_describe(const tenon_model* model, tenon_model_info* info) {
  return guarded([&] {
    const tenon_model& own = given(model, "model");
    write(info, "info",
          {0, own.model.inputs().size(), own.model.outputs().size(), own.labels.size(), own.labels.data(),
           own.keys.size(), own.keys.data(), own.values.data()});
  });
}

tenon_status tenon_model_input(const tenon_model* model, size_t position, tenon_port* port) {
  return guarded([&] { describe_port(element(given(model, "model").model.inputs(), position, "input"), port); });
}

tenon_status tenon_model_output(const tenon_model* model, size_t position, tenon_port* port) {
  return guarded([&] { describe_port(element(given(model, "model").model.outputs(), position, "output"), port); });
}

void tenon_model_free(tenon_model* model) { delete model; }

tenon_status tenon_network_create(const tenon_context* context, const tenon_model* model, tenon_network** network) {
  return created(
      network, [&] { return tenon_network{Network(given(context, "context").context, given(model, "model").model)}; });
}

tenon_status tenon_network_run_into(const tenon_network* network, tenon_state* state, const tenon_tensor* inputs,
                                    size_t input_count, const tenon_tensor* outputs, size_t output_count) {
  return guarded([&] {
    with_runner(network, state, [&](auto& runner) {
      runner.run_into(each_of(outputs, output_count, "outputs", view_of), inputs_of(inputs, input_count));
    });
  });
}

tenon_status tenon_network_run(const tenon_network* network, tenon_state* state, const tenon_tensor* inputs,
                               size_t input_count, tenon_results** results) {
  return created(results, [&] {
    return tenon_results{
        with_runner(network, state, [&](auto& runner) { return runner.run(inputs_of(inputs, input_count)); }),
        network->network};
  });
}

void tenon_network_free(tenon_network* network) { delete network; }

tenon_status tenon_results_get(const tenon_results* results, size_t position, tenon_tensor* tensor) {
  return guarded([&] {
    const AnyTensor& output = given(results, "results").outputs[position];
    given(tensor, "tensor") = {const_cast<void*>(output.data()),
                               static_cast<tenon_type>(output.type()),
                               output.shape().size(),
                               output.shape().begin(),
                               nullptr,
                               results->network.outputs()[position].name.c_str()};
  });
}

void tenon_results_free(tenon_results* results) { delete results; }

tenon_status tenon_state_create(const tenon_network* network, tenon_state** state) {
  return created(state, [&] { return tenon_state{Session(given(network, "network").network)}; });
}

tenon_status tenon_state_reset(tenon_state* state) {
  return guarded([&] { given(state, "state").session.reset(); });
}

void tenon_state_free(tenon_state* state) { delete state; }

tenon_status tenon_plan_create(const tenon_network* network, const tenon_tensor* inputs, size_t input_count,
                               tenon_plan** plan) {
  return created(plan, [&] {
    const auto shape_of = [](const tenon_tensor& one) { return list_of(one.shape, one.rank); };
    return given(network, "network").network.plan(each_of(inputs, input_count, "inputs", shape_of));
  });
}

tenon_status tenon_plan_describe(const tenon_plan* plan, tenon_plan_info* info) {
  return guarded([&] {
    const PlanSummary& own = given(plan, "plan").summary;
    write(info, "info",
          {0, own.steps.size(), own.peak_bytes(), own.choice.c_str(), own.precision.c_str(), own.caveat.c_str()});
  });
}

tenon_status tenon_plan_step(const tenon_plan* plan, size_t position, tenon_step* step) {
  return guarded([&] {
    const PlanSummary::Step& own = element(given(plan, "plan").summary.steps, position, "step");
    write(
        step, "step",
        {0, own.name.c_str(), plan->operations[position].c_str(), own.device.c_str(), own.algorithm.c_str(), own.macs});
  });
}

tenon_status tenon_plan_output(const tenon_plan* plan, size_t position, tenon_port* port) {
  return guarded([&] { describe_port(element(given(plan, "plan").summary.outputs, position, "output"), port); });
}

void tenon_plan_free(tenon_plan* plan) { delete plan; }

tenon_status tenon_preprocess_defaults(const tenon_model* model, tenon_preprocess_options* options) {
  return guarded([&] {
    const PreprocessOptions own = model ? model->model.preprocess_options() : PreprocessOptions();
    const Quantization steps = own.quantization.value_or(Quantization{0, 0});
    write(options, "options",
          {0,
           static_cast<tenon_fit>(own.fit),
           own.antialias,
           {own.mean[0], own.mean[1], own.mean[2]},
           {own.scale[0], own.scale[1], own.scale[2]},
           static_cast<tenon_pixel_format>(own.channels),
           own.layout == Layout::nhwc,
           own.bar_level,
           steps.scale,
           steps.zero_point,
           {},
           0});
  });
}

tenon_status tenon_preprocess(const tenon_context* context, const tenon_frame* frame,
                              const tenon_preprocess_options* options, const tenon_tensor* input, double* to_frame) {
  return guarded([&] {
    const tenon_frame& set = read(frame, "frame");
    const Frame own{set.pixels,
                    {set.height, set.width},
                    enumerator(set.format, PixelFormat::yv12, "tenon_pixel_format"),
                    set.row_bytes,
                    set.chroma,
                    set.chroma_row_bytes,
                    set.second_chroma};
    PreprocessOptions wanted = preprocess_options_of(options);
    wanted.yuv = enumerator(set.yuv, YuvColors::bt709_full, "tenon_yuv");
    const AnyMutableView target = view_of(given(input, "input"));
    preprocess_into(given(context, "context").context, target, own, wanted);
    if (!to_frame) return;
    const int rows = wanted.layout == Layout::nhwc ? 1 : 2;
    const Affine map = place_frame(own.size, {target.shape()[rows], target.shape()[rows + 1]}, wanted).map();
    for (const double number : {map.xx, map.xy, map.x0, map.yx, map.yy, map.y0}) *to_frame++ = number;
  });
}

// tenon inspect and tenon devices
#include <filesystem>
#include <iostream>

#include "common.hpp"

namespace cli {
namespace {

Json ports_as_json(const std::vector<tenon::TensorInfo>& ports) {
  Json list = Json::array();
  for (const tenon::TensorInfo& port : ports) {
    list.push_back(
        {{"name", port.name}, {"type", text(port.type)}, {"shape", port.shape ? to_json(*port.shape) : Json()}});
    if (port.quantization)
      list.back().update({{"scale", port.quantization->scale}, {"zero_point", port.quantization->zero_point}});
  }
  return list;
}

/// As in "[?, 80]".
std::string with_open_extents(const tenon::Shape& shape) {
  std::vector<std::string> extents;
  for (const tenon::Index extent : shape) extents.push_back(extent == tenon::TensorInfo::open ? "?" : text(extent));
  return '[' + comma_separated(extents) + ']';
}

/// With only its batch open, a model is shown for one picture.
bool needs_shapes(const std::vector<tenon::TensorInfo>& inputs) {
  return std::any_of(inputs.begin(), inputs.end(), [](const tenon::TensorInfo& input) {
    return !input.shape || std::count(input.shape->begin() + (input.shape->rank() > 1 ? 1 : 0), input.shape->end(),
                                      tenon::TensorInfo::open) > 0;
  });
}

/// Returns false for any other file.
bool list_if_bundle(const SharedFlags& flags, const std::string& path) {
  std::error_code ignored;
  if (!flags.bundled_model.empty() || !std::filesystem::is_regular_file(path, ignored)) return false;
  const std::vector<std::string> names = tenon::list_bundle(path, flags.limits);
  if (names.size() < 2) return false;
  if (flags.json) return print({{"bundle", path}, {"models", names}}), true;
  results() << "A MediaPipe bundle of " << names.size() << " models. Open one with --bundled-model NAME:\n";
  for (const std::string& name : names) results() << "  " << printable(name) << '\n';
  return true;
}

std::string with_quantization(const tenon::TensorInfo& port) {
  if (!port.quantization) return port.type_and_shape();
  return text(port.type_and_shape(), ", scale ", port.quantization->scale, ", zero point ",
              port.quantization->zero_point);
}

}  // namespace

void inspect(const SharedFlags& flags, const InspectArguments& arguments) {
  const tenon::Context context = open_context(flags);
  if (list_if_bundle(flags, arguments.model)) return;
  SharedFlags loading = flags;  // a cfg alone has all that is shown here
  std::error_code ignored;
  loading.random_weights |=
      flags.weights.empty() &&
      !std::filesystem::exists(std::filesystem::path(arguments.model).replace_extension(".weights"), ignored);
  const tenon::Network network(context, open_model(arguments.model, loading));
  const bool stays_open = arguments.shapes.empty() && needs_shapes(network.inputs());
  const tenon::PlanSummary plan =
      stays_open ? network.plan() : network.plan(input_shapes(network.inputs(), arguments.shapes));

  Table table({"layer", "operations", "input", "output", ">parameters", ">MACs", "device", "algorithm"});
  Json layers = Json::array();
  tenon::Index macs = 0, parameters = 0;
  for (const tenon::PlanSummary::Step& step : plan.steps) {
    const bool is_planned = !step.device.empty();
    macs += step.macs;
    parameters += step.parameters;
    table.add({shortened(step.name), joined_operations(step), is_planned ? with_open_extents(step.input_shape) : "",
               is_planned ? with_open_extents(step.output_shape) : "",
               step.parameters > 0 ? abbreviated(step.parameters) : "", step.macs > 0 ? abbreviated(step.macs) : "",
               step.device, step.algorithm});
    layers.push_back({{"name", step.name},
                      {"operations", step.operations},
                      {"tensor", step.output_name},
                      {"input_shape", to_json(step.input_shape)},
                      {"shape", to_json(step.output_shape)},
                      {"parameters", step.parameters},
                      {"macs", step.macs},
                      {"device", step.device},
                      {"algorithm", step.algorithm}});
  }
  const tenon::Index peak_bytes = plan.peak_bytes(),
                     port_bytes = peak_bytes - plan.weight_bytes - plan.table_bytes - plan.arena_bytes;
  if (flags.json)
    return print({{"model", arguments.model},
                  {"inputs", ports_as_json(plan.inputs)},
                  {"outputs", ports_as_json(plan.outputs)},
                  {"layers", layers},
                  {"parameters", parameters},
                  {"macs", macs},
                  {"arena_bytes", plan.arena_bytes},
                  {"weight_bytes", plan.weight_bytes},
                  {"table_bytes", plan.table_bytes},
                  {"peak_bytes", peak_bytes},
                  {"choice", plan.choice},
                  {"precision", plan.precision},
                  {"depends_on_data", plan.depends_on_data},
                  {"caveat", plan.caveat}});

  for (const tenon::TensorInfo& input : plan.inputs)
    results() << "input   " << printable(input.name) << ": " << with_quantization(input) << '\n';
  for (const tenon::TensorInfo& output : plan.outputs)
    results() << "output  " << printable(output.name) << ": " << with_quantization(output) << '\n';
  results() << '\n';
  table.print();
  results() << '\n'
            << counted(plan.steps.size(), "step") << " on " << describe(context) << ": " << abbreviated(parameters)
            << " parameters";
  if (stays_open) results() << ". Give --shape for its work and memory.\n";
  if (!stays_open)
    results() << ", " << abbreviated(macs) << " MACs\nPeak memory " << abbreviated(peak_bytes, "B") << ": "
              << abbreviated(plan.weight_bytes, "B") << " of weights, " << abbreviated(plan.table_bytes, "B")
              << " of tables, " << abbreviated(plan.arena_bytes, "B") << " of working memory, "
              << abbreviated(port_bytes, "B") << " of inputs and outputs\n";
  for (const std::string& sentence : {plan.precision, plan.choice, plan.caveat})
    if (!sentence.empty()) results() << printable(sentence) << '\n';
}

void devices(const SharedFlags& flags) {
  Table table({"device", "available", "kind", "details"});
  Json list = Json::array();
  for (const tenon::DeviceInfo& device : tenon::list_devices()) {
    table.add({device.name, device.available ? "yes" : "no", device.kind, device.description});
    list.push_back({{"name", device.name},
                    {"available", device.available},
                    {"kind", device.kind},
                    {"description", device.description}});
  }
  if (flags.json) return print({{"devices", list}});
  table.print();
}

}  // namespace cli

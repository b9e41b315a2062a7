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
        {{"name", port.name}, {"type", text(port.type)}, {"shape", to_json(port.shape.value_or(tenon::Shape{}))}});
    if (port.quantization)
      list.back().update({{"scale", port.quantization->scale}, {"zero_point", port.quantization->zero_point}});
  }
  return list;
}

std::string with_quantization(const tenon::TensorInfo& port) {
  if (!port.quantization) return port.type_and_shape();
  return text(port.type_and_shape(), ", scale ", port.quantization->scale, ", zero point ",
              port.quantization->zero_point);
}

}  // namespace

void inspect(const SharedFlags& flags, const InspectArguments& arguments) {
  const tenon::Context context = open_context(flags);
  SharedFlags loading = flags;  // a cfg alone has all that is shown here
  std::error_code ignored;
  loading.random_weights |=
      flags.weights.empty() &&
      !std::filesystem::exists(std::filesystem::path(arguments.model).replace_extension(".weights"), ignored);
  const tenon::Network network(context, open_model(arguments.model, loading));
  const tenon::PlanSummary plan = network.plan(input_shapes(network.inputs(), arguments.shapes));

  Table table({"layer", "operations", "input", "output", ">parameters", ">MACs", "device", "algorithm"});
  Json layers = Json::array();
  tenon::Index macs = 0, parameters = 0;
  for (const tenon::PlanSummary::Step& step : plan.steps) {
    macs += step.macs;
    parameters += step.parameters;
    table.add({shortened(step.name), joined_operations(step), text(step.input_shape), text(step.output_shape),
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
                  {"precision", plan.precision}});

  for (const tenon::TensorInfo& input : plan.inputs)
    results() << "input   " << printable(input.name) << ": " << with_quantization(input) << '\n';
  for (const tenon::TensorInfo& output : plan.outputs)
    results() << "output  " << printable(output.name) << ": " << with_quantization(output) << '\n';
  results() << '\n';
  table.print();
  results() << '\n'
            << counted(plan.steps.size(), "step") << " on " << describe(context) << ": " << abbreviated(parameters)
            << " parameters, " << abbreviated(macs) << " MACs\nPeak memory " << abbreviated(peak_bytes, "B") << ": "
            << abbreviated(plan.weight_bytes, "B") << " of weights, " << abbreviated(plan.table_bytes, "B")
            << " of tables, " << abbreviated(plan.arena_bytes, "B") << " of working memory, "
            << abbreviated(port_bytes, "B") << " of inputs and outputs\n";
  for (const std::string& sentence : {plan.precision, plan.choice})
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

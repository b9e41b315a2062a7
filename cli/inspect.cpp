// tenon inspect and tenon devices
#include <iostream>

#include "common.hpp"

namespace cli {
namespace {

Json ports_as_json(const std::vector<tenon::TensorInfo>& ports) {
  Json list = Json::array();
  for (const tenon::TensorInfo& port : ports)
    list.push_back(
        {{"name", port.name}, {"type", text(port.type)}, {"shape", to_json(port.shape.value_or(tenon::Shape{}))}});
  return list;
}

/// The end of a long name is what tells layers apart.
std::string shortened(const std::string& name) {
  constexpr std::size_t longest = 40;
  return name.size() <= longest ? name : "..." + name.substr(name.size() - longest + 3);
}

}  // namespace

void inspect(const SharedFlags& flags, const InspectArguments& arguments) {
  const tenon::Context context = open_context(flags);
  const tenon::Network network(context, tenon::load_model(arguments.model));
  const tenon::PlanSummary plan = network.plan(input_shapes(network.inputs(), arguments.shapes));

  Table table({"layer", "operations", "output", ">parameters", ">MACs", "device", "algorithm"});
  Json layers = Json::array();
  tenon::Index macs = 0, parameters = 0;
  for (const tenon::PlanSummary::Step& step : plan.steps) {
    macs += step.macs;
    parameters += step.parameters;
    std::string operations;
    for (const std::string& operation : step.operations) operations += (operations.empty() ? "" : "+") + operation;
    table.add({shortened(step.name), operations.empty() ? "-" : operations, text(step.output_shape),
               step.parameters > 0 ? abbreviated(step.parameters) : "", step.macs > 0 ? abbreviated(step.macs) : "",
               step.device, step.algorithm});
    layers.push_back({{"name", step.name},
                      {"operations", step.operations},
                      {"shape", to_json(step.output_shape)},
                      {"parameters", step.parameters},
                      {"macs", step.macs},
                      {"device", step.device},
                      {"algorithm", step.algorithm}});
  }
  if (flags.json)
    return print({{"model", arguments.model},
                  {"inputs", ports_as_json(plan.inputs)},
                  {"outputs", ports_as_json(plan.outputs)},
                  {"layers", layers},
                  {"parameters", parameters},
                  {"macs", macs},
                  {"arena_bytes", plan.arena_bytes}});

  for (const tenon::TensorInfo& input : plan.inputs)
    results() << "input   " << printable(input.name) << ": " << input.type_and_shape() << '\n';
  for (const tenon::TensorInfo& output : plan.outputs)
    results() << "output  " << printable(output.name) << ": " << output.type_and_shape() << '\n';
  results() << '\n';
  table.print();
  results() << '\n'
            << tenon::detail::counted(plan.steps.size(), "step") << " on " << describe(context) << ": "
            << abbreviated(parameters) << " parameters, " << abbreviated(macs) << " MACs, "
            << abbreviated(plan.arena_bytes, "B") << " of working memory\n";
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

// tenon run
#include <filesystem>

#include "common.hpp"

namespace cli {

void run(const SharedFlags& flags, const RunArguments& arguments) {
  const tenon::Context context = open_context(flags);
  const tenon::Network network(context, tenon::load_model(arguments.model));
  std::vector<tenon::AnyTensor> tensors;
  std::vector<tenon::Input> inputs;
  tensors.reserve(arguments.inputs.size());
  for (const std::string& argument : arguments.inputs) {
    const auto [name, path] = split_name(argument, network.inputs());
    tensors.push_back(tenon::load_npy(path));
    inputs.emplace_back(name, tensors.back());
  }
  const tenon::Outputs outputs = network.run(inputs);
  report_fallbacks(context, network.plan_for(inputs));

  std::error_code error;
  std::filesystem::create_directories(arguments.output_dir, error);
  if (error) fail("cannot make the folder '", arguments.output_dir, "': ", error.message());
  Table table({"output", "type", "shape", "file"});
  Json written = Json::array();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string path = (std::filesystem::path(arguments.output_dir) / text("output_", i, ".npy")).string();
    tenon::save_npy(path, outputs[i]);
    const std::string &name = network.outputs()[i].name, type = text(outputs[i].type());
    table.add({name, type, text(outputs[i].shape()), path});
    written.push_back({{"name", name}, {"type", type}, {"shape", to_json(outputs[i].shape())}, {"file", path}});
  }
  if (flags.json) return print({{"device", context.device()}, {"outputs", written}});
  table.print();
}

}  // namespace cli

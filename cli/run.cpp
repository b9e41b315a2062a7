// tenon run
#include <filesystem>

#include "common.hpp"
#include "output_files.hpp"

namespace cli {
namespace {

/// People save one image, where the model takes a batch of them.
void add_missing_batch(tenon::AnyView& view, const tenon::TensorInfo& port) {
  if (!port.shape || port.shape->rank() != view.shape().rank() + 1) return;
  if (port.accepts(as_batch(view.shape()))) view = view.reshape(as_batch(view.shape()));
}

/// Those with no name fill the inputs that are left, in order.
void add_missing_batches(std::vector<tenon::Input>& inputs, const std::vector<tenon::TensorInfo>& ports) {
  auto unnamed = inputs.begin();
  for (const tenon::TensorInfo& port : ports) {
    auto given = std::find_if(inputs.begin(), inputs.end(),
                              [&](const auto& input) { return !input.name.empty() && input.name == port.name; });
    if (given == inputs.end()) {
      given = std::find_if(unnamed, inputs.end(), [](const auto& input) { return input.name.empty(); });
      unnamed = given == inputs.end() ? given : given + 1;
    }
    if (given != inputs.end()) add_missing_batch(given->view, port);
  }
}

}  // namespace

void run(const SharedFlags& flags, const RunArguments& arguments) {
  const tenon::Context context = open_context(flags);
  const tenon::Model model = open_model(arguments.model, flags);
  const tenon::Network network(context, model);
  std::vector<std::string> read, paths;
  std::vector<tenon::Input> inputs;
  for (const std::string& argument : arguments.inputs) {
    const auto [name, path] = split_name(argument, network.inputs());
    read.push_back(path);
    inputs.emplace_back(name, tenon::load_npy(path));
  }
  std::vector<tenon::Input> batched = inputs;  // its views may come to show the tensors of `inputs`
  add_missing_batches(batched, network.inputs());
  const tenon::Outputs outputs = network.run(batched);
  report_fallbacks(context, network.plan_for(batched));

  std::error_code error;
  std::filesystem::create_directories(arguments.output_dir, error);
  if (error) fail("cannot make the folder '", arguments.output_dir, "': ", error.message());
  Table table({"output", "type", "shape", "file"});
  Json written = Json::array();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string path = (std::filesystem::path(arguments.output_dir) / text("output_", i, ".npy")).string();
    paths.push_back(path);
    const std::string &name = network.outputs()[i].name, type = text(outputs[i].type());
    table.add({name, type, text(outputs[i].shape()), path});
    written.push_back({{"name", name}, {"type", type}, {"shape", to_json(outputs[i].shape())}, {"file", path}});
  }
  OutputFiles(model, read).write(paths, outputs);
  if (flags.json) return print({{"device", context.device()}, {"outputs", written}});
  table.print();
}

}  // namespace cli

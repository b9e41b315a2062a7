// tenon run
#include <filesystem>

#include "common.hpp"
#include "output_files.hpp"
#include "picture_input.hpp"
#include "pictures.hpp"

namespace cli {
namespace {

/// People save one image, where the model takes a batch of them.
void add_missing_batch(tenon::AnyView& view, const tenon::TensorInfo& port) {
  if (!port.shape || port.shape->rank() != view.shape().rank() + 1) return;
  if (port.accepts(as_batch(view.shape()))) view = view.reshape(as_batch(view.shape()));
}

/// An --input. One that fits no port has none, and the network then says what is wrong.
struct Given {
  std::string name, path;
  std::optional<std::size_t> port = {};
};

/// Those with no name fill the inputs that are left, in order.
std::vector<Given> match_ports(const std::vector<std::string>& arguments, const std::vector<tenon::TensorInfo>& ports) {
  std::vector<Given> all;
  for (const std::string& argument : arguments) {
    const auto [name, path] = split_name(argument, ports);
    all.push_back({name, path});
  }
  for (std::size_t port = 0; port < ports.size(); ++port) {
    auto given = std::find_if(all.begin(), all.end(),
                              [&](const Given& one) { return !one.name.empty() && one.name == ports[port].name; });
    if (given == all.end())
      given = std::find_if(all.begin(), all.end(), [](const Given& one) { return one.name.empty() && !one.port; });
    if (given != all.end()) given->port = port;
  }
  return all;
}

tenon::AnyView tensor_for(const Given& given, const tenon::Context& context, const tenon::Model& model,
                          const RunArguments& arguments) {
  if (!is_picture(given.path)) {
    tenon::AnyView view = tenon::load_npy(given.path);
    if (given.port) add_missing_batch(view, model.inputs()[*given.port]);
    return view;
  }
  const tenon::Tensor<std::uint8_t> photo = load_photo(given.path, arguments.photo);
  if (!given.port) return tenon::Tensor<std::uint8_t>(photo);
  const PictureInput input =
      PictureInput::for_whole_photo(model, arguments, *given.port, {photo.shape()[0], photo.shape()[1]});
  note(text("The photo '", given.path, "' is ", input.description(), '.'));
  return input.tensor_for(context, photo);
}

}  // namespace

void run(const SharedFlags& flags, const RunArguments& arguments) {
  const tenon::Context context = open_context(flags);
  tenon::Model model = open_model(arguments.model, flags);
  const tenon::Network network = hand_over_weights(context, model);
  std::vector<std::string> read, paths;
  std::vector<tenon::Input> inputs;
  for (const Given& given : match_ports(arguments.inputs, network.inputs())) {
    read.push_back(given.path);
    inputs.emplace_back(given.name, tensor_for(given, context, model, arguments));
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

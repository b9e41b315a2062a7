#include "common.hpp"

#include <filesystem>
#include <iostream>
#include <optional>

namespace cli {
namespace {

/// A spreadsheet would run a cell that starts like a formula.
std::string csv_cell(const Json& value) {
  if (!value.is_string() && !value.is_array()) return value.dump();
  std::string content;
  for (const Json& item : value) content += (content.empty() ? "" : "; ") + printable(item.get<std::string>());
  std::string cell = content.find_first_of("=+-@") == content.find_first_not_of(' ') && !content.empty() ? "\"'" : "\"";
  for (const char c : content) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

std::size_t position_of(const std::string& name, const std::vector<tenon::TensorInfo>& inputs) {
  std::vector<std::string> names;
  for (const tenon::TensorInfo& input : inputs) {
    if (input.name == name) return names.size();
    names.push_back('\'' + input.name + '\'');
  }
  fail("the model has no input called '", name, "': it has ", comma_separated(names));
}

}  // namespace

tenon::Shape as_batch(const tenon::Shape& shape) {
  tenon::Shape batch{1};
  for (const tenon::Index extent : shape) batch.push_back(extent);
  return batch;
}

tenon::Shape parse_shape(const std::string& given) {
  tenon::Shape shape;
  for (std::size_t start = 0; start <= given.size();) {
    const std::size_t end = std::min(given.find_first_of("xX,", start), given.size());
    const std::string digits = given.substr(start, end - start);
    if (digits.empty() || digits.size() > 15 || digits.find_first_not_of("0123456789") != std::string::npos)
      fail("'", given, "' is not a shape: write it as in 1x3x224x224");
    shape.push_back(std::stoll(digits));
    start = end + 1;
  }
  return shape;
}

tenon::Context open_context(const SharedFlags& flags) {
  tenon::ContextOptions options{flags.device, flags.threads};
  options.tuning_seconds = flags.tuning_seconds.value_or(options.tuning_seconds);
  options.allow_cpu_fallback = flags.allow_cpu_fallback;
  options.memory_budget = static_cast<tenon::Index>(flags.memory_budget);
  options.cores = flags.cores;
  options.on_progress = show_progress;
  for (const tenon::Precision precision : {tenon::Precision::fp16, tenon::Precision::bf16, tenon::Precision::any16})
    if (flags.precision == tenon::name_of(precision)) options.precision = precision;
  return tenon::Context(options);
}

tenon::Model open_model(const std::string& path, const SharedFlags& flags) {
  return tenon::load_model(path, {flags.outputs,
                                  flags.weights,
                                  flags.random_weights,
                                  flags.limits,
                                  flags.starts,
                                  {},
                                  flags.bundled_model,
                                  flags.float_activations});
}

tenon::Model open_picture_model(const std::string& path, const SharedFlags& flags) {
  tenon::Model model = open_model(path, flags);
  if (!model.metadata().problem.empty()) note(text("In '", path, "': ", model.metadata().problem, '.'));
  return model;
}

tenon::Network hand_over_weights(const tenon::Context& context, tenon::Model& model) {
  return {context, std::exchange(model, model.description())};
}

std::string describe(const tenon::Context& context) {
  if (!context.gpu_name().empty()) return text(context.device(), " (", context.gpu_name(), ')');
  return text(context.device(), " (", context.isa(), ", ", context.threads(),
              context.threads() == 1 ? " thread)" : " threads)");
}

std::pair<std::string, std::string> split_name(const std::string& argument,
                                               const std::vector<tenon::TensorInfo>& inputs) {
  for (const tenon::TensorInfo& input : inputs)
    if (argument.rfind(input.name + '=', 0) == 0) return {input.name, argument.substr(input.name.size() + 1)};
  std::error_code ignored;
  const std::size_t equals = argument.find('=');
  if (equals == std::string::npos || std::filesystem::exists(argument, ignored)) return {"", argument};
  return {argument.substr(0, equals), argument.substr(equals + 1)};
}

std::vector<tenon::Shape> input_shapes(const std::vector<tenon::TensorInfo>& inputs,
                                       const std::vector<std::string>& given) {
  std::vector<std::optional<tenon::Shape>> chosen(inputs.size());
  std::size_t unnamed = 0;
  for (const std::string& argument : given) {
    const auto [name, shape] = split_name(argument, inputs);
    const std::size_t port = name.empty() ? unnamed++ : position_of(name, inputs);
    if (port >= inputs.size()) fail("there are more shapes than the model's ", counted(inputs.size(), "input"));
    chosen[port] = parse_shape(shape);
  }
  std::vector<tenon::Shape> shapes;
  for (std::size_t port = 0; port < inputs.size(); ++port) {
    tenon::TensorInfo input = inputs[port];
    if (input.shape && input.shape->rank() > 1 && (*input.shape)[0] == tenon::TensorInfo::open) (*input.shape)[0] = 1;
    if (!chosen[port] && !input.has_fixed_shape())
      fail("input '", input.name, "' is ", inputs[port].type_and_shape(), ": choose its size, as in --shape ",
           input.name, "=1x3x224x224");
    shapes.push_back(chosen[port] ? *chosen[port] : *input.shape);
  }
  return shapes;
}

std::vector<tenon::AnyTensor> random_inputs(const tenon::PlanSummary& plan) {
  std::vector<tenon::AnyTensor> tensors;
  tensors.reserve(plan.inputs.size());
  for (const tenon::TensorInfo& input : plan.inputs)
    tensors.push_back(tenon::random_tensor(input.type, input.shape.value_or(tenon::Shape{}),
                                           static_cast<std::uint32_t>(tensors.size() + 1)));
  return tensors;
}

std::string joined_operations(const tenon::PlanSummary::Step& step) {
  std::string operations;
  for (const std::string& operation : step.operations) operations += (operations.empty() ? "" : "+") + operation;
  return operations.empty() ? "-" : operations;
}

void report_fallbacks(const tenon::Context& context, const tenon::PlanSummary& plan) {
  if (!plan.precision.empty()) note(plan.precision);
  if (!plan.choice.empty()) return note(plan.choice);
  for (const tenon::PlanSummary::Step& step : plan.steps)
    if (step.device != context.device() && !step.operations.empty() && step.algorithm != "control flow")
      note(text("Layer '", step.name, "' (", step.operations[0], ") runs on the ", step.device, '.'));
}

Json to_json(const tenon::Shape& shape) { return std::vector<tenon::Index>(shape.begin(), shape.end()); }

void print(const Json& json) { results() << json.dump(2, ' ', true, Json::error_handler_t::replace) << '\n'; }

void print_csv(const Json& rows) {
  if (rows.empty()) return;
  std::string heading;
  for (const auto& column : rows[0].items()) heading += (heading.empty() ? "" : ",") + column.key();
  results() << heading << '\n';
  for (const Json& row : rows) {
    const char* separator = "";
    for (const Json& value : row) results() << std::exchange(separator, ",") << csv_cell(value);
    results() << '\n';
  }
}

}  // namespace cli

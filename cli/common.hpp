// What several commands need.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <tenon/tenon.hpp>
#include <vector>

#include "commands.hpp"
#include "plumbing.hpp"
#include "text.hpp"

namespace cli {

using Json = nlohmann::ordered_json;

tenon::Context open_context(const SharedFlags& flags);

tenon::Model open_model(const std::string& path, const SharedFlags& flags);

/// Leaves `model` with its description alone, so that the network is the one owner of the weights and can free them.
tenon::Network hand_over_weights(const tenon::Context& context, tenon::Model& model);

/// The same for a command that goes by its metadata, and so says if that is damaged.
tenon::Model open_picture_model(const std::string& path, const SharedFlags& flags);

/// As in "cpu (avx2, 4 threads)".
std::string describe(const tenon::Context& context);

/// Splits `[NAME=]VALUE`. Either part may hold a '=' itself, so the model's own names are tried first.
std::pair<std::string, std::string> split_name(const std::string& argument,
                                               const std::vector<tenon::TensorInfo>& inputs);

/// With a first axis of extent 1.
tenon::Shape as_batch(const tenon::Shape& shape);

tenon::Shape parse_shape(const std::string& given);

/// A shape for each input, from `--shape` or else from the model, with an open batch taken as 1.
std::vector<tenon::Shape> input_shapes(const std::vector<tenon::TensorInfo>& inputs,
                                       const std::vector<std::string>& given);

std::vector<tenon::AnyTensor> random_inputs(const tenon::PlanSummary& plan);

/// As in "Conv+Relu".
std::string joined_operations(const tenon::PlanSummary::Step& step);

/// Says on standard error which layers do not run on the device that was asked for, or what "auto" chose.
void report_fallbacks(const tenon::Context& context, const tenon::PlanSummary& plan);

Json to_json(const tenon::Shape& shape);
void print(const Json& json);
/// The rows are objects with the same keys, whose values are numbers, strings or lists of strings.
void print_csv(const Json& rows);

}  // namespace cli

// The definitions of network.hpp.
#pragma once

#include "tenon/api/call.hpp"
#include "tenon/api/device_run.hpp"
#include "tenon/api/network.hpp"
#include "tenon/executor/outline.hpp"

namespace tenon {
namespace detail {

TENON_LAZY void expect_one_output(const std::vector<TensorInfo>& outputs) {
  if (outputs.size() != 1)
    fail("the model has ", outputs.size(), " outputs: call run({input}), which returns them all");
}

TENON_LAZY void expect_output_type(const TensorInfo& port, DataType given, DataType wanted) {
  if (given != wanted && working_type(given) != wanted)
    fail("output '", port.name, "' is ", given, ", not ", wanted, ": name its type, as in run<T>(input)");
}

}  // namespace detail

TENON_DEFINE Network::Network(const Context& context, Model model)
    : context_(context),
      engine_(std::make_shared<detail::Engine<>>(detail::Access::backend(context), detail::graph_of(std::move(model)))),
      graph_(&engine_->graph()) {}

TENON_DEFINE std::vector<detail::DenseStorage> Network::initial_state() const { return engine_->initial_state(); }

TENON_DEFINE Outputs Network::run(const Input* inputs, std::size_t count, const detail::RunControl& control) const {
  return engine_->run(inputs, count, control);
}

TENON_DEFINE detail::DenseStorage Network::run_single(const Input& input, DataType type,
                                                      const detail::RunControl& control) const {
  detail::expect_one_output(outputs());
  detail::Engine<>::Run run(*engine_, &input, 1, control);
  detail::DenseStorage output = run.allocate_output(0);
  detail::expect_output_type(outputs()[0], output.type(), type);
  run.execute();
  if (output.type() == type) return output;
  detail::DenseStorage widened(type, output.shape());
  convert_elements(output.raw().desc, output.data(), widened.raw().desc, widened.data());
  return widened;
}

TENON_DEFINE DeviceOutputs Network::run_on_device(const std::vector<DeviceInput>& given,
                                                  const detail::RunControl& control) const {
  for (const DeviceInput& input : given) detail::storage_of(input.tensor).expect_on(context_);
  DeviceOutputs results;
  results.ports_ = outputs();
  auto direct = detail::run_without_transfers(context_, *engine_, given, control);
  results.tensors_ = direct ? std::move(*direct) : detail::run_through_host(context_, *engine_, given, control);
  return results;
}

TENON_DEFINE detail::DeviceStorage Network::run_single(const DeviceInput& input, DataType type,
                                                       const detail::RunControl& control) const {
  detail::expect_one_output(outputs());
  // A session takes the new state only once all has succeeded.
  std::vector<detail::DenseStorage> state = control.state ? *control.state : std::vector<detail::DenseStorage>();
  const AnyDeviceTensor output = run_on_device({input}, {control.token, control.state ? &state : nullptr})[0];
  detail::expect_output_type(outputs()[0], output.type(), type);
  detail::DeviceStorage result =
      output.type() == type ? detail::storage_of(output) : detail::dense_copy(detail::storage_of(output), type);
  if (control.state) control.state->swap(state);
  return result;
}

TENON_DEFINE void Network::run_into(const AnyMutableView* targets, std::size_t output_count, const Input* inputs,
                                    std::size_t input_count, const detail::RunControl& control) const {
  if (output_count != outputs().size())
    detail::fail("the model has ", detail::counted(outputs().size(), "output"), ", but was given memory for ",
                 output_count);
  detail::Engine<>::Run run(*engine_, inputs, input_count, control);
  for (std::size_t port = 0; port < output_count; ++port) {
    const detail::RawView& target = detail::raw_of(targets[port]);
    const detail::TensorDesc& wanted = run.output_desc(port);
    const auto overlaps = [&](const AnyView& other) {
      return is_present(target.desc) && is_present(detail::raw_of(other).desc) &&
             may_overlap(target, detail::raw_of(other));
    };
    detail::with_error_context(
        [&] { return "output '" + outputs()[port].name + "'"; },
        [&] {
          detail::check_output({wanted.type, wanted.shape}, target.desc);
          if (!is_dense(target.desc)) detail::fail("its memory must be dense, not strided by ", target.desc.strides);
          if (std::any_of(targets, targets + port, overlaps) ||
              std::any_of(inputs, inputs + input_count, [&](const Input& input) { return overlaps(input.view); }))
            detail::fail("it overlaps an input or another output: give it memory of its own");
        });
    run.request().outputs[port] = target.base;
  }
  run.execute();
}

TENON_DEFINE PlanSummary Network::plan_for(const std::vector<Input>& given) const {
  return detail::Engine<>::Run(*engine_, given.data(), given.size(), {}, /*describes=*/true).summary();
}

TENON_DEFINE PlanSummary Network::plan(const std::vector<Shape>& input_shapes) const {
  return detail::Outliner<>(*engine_, input_shapes).summary();
}

}  // namespace tenon

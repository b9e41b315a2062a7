// The definitions of network.hpp.
#pragma once

#include "tenon/api/call.hpp"
#include "tenon/api/network.hpp"
#include "tenon/executor/outline.hpp"

namespace tenon {

TENON_DEFINE Network::Network(const Context& context, Model model)
    : context_(context),
      engine_(std::make_shared<detail::Engine<>>(context.shared_backend(), std::move(model).graph())),
      graph_(&engine_->graph()) {}

TENON_DEFINE std::vector<detail::DenseStorage> Network::initial_state() const { return engine_->initial_state(); }

TENON_DEFINE Outputs Network::run(const Input* inputs, std::size_t count, const detail::RunControl& control) const {
  return engine_->run(inputs, count, control);
}

TENON_DEFINE detail::DenseStorage Network::run_single(const Input& input, DataType type,
                                                      const detail::RunControl& control) const {
  if (outputs().size() != 1)
    detail::fail("the model has ", outputs().size(), " outputs: call run({input}), which returns them all");
  detail::Engine<>::Run run(*engine_, &input, 1, control);
  detail::DenseStorage output = run.allocate_output(0);
  if (output.type() != type && detail::working_type(output.type()) != type)
    detail::fail("output '", outputs()[0].name, "' is ", output.type(), ", not ", type,
                 ": name its type, as in run<T>(input)");
  run.execute();
  if (output.type() == type) return output;
  detail::DenseStorage widened(type, output.shape());
  convert_elements(output.raw().desc, output.data(), widened.raw().desc, widened.data());
  return widened;
}

TENON_DEFINE void Network::run_into(const AnyMutableView* targets, std::size_t output_count, const Input* inputs,
                                    std::size_t input_count, const detail::RunControl& control) const {
  if (output_count != outputs().size())
    detail::fail("the model has ", detail::counted(outputs().size(), "output"), ", but was given memory for ",
                 output_count);
  detail::Engine<>::Run run(*engine_, inputs, input_count, control);
  for (std::size_t port = 0; port < output_count; ++port) {
    const detail::RawView& target = targets[port].raw();
    const detail::TensorDesc& wanted = run.output_desc(port);
    const auto overlaps = [&](const AnyView& other) {
      return is_present(target.desc) && is_present(other.raw().desc) && may_overlap(target, other.raw());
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

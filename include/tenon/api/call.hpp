// Runs one described operation on the caller's tensors. All three public forms come through here.
#pragma once

#include <optional>

#include "tenon/api/device_call.hpp"
#include "tenon/api/operands.hpp"

namespace tenon::detail {

/// Refuses an output that cannot take `result`.
TENON_LAZY void check_output(const Result& result, const TensorDesc& output) {
  if (output.type != result.type || output.shape != result.shape)
    fail("the output must be ", result.type, ' ', result.shape, ", but it is ", output.type, ' ', output.shape);
  expect_distinct_elements(output);
}

/// Whether writing `output` could destroy an input before it is read.
template <class Op>
bool clobbers_input(const Call<Op>& call, const PerInput<const void*>& inputs, const RawView& output) {
  for (std::size_t i = 0; i < fixed_inputs; ++i) {
    const RawView input{const_cast<void*>(inputs[i]), call.inputs[i]};
    if (!input.base || !is_present(input.desc) || !may_overlap(input, output)) continue;
    const bool identical = input.base == output.base && same_places(input.desc, call.result.as_output(output.desc));
    if (!identical || !works_in_place(call.op, i)) return true;
  }
  return false;
}

template <class Op>
DenseStorage run_call(const Context& context, const Call<Op>& call, const PerInput<const void*>& inputs) {
  DenseStorage result(call.result.type, call.result.shape);
  run_once(backend_of(context), call.op, {call.inputs, call.result.as_output(result.raw().desc)},
           {inputs, result.data()});
  return result;
}

/// Whether any is a device tensor. Where the types rule that out, a program holds no code for it.
template <class... Views>
constexpr bool may_be_on_device = (std::is_same_v<Views, AnyInput> || ...);

TENON_LAZY bool any_is_on_device(std::initializer_list<AnyInput> inputs) {
  return std::any_of(inputs.begin(), inputs.end(), [](const AnyInput& input) { return storage_of(input); });
}

/// The one-call form, which gives an R. `describe` turns the descriptions of the inputs into a Call.
template <class R, class Describe, class... Views>
R compute(const Context& context, const Describe& describe, const Views&... inputs) {
  using Plain = Owning<Element<R>, false, R>;
  const FloatMode mode;
  const auto call = describe(PerInput<TensorDesc>{raw_of(inputs).desc...});
  if constexpr (is_on_device<R>) {
    return make<Plain>(run_on_device(context, call, {inputs...}));
  } else {
    if constexpr (may_be_on_device<Views...>) {
      if (any_is_on_device({inputs...})) return make<Plain>(run_on_device(context, call, {inputs...}).to_host());
    }
    return make<Plain>(run_call(context, call, {inputs.data()...}));
  }
}

/// The form that writes into the caller's memory, which may overlap the inputs.
template <class Describe, class... Views>
void compute_into(const Context& context, const AnyMutableView& output, const Describe& describe,
                  const Views&... inputs) {
  const FloatMode mode;
  const auto call = describe(PerInput<TensorDesc>{raw_of(inputs).desc...});
  const PerInput<const void*> memory{inputs.data()...};
  const RawView& target = raw_of(output);
  check_output(call.result, target.desc);
  const auto deliver = [&](const DenseStorage& result) {
    copy_elements(result.raw().desc, result.data(), target.desc, target.base);
  };
  if constexpr (may_be_on_device<Views...>) {
    if (any_is_on_device({inputs...})) return deliver(run_on_device(context, call, {inputs...}).to_host());
  }
  if (clobbers_input(call, memory, target)) return deliver(run_call(context, call, memory));
  run_once(backend_of(context), call.op, {call.inputs, call.result.as_output(target.desc)}, {memory, target.base});
}

}  // namespace tenon::detail

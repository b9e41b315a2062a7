// Runs one described operation whose result stays on the device.
#pragma once

#include "tenon/api/device_tensor.hpp"
#include "tenon/ops/copy.hpp"

namespace tenon::detail {

TENON_LAZY void submit_once(Accelerator& accelerator, const DeviceKernelPtr& kernel, const PerInput<Region>& inputs,
                            const DeviceStorage& result) {
  const MemoryPtr scratch = kernel->scratch_bytes > 0 ? accelerator.allocate(kernel->scratch_bytes) : nullptr;
  const RecordingPtr recording = accelerator.record({{kernel, inputs, all_of(result.memory), all_of(scratch)}});
  accelerator.submit(recording);
  // Short ones wait for company, since a submission takes longer than they do.
  constexpr Index work_of_a_submission = Index{1} << 24;
  if (recording->work >= work_of_a_submission) accelerator.flush();
}

/// Inputs that are on the host are uploaded for this one call.
TENON_LAZY void run_on_accelerator(const AnyOp& op, Signature signature, const PerInput<AnyInput>& inputs,
                                   const DeviceStorage& result) {
  Accelerator& accelerator = *result.accelerator();
  PerInput<Region> regions;
  for (std::size_t i = 0; i < fixed_inputs; ++i) {
    TensorDesc& desc = signature.inputs[i];
    if (inputs[i].storage()) regions[i] = all_of(inputs[i].storage()->memory);
    if (inputs[i].storage() || !is_present(desc)) continue;
    const StagingLayout staging(desc);
    const Index bytes = staging.packed.dense_bytes();
    const Buffer spare(staging.is_in_place() ? 0 : bytes);
    regions[i] = {accelerator.allocate(bytes), 0, bytes};
    accelerator.upload(staging.pack(static_cast<const std::byte*>(inputs[i].data()) + desc.byte_offset(), spare.data()),
                       regions[i]);
    desc = broadcast_to(staging.packed, desc.shape);
  }
  submit_once(accelerator, accelerator.prepare(op, signature), regions, result);
}

/// As inside a network, a convolution writes channels-last, and most other results are arranged like their input.
template <class Op>
TensorDesc device_arrangement(const Call<Op>& call) {
  if constexpr (std::is_same_v<Op, ConvOp> || std::is_same_v<Op, ConvTransposeOp>) {
    return call.result.arranged({batch_axis, row_axis, column_axis, channel_axis});
  } else if constexpr (std::is_base_of_v<GemmOp, Op> || std::is_same_v<Op, CopyOp>) {
    return dense(call.result.type, call.result.shape);
  } else {
    return call.result.arranged(memory_order(call.inputs[0]));
  }
}

template <class Op>
DeviceStorage run_on_device(const Context& context, const Call<Op>& call, const PerInput<AnyInput>& inputs) {
  DeviceStorage result(context, device_arrangement(call));
  const Signature signature{call.inputs, call.result.as_output(result.desc), {}, /*runs_once=*/true};
  Arguments on_host{{}, result.raw().base};
  for (std::size_t i = 0; i < fixed_inputs; ++i) {
    if (inputs[i].storage()) inputs[i].storage()->expect_on(context);
    on_host.inputs[i] = inputs[i].data();
  }
  if (!result.accelerator()) {
    run_once(context.backend(), call.op, signature, on_host);
  } else if (is_present(result.desc)) {
    run_on_accelerator(call.op, signature, inputs, result);
  }
  return result;
}

/// A dense copy, converted to `type`, on the same device.
TENON_LAZY DeviceStorage dense_copy(const DeviceStorage& source, DataType type) {
  const FloatMode mode;
  return run_on_device(source.context, describe_cast(source.desc, type), {AnyInput(source)});
}

}  // namespace tenon::detail

template <class T>
tenon::DeviceTensor<T> tenon::DeviceTensor<T>::reshape(const Shape& target) const {
  const Shape resolved = detail::resolve_reshape(shape(), target);
  if (const auto view = detail::reshaped(storage_.desc, resolved)) return described_by(*view);
  return DeviceTensor(detail::dense_copy(storage_, storage_.desc.type)).reshape(resolved);
}

// Runs one described operation whose result stays on the device.
#pragma once

#include "tenon/api/device_tensor.hpp"
#include "tenon/ops/copy.hpp"

namespace tenon::detail {

TENON_LAZY void submit_once(Accelerator& accelerator, const std::vector<BoundKernel>& kernels) {
  const RecordingPtr recording = accelerator.record(kernels);
  accelerator.submit(recording);
  // Short ones wait for company, since a submission takes longer than they do.
  constexpr Index work_of_a_submission = Index{1} << 24;
  if (recording->work >= work_of_a_submission) accelerator.flush();
}

TENON_LAZY void submit_once(Accelerator& accelerator, const DeviceKernelPtr& kernel, const PerInput<Region>& inputs,
                            const DeviceStorage& result) {
  const MemoryPtr scratch = kernel->scratch_bytes > 0 ? accelerator.allocate(kernel->scratch_bytes) : nullptr;
  submit_once(accelerator, {{kernel, inputs, all_of(result.memory), all_of(scratch)}});
}

/// Inputs that are on the host are uploaded for this one call.
TENON_LAZY void run_on_accelerator(const AnyOp& op, Signature signature, const PerInput<AnyInput>& inputs,
                                   const DeviceStorage& result) {
  Accelerator& accelerator = *result.accelerator();
  PerInput<Region> regions;
  for (std::size_t i = 0; i < fixed_inputs; ++i) {
    TensorDesc& desc = signature.inputs[i];
    if (storage_of(inputs[i])) regions[i] = all_of(storage_of(inputs[i])->memory);
    if (storage_of(inputs[i]) || !is_present(desc)) continue;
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

/// A number from the host goes into the kernel's parameters, which spares an upload. Returns whether there was one.
TENON_LAZY bool run_with_scalar(const ElementwiseOp& op, Signature signature, const PerInput<AnyInput>& inputs,
                                const DeviceStorage& result) {
  const std::size_t number = storage_of(inputs[0]) ? 1 : 0, tensor = 1 - number;
  const TensorDesc& given = raw_of(inputs[number]).desc;
  if (storage_of(inputs[number]) || given.rank() > 0 || given.type != DataType::float32 ||
      result.desc.type != given.type || signature.inputs[tensor].type != given.type)
    return false;
  ChainOp::Link link{op, given.type, given.type};
  link.sources[tensor] = {ChainOp::Source::Kind::input, 0};
  link.sources[number] = {ChainOp::Source::Kind::scalar, 0, *static_cast<const float*>(inputs[number].data())};
  signature.inputs = PerInput<TensorDesc>(signature.inputs[tensor]);
  run_on_accelerator(ChainOp{{link}}, signature, {inputs[tensor]}, result);
  return true;
}

/// As inside a network, a convolution writes channels-last, and most other results are arranged like their input.
template <class Op>
TensorDesc device_arrangement(const Call<Op>& call) {
  if constexpr (std::is_same_v<Op, ConvOp> || std::is_same_v<Op, ConvTransposeOp>) {
    return call.result.arranged({batch_axis, row_axis, column_axis, channel_axis});
  } else if constexpr (std::is_base_of_v<GemmOp, Op> || std::is_base_of_v<CopyOp, Op>) {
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
    if (storage_of(inputs[i])) storage_of(inputs[i])->expect_on(context);
    on_host.inputs[i] = inputs[i].data();
  }
  if (!result.accelerator()) {
    run_once(backend_of(context), call.op, signature, on_host);
  } else if (is_present(result.desc)) {
    if constexpr (std::is_base_of_v<ElementwiseOp, Op>) {
      if (run_with_scalar(call.op, signature, inputs, result)) return result;
    }
    run_on_accelerator(call.op, signature, inputs, result);
  }
  return result;
}

/// A dense copy, converted to `type`, on the same device.
TENON_LAZY DeviceStorage dense_copy(const DeviceStorage& source, DataType type) {
  const FloatMode mode;
  return run_on_device(source.context, describe_cast(source.desc, type), {make<AnyInput>(source)});
}

}  // namespace tenon::detail

template <class T>
tenon::DeviceTensor<T> tenon::DeviceTensor<T>::reshape(const Shape& target) const {
  const Shape resolved = detail::resolve_reshape(shape(), target);
  if (const auto view = detail::reshaped(storage_.desc, resolved)) return described_by(*view);
  return DeviceTensor(detail::dense_copy(storage_, storage_.desc.type)).reshape(resolved);
}

// Runs one described operation whose result stays on the device.
#pragma once

#include "tenon/runtime/device_tensor.hpp"

namespace tenon::detail {

inline void submit_once(Accelerator& accelerator, const DeviceKernelPtr& kernel, const PerInput<Region>& inputs,
                        const Resident& result) {
  const MemoryPtr scratch = kernel->scratch_bytes > 0 ? accelerator.allocate(kernel->scratch_bytes) : nullptr;
  accelerator.submit(accelerator.record({{kernel, inputs, all_of(result.memory), all_of(scratch)}}));
}

/// Inputs that are on the host are uploaded for this one call.
inline void run_on_accelerator(const AnyOp& op, Signature signature, const PerInput<AnyInput>& inputs,
                               const Resident& result) {
  Accelerator& accelerator = *result.accelerator();
  PerInput<Region> regions;
  for (std::size_t i = 0; i < max_inputs; ++i) {
    TensorDesc& desc = signature.inputs[i];
    if (inputs[i].resident()) regions[i] = all_of(inputs[i].resident()->memory);
    if (inputs[i].resident() || !is_present(desc)) continue;
    const Parcel parcel(desc);
    const Index bytes = parcel.packed.dense_bytes();
    const Buffer spare(parcel.is_in_place() ? 0 : bytes);
    regions[i] = {accelerator.allocate(bytes), 0, bytes};
    accelerator.upload(parcel.pack(static_cast<const std::byte*>(inputs[i].data()) + desc.byte_offset(), spare.data()),
                       regions[i]);
    desc = broadcast_to(parcel.packed, desc.shape);
  }
  submit_once(accelerator, accelerator.prepare(op, signature), regions, result);
}

/// As inside a network, a convolution writes channels-last, and most other results are arranged like their input.
template <class Op>
TensorDesc resident_arrangement(const Call<Op>& call) {
  if constexpr (std::is_same_v<Op, ConvOp> || std::is_same_v<Op, ConvTransposeOp>) {
    return call.result.arranged({batch_axis, row_axis, column_axis, channel_axis});
  } else if constexpr (std::is_base_of_v<GemmOp, Op> || std::is_same_v<Op, CopyOp>) {
    return dense(call.result.type, call.result.shape);
  } else {
    return call.result.arranged(memory_order(call.inputs[0]));
  }
}

template <class Op>
Resident run_resident(const Context& context, const Call<Op>& call, const PerInput<AnyInput>& inputs) {
  Resident result(context, resident_arrangement(call));
  const Signature signature{call.inputs, call.result.as_output(result.desc), {}, /*runs_once=*/true};
  Arguments on_host{{}, result.raw().base};
  for (std::size_t i = 0; i < max_inputs; ++i) {
    if (inputs[i].resident()) inputs[i].resident()->expect_on(context);
    on_host.inputs[i] = inputs[i].data();
  }
  if (!result.accelerator()) {
    run_once(context.backend(), call.op, signature, on_host);
  } else if (is_present(result.desc)) {
    run_on_accelerator(call.op, signature, inputs, result);
  }
  return result;
}

}  // namespace tenon::detail

template <class T>
tenon::DeviceTensor<T> tenon::DeviceTensor<T>::reshape(const Shape& target) const {
  const Shape resolved = detail::resolve_reshape(shape(), target);
  if (const auto view = detail::reshaped(resident_.desc, resolved)) return described_by(*view);
  const detail::FloatMode mode;
  return DeviceTensor(run_resident(context(), describe_cast(resident_.desc, resident_.desc.type), {*this}))
      .reshape(resolved);
}

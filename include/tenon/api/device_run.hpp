// Runs a network from device tensors to device tensors.
#pragma once

#include "tenon/api/device_ports.hpp"
#include "tenon/executor/engine.hpp"

namespace tenon::detail {

/// The recording is bound to the network's own arena, so the GPU copies each port into that, or out of it. Absent
/// unless the GPU runs every step.
TENON_LAZY std::optional<std::vector<AnyDeviceTensor>> run_without_transfers(const Context& context, Engine<>& engine,
                                                                             const std::vector<DeviceInput>& given,
                                                                             const RunControl& control) {
  if (!backend_of(context).accelerator || !engine.is_static()) return std::nullopt;
  std::vector<DeviceStorage> gapless;
  std::vector<Input> descriptions;
  for (const DeviceInput& input : given) {
    const DeviceStorage& storage = storage_of(input.tensor);
    const TensorDesc& desc =
        gapless.emplace_back(lower::is_gapless(storage.desc) ? storage : dense_copy(storage, storage.desc.type)).desc;
    descriptions.emplace_back(input.name, make<AnyView>(RawView{nullptr, {desc.type, desc.shape, desc.strides}}));
  }
  Engine<>::Run run(engine, descriptions.data(), descriptions.size(), control);
  if (!run.is_all_on_gpu()) return std::nullopt;

  Request& request = run.request();
  request.device_inputs.resize(given.size());
  bind_inputs(engine.graph().inputs, descriptions.data(), descriptions.size(),
              [&](std::size_t port, std::size_t i) { request.device_inputs[port] = gapless[i].region(); });
  std::vector<AnyDeviceTensor> results;
  for (std::size_t port = 0; port < engine.graph().outputs.size(); ++port)
    request.device_outputs.push_back(
        storage_of(results.emplace_back(make<AnyDeviceTensor>(DeviceStorage(context, run.output_desc(port)))))
            .region());
  run.execute();
  return results;
}

/// On a CPU context, device tensors are host memory, and this too copies nothing.
TENON_LAZY std::vector<AnyDeviceTensor> run_through_host(const Context& context, Engine<>& engine,
                                                         const std::vector<DeviceInput>& given,
                                                         const RunControl& control) {
  std::vector<Input> inputs;
  for (const DeviceInput& input : given) {
    const DeviceStorage& storage = storage_of(input.tensor);
    const TensorDesc& desc = storage.desc;
    inputs.emplace_back(input.name, storage.host ? make<AnyView>(RawView{storage.host->data() + desc.byte_offset(),
                                                                         {desc.type, desc.shape, desc.strides}})
                                                 : AnyView(input.tensor.to_host()));
  }
  std::vector<AnyDeviceTensor> results;
  if (backend_of(context).accelerator) {
    for (const AnyTensor& output : engine.run(inputs.data(), inputs.size(), control))
      results.push_back(to_device(Found(), context, raw_of(AnyView(output))));
    return results;
  }
  Engine<>::Run run(engine, inputs.data(), inputs.size(), control);
  for (std::size_t port = 0; port < engine.graph().outputs.size(); ++port)
    run.request().outputs[port] =
        storage_of(results.emplace_back(make<AnyDeviceTensor>(DeviceStorage(context, run.output_desc(port)))))
            .host->data();
  run.execute();
  return results;
}

}  // namespace tenon::detail

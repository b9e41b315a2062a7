// Runs a layer of the engine at once, on the caller's tensors. The operations that take several steps are all such
// layers, so that a model and a program share one implementation of each.
#pragma once

#include "tenon/api/device_call.hpp"
#include "tenon/graph/passes/chain_fusion.hpp"

namespace tenon::detail {

/// `Ops` are the only steps that the layer makes, so that a program holds no other kernels.
template <class... Ops>
KernelPtr prepare_among(const Device& device, const AnyOp& any, const Signature& signature) {
  KernelPtr kernel;
  ((any.is<Ops>() ? void(kernel = prepare(device, *any.as<Ops>(), signature)) : void()), ...);
  if (!kernel) fail("a step has no kernel here, which is a fault in Tenon");
  return kernel;
}

TENON_LAZY class Eager {
 public:
  using Prepare = KernelPtr (*)(const Device&, const AnyOp&, const Signature&);

  TENON_COLD Eager(const Context& context, const std::vector<AnyInput>& given, Prepare prepare)
      : context_(context),
        accelerator_(accelerator_for(context, given)),
        prepare_(prepare),
        builder_([this](const AnyOp& op, const Signature& signature,
                        Arguments& arguments) { run_on_host(op, signature, arguments); },
                 accelerator_                                          ? Builder::Target::gpu
                 : backend_of(context).kind == Device::Kind::reference ? Builder::Target::reference
                                                                       : Builder::Target::cpu,
                 no_limits()) {
    for (const AnyInput& input : given) inputs_.push_back(operand_for(input));
  }
  Eager(const Eager&) = delete;
  Eager& operator=(const Eager&) = delete;

  Builder& builder() { return builder_; }
  const Operands& inputs() const { return inputs_; }

  /// Has a result be dense, in memory of its own.
  TENON_COLD Operand settled(const Operand& x) {
    if (builder_.program().fills_its_storage(x) && is_dense(x.desc)) return x;
    const TensorDesc desc = dense(x.type(), x.shape());
    Operand copy = builder_.variable(desc);
    if (is_present(desc)) builder_.program().steps.push_back({CopyOp{}, {x}, {copy}, {}});
    return copy;
  }

  /// Runs the steps, and gives the memory of these settled results.
  TENON_COLD std::vector<DeviceStorage> run(const Operands& results) {
    const Program& program = builder_.program();
    memory_.resize(program.storages.size());
    for (const Operand& result : results) memory_[result.storage].readers = 1;
    for (const Step& step : program.steps)
      for_each_operand(step, [&](const Operand& x) { ++memory_[x.storage].readers; });
    accelerator_ ? submit_steps() : run_steps();
    std::vector<DeviceStorage> all;
    for (const Operand& result : results) {
      const TensorDesc desc = dense(result.type(), result.shape());
      Memory& memory = allocated(result.storage);
      all.push_back(accelerator_ ? DeviceStorage(context_, memory.on_device, desc)
                                 : DeviceStorage(context_, memory.on_host, desc));
    }
    return all;
  }

 private:
  struct Memory {
    void* base = nullptr;
    std::shared_ptr<Buffer> on_host;
    MemoryPtr on_device;
    int readers = 0;  ///< and writers, that are yet to come
  };

  /// On "auto", work stays where its data is.
  static Accelerator* accelerator_for(const Context& context, const std::vector<AnyInput>& given) {
    bool is_on_gpu = backend_of(context).kind == Device::Kind::gpu;
    for (const AnyInput& input : given) {
      if (storage_of(input)) storage_of(input)->expect_on(context);
      is_on_gpu = is_on_gpu || storage_of(input);
    }
    return is_on_gpu ? backend_of(context).accelerator.get() : nullptr;
  }

  /// A GPU gets the first input uploaded. Any others from the host are its constants, such as indices that it can then
  /// check with no wait.
  TENON_COLD Operand operand_for(const AnyInput& input) {
    Memory memory{raw_of(input).base, nullptr, storage_of(input) ? storage_of(input)->memory : nullptr};
    TensorDesc desc = raw_of(input).desc;
    if (accelerator_ && !storage_of(input)) {
      if (!inputs_.empty()) return builder_.constant(std::make_shared<const Constant>(DenseStorage(raw_of(input))));
      memory.on_device = DeviceStorage::copy_of(context_, raw_of(input)).memory;
      desc = dense(desc.type, desc.shape);
    }
    Operand operand = builder_.input(desc);
    memory_.resize(operand.storage);
    memory_.push_back(std::move(memory));
    return operand;
  }

  TENON_COLD Memory& allocated(std::size_t position) {
    const Storage& storage = builder_.program().storages[position];
    Memory& memory = memory_[position];
    if (storage.constant) memory.base = storage.constant->data();
    if (storage.kind != Storage::Kind::arena || memory.on_host || memory.on_device) return memory;
    if (accelerator_) {
      memory.on_device = accelerator_->allocate(storage.bytes);
    } else {
      memory.on_host = std::make_shared<Buffer>(storage.bytes);
      memory.base = memory.on_host->data();
    }
    return memory;
  }

  TENON_COLD void let_go(const Step& step) {
    for_each_operand(step, [&](const Operand& x) {
      if (--memory_[x.storage].readers == 0) memory_[x.storage] = {};
    });
  }

  TENON_COLD void run_on_host(const AnyOp& op, Signature signature, Arguments& arguments) const {
    const Device& device = backend_of(context_).host();
    signature.runs_once = true;
    run_with_spare_scratch(device, *prepare_(device, op, signature), arguments);
  }

  TENON_COLD void run_steps() {
    const auto memory_of = [&](std::size_t storage) {
      return storage == Operand::nowhere ? nullptr : allocated(storage).base;
    };
    for (const Step& step : builder_.program().steps) {
      run_on_host(step.op, builder_.program().signature_of(step), StepArguments().bind(step, memory_of));
      let_go(step);
    }
  }

  /// All in one recording. It waits only for a kernel that may have met a bad index.
  TENON_COLD void submit_steps() {
    const auto region_of = [&](const Operand& x) { return x ? all_of(allocated(x.storage).on_device) : Region(); };
    std::vector<BoundKernel> kernels;
    for (const Step& step : builder_.program().steps) {
      Signature signature = builder_.program().signature_of(step);
      signature.runs_once = true;
      BoundKernel bound{accelerator_->prepare(step.op, signature), {}, region_of(step.output()), {}};
      for (std::size_t i = 0; i < fixed_inputs; ++i) bound.inputs[i] = region_of(step.inputs[i]);
      if (step.outputs.size() > 1) bound.second_output = region_of(step.outputs[1]);
      if (bound.kernel->scratch_bytes > 0) bound.scratch = all_of(accelerator_->allocate(bound.kernel->scratch_bytes));
      kernels.push_back(bound);
    }
    if (!kernels.empty()) submit_once(*accelerator_, kernels);
    for (const BoundKernel& bound : kernels) {
      if (!bound.kernel->check_report) continue;
      const Buffer report(bound.kernel->report_bytes);
      accelerator_->download({{{bound.scratch.memory, 0, report.size()}, report.data(), /*is_tensor=*/false}});
      bound.kernel->check_report(report.data());
    }
  }

  const Context& context_;
  Accelerator* accelerator_;
  Prepare prepare_;
  Builder builder_;
  Operands inputs_;
  std::vector<Memory> memory_;  ///< for each storage
};

/// `lower(builder, inputs)` gives the results of the function of this name, from steps that are among `Ops`. With a
/// ChainOp among them, element-wise steps become one pass.
template <class... Ops, class Lower>
std::vector<DeviceStorage> run_layer(const char* name, const Context& context, const std::vector<AnyInput>& inputs,
                                     const Lower& lower) {
  const FloatMode mode;
  return with_error_context([&] { return name; },
                            [&] {
                              Eager<> eager(context, inputs, prepare_among<CopyOp, Ops...>);
                              Operands results{lower(eager.builder(), eager.inputs())};
                              for (Operand& result : results) result = eager.settled(result);
                              if constexpr ((std::is_same_v<Ops, ChainOp> || ...)) {
                                if (!eager.builder().is_for_reference()) ChainFusion<>(eager.builder()).run();
                              }
                              return eager.run(results);
                            });
}

}  // namespace tenon::detail

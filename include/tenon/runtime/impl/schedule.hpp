// A Program placed on a device: the kernel of each step, the transfers between them, and the place of every tensor.
//
// Neighbouring steps on a GPU become one recording, so a network that runs wholly there is one upload for each
// input, one submission, and one download for each output.
#pragma once

#include <chrono>
#include <functional>

#include "tenon/graph/arena.hpp"
#include "tenon/graph/program.hpp"
#include "tenon/runtime/device.hpp"

namespace tenon::detail {

/// The memory of one run.
struct Request {
  std::vector<RawView> inputs;
  std::vector<void*> outputs;
  Buffer arena;

  // For a GPU.
  std::vector<Buffer> gathered_inputs;
  std::vector<MemoryPtr> pages;
  std::vector<RecordingPtr> recordings;  ///< for each stage of the schedule that `recorded_for` stands for
  std::shared_ptr<const void> recorded_for;

  /// An input is uploaded as one piece, so one with gaps or repeats is gathered first.
  void close_gaps() {
    gathered_inputs.resize(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const TensorDesc gapless = dense(inputs[i].desc.type, inputs[i].desc.shape, memory_order(inputs[i].desc));
      if (same_places(inputs[i].desc, gapless)) continue;
      gathered_inputs[i].reserve(gapless.dense_bytes());
      copy_elements(inputs[i].desc, inputs[i].base, gapless, gathered_inputs[i].data());
      inputs[i] = {gathered_inputs[i].data(), gapless};
    }
  }
};

class Schedule {
 public:
  /// `subject` names a step in errors.
  Schedule(const Device& device, const Program& program, std::function<std::string(const Step&)> subject)
      : device_(device), accelerator_(device.accelerator.get()), program_(program), subject_(std::move(subject)) {
    for (const Step& step : program.steps)
      kernels_.push_back(blaming([&] { return subject_(step); }, [&] { return place(step); }));
    for (Side& side : sides_) side.leases.resize(program.storages.size() + program.steps.size());
    add_stages();
    sides_[host].bytes = place_in_arena(sides_[host].leases);
    if (accelerator_)
      sides_[gpu].bytes = place_in_arena(sides_[gpu].leases, region_alignment, accelerator_->max_buffer_bytes());
  }

  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;

  std::size_t steps() const { return kernels_.size(); }
  Index working_bytes() const { return sides_[host].bytes + sides_[gpu].bytes; }
  const std::string& device_of(std::size_t step) const {
    return kernels_[step].on_gpu ? device_.name : device_.host().name;
  }
  std::string algorithm_of(std::size_t step) const {
    return kernels_[step].on_gpu ? kernels_[step].on_gpu->algorithm : kernels_[step].on_host->algorithm();
  }

  /// If there is a `step_seconds`, it gets the time of each step on the host.
  void run(Request& request, double* step_seconds = nullptr) const {
    request.arena.reserve(sides_[host].bytes);
    if (accelerator_ && request.recorded_for != token_) record(request);
    for (std::size_t position = 0; position < stages_.size(); ++position) {
      const auto [kind, first, end] = stages_[position];
      switch (kind) {
        case Stage::host_step:
          step_seconds ? time_on_host(first, request, step_seconds[first]) : run_on_host(first, request);
          break;
        case Stage::gpu_steps: accelerator_->submit(request.recordings[position]); break;
        case Stage::upload: accelerator_->upload(memory_of(first, request), region_of(first, request)); break;
        case Stage::download: accelerator_->download(region_of(first, request), memory_of(first, request)); break;
      }
    }
  }

 private:
  static constexpr std::size_t host = 0, gpu = 1;

  struct Placed {
    KernelPtr on_host;
    DeviceKernelPtr on_gpu;
  };
  struct Stage {
    enum Kind { host_step, gpu_steps, upload, download } kind;
    std::size_t first, end;  ///< steps or, for a transfer, the storage
  };
  struct Side {
    std::vector<Lease> leases;  ///< for each storage, and then for each step's scratch
    Index bytes = 0;
  };

  Placed place(const Step& step) const {
    const Signature signature = program_.signature_of(step);
    if (accelerator_) {
      const std::string reason = accelerator_->why_not(step.op, signature);
      if (reason.empty()) return {nullptr, accelerator_->prepare(step.op, signature)};
      // A step of no layer only converts an input or an output, which is part of the transfer.
      if (!device_.allows_cpu_fallback && !step.layers.empty())
        fail(reason,
             ". To let such layers run on the CPU, set ContextOptions::allow_cpu_fallback or --allow-cpu-fallback");
    }
    return {std::visit([&](const auto& op) { return prepare(device_.host(), op, signature); }, step.op), nullptr};
  }

  void use(std::size_t side, std::size_t lease_number, Index bytes) {
    if (side == gpu && bytes > accelerator_->max_buffer_bytes())
      fail("the network has a tensor of ", bytes, " bytes, but the GPU's buffers hold ",
           accelerator_->max_buffer_bytes(), ": use a smaller input, or the CPU");
    Lease& lease = sides_[side].leases[lease_number];
    lease = {bytes, lease.bytes > 0 ? lease.first_step : clock_, clock_};
  }

  void use_storage(std::size_t side, std::size_t storage) {
    const Storage& used = program_.storages[storage];
    if (side == gpu || used.kind == Storage::Kind::arena) use(side, storage, used.bytes);
  }

  /// Follows which side holds the latest of each storage, and moves it whole when the other side needs it.
  void add_stages() {
    const std::vector<Storage>& storages = program_.storages;
    std::vector<std::array<bool, 2>> is_current(storages.size());
    for (std::size_t i = 0; i < storages.size(); ++i) is_current[i][host] = storages[i].kind == Storage::Kind::input;
    const auto bring = [&](std::size_t side, std::size_t storage) {
      if (is_current[storage][side] || !is_current[storage][1 - side]) return;
      stages_.push_back({side == gpu ? Stage::upload : Stage::download, storage, storage});
      for (const std::size_t both : {host, gpu}) use_storage(both, storage);
      is_current[storage][side] = true;
    };
    const auto for_each_variable = [&](const Step& step, const auto& visit) {
      for (const Operand& input : step.inputs)
        if (input && !program_.constant_of(input)) visit(input.storage);
      visit(step.output.storage);
    };

    for (std::size_t position = 0; position < kernels_.size(); ++position)  // first, so as not to split a recording
      if (kernels_[position].on_gpu)
        for_each_variable(program_.steps[position], [&](std::size_t storage) { bring(gpu, storage); });
    for (std::size_t position = 0; position < kernels_.size(); ++position, ++clock_) {
      const Step& step = program_.steps[position];
      const auto& [on_host, on_gpu] = kernels_[position];
      const std::size_t side = on_gpu ? gpu : host;
      for_each_variable(step, [&](std::size_t storage) {
        bring(side, storage);
        use_storage(side, storage);
      });
      use(side, storages.size() + position, on_gpu ? on_gpu->scratch_bytes : on_host->scratch_bytes());
      is_current[step.output.storage] = {side == host, side == gpu};
      if (side == host || stages_.empty() || stages_.back().kind != Stage::gpu_steps)
        stages_.push_back({side == gpu ? Stage::gpu_steps : Stage::host_step, position, position});
      ++stages_.back().end;
    }
    for (std::size_t i = 0; i < storages.size(); ++i)
      if (storages[i].kind == Storage::Kind::output) bring(host, i);
  }

  void* memory_of(std::size_t number, const Request& request) const {
    if (number == Operand::nowhere) return nullptr;
    const Storage& storage = program_.storages[number];
    switch (storage.kind) {
      case Storage::Kind::input: return request.inputs[storage.port].base;
      case Storage::Kind::output: return request.outputs[storage.port];
      case Storage::Kind::constant: return storage.constant->elements().data();
      case Storage::Kind::arena: break;
    }
    return request.arena.data() + sides_[host].leases[number].offset;
  }

  Region region_of(std::size_t lease_number, const Request& request) const {
    if (lease_number == Operand::nowhere || sides_[gpu].leases[lease_number].bytes == 0) return {};
    const Lease& lease = sides_[gpu].leases[lease_number];
    const Index page_bytes = accelerator_->max_buffer_bytes();
    return {request.pages[to_size(lease.offset / page_bytes)], lease.offset % page_bytes, lease.bytes};
  }

  void run_on_host(std::size_t position, const Request& request) const {
    const Step& step = program_.steps[position];
    Arguments arguments{{},
                        memory_of(step.output.storage, request),
                        request.arena.data() + sides_[host].leases[program_.storages.size() + position].offset};
    for (std::size_t i = 0; i < max_inputs; ++i) arguments.inputs[i] = memory_of(step.inputs[i].storage, request);
    blaming([&] { return subject_(step); }, [&] { kernels_[position].on_host->run(arguments); });
  }

  void time_on_host(std::size_t position, const Request& request, double& seconds) const {
    const auto start = std::chrono::steady_clock::now();
    run_on_host(position, request);
    seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  void record(Request& request) const {
    request.recorded_for = nullptr;
    request.recordings.assign(stages_.size(), nullptr);
    const Index page_bytes = accelerator_->max_buffer_bytes();
    request.pages.resize(to_size(ceil_div(sides_[gpu].bytes, page_bytes)));
    for (std::size_t i = 0; i < request.pages.size(); ++i) {
      const Index bytes = std::min(sides_[gpu].bytes - to_index(i) * page_bytes, page_bytes);
      if (!request.pages[i] || request.pages[i]->bytes < bytes) request.pages[i] = accelerator_->allocate(bytes);
    }
    for (std::size_t position = 0; position < stages_.size(); ++position) {
      if (stages_[position].kind != Stage::gpu_steps) continue;
      std::vector<BoundKernel> bound;
      for (std::size_t number = stages_[position].first; number < stages_[position].end; ++number) {
        const Step& step = program_.steps[number];
        bound.push_back({kernels_[number].on_gpu,
                         {},
                         region_of(step.output.storage, request),
                         region_of(program_.storages.size() + number, request)});
        for (std::size_t i = 0; i < max_inputs; ++i)
          bound.back().inputs[i] = region_of(step.inputs[i].storage, request);
      }
      request.recordings[position] = accelerator_->record(bound);
    }
    request.recorded_for = token_;
  }

  const Device& device_;
  Accelerator* accelerator_;
  const Program& program_;
  std::function<std::string(const Step&)> subject_;
  std::vector<Placed> kernels_;
  std::vector<Stage> stages_;
  std::array<Side, 2> sides_;
  std::size_t clock_ = 0;
  /// Stands for this schedule in a request. Unlike its address, no later schedule can have it meanwhile.
  std::shared_ptr<const void> token_ = std::make_shared<char>();
};

}  // namespace tenon::detail

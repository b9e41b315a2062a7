// A Program placed on a device: the kernel of each step, the transfers between them, and the place of every tensor.
//
// Neighbouring steps on a GPU become one recording, so a network that runs wholly there is one submission, of an upload
// for each input, the recording, and a download for each output.
#pragma once

#include <functional>

#include "tenon/executor/host_kernels.hpp"
#include "tenon/executor/partition.hpp"
#include "tenon/executor/request.hpp"
#include "tenon/executor/run_ports.hpp"
#include "tenon/graph/plan/arena.hpp"
#include "tenon/graph/plan/in_place.hpp"

namespace tenon::detail {

/// `reason` says why a GPU cannot run a layer.
TENON_SETUP void expect_cpu_fallback(const Device& device, const std::string& reason) {
  if (device.kind == Device::Kind::gpu && !device.allows_cpu_fallback)
    fail(reason, ". To let such layers run on the CPU, set ContextOptions::allow_cpu_fallback or --allow-cpu-fallback");
}

TENON_LAZY class Schedule {
 public:
  /// `subject` names a step in errors.
  Schedule(const Device& device, const Program& program, const MemoryBudget<>& budget, MemoryAccount& account,
           SpentWeights<>& spent, const Partition& partition, Sizes sizes,
           std::function<std::string(const Step&)> subject)
      : device_(device),
        accelerator_(device.accelerator.get()),
        program_(program),
        subject_(std::move(subject)),
        on_host_(device.host(), program, budget, account, spent),
        on_gpu_(program.steps.size()) {
    for (std::size_t position = 0; position < steps(); ++position)
      with_error_context([&] { return subject_(program.steps[position]); },
                         [&] { place(position, partition, sizes, account); });
    if (!accelerator_) on_host_.form_groups();
    for (Side& side : sides_) side.ranges.resize(program.storages.size() + program.steps.size());
    for (std::size_t storage = 0; storage < program.storages.size(); ++storage) host_range_.push_back(storage);
    add_stages();
    sides_[host].bytes = place_in_arena(sides_[host].ranges);
    if (accelerator_) place_on_gpu();
    budget.check(on_host_.packed_bytes() + account.table_bytes() + sides_[host].bytes);
  }

  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;

  std::size_t steps() const { return on_gpu_.size(); }
  Index packed_bytes() const { return on_host_.packed_bytes(); }
  Index working_bytes() const { return sides_[host].bytes + sides_[gpu].bytes; }
  bool is_on_gpu(std::size_t step) const { return on_gpu_[step] != nullptr; }
  bool is_all_on_gpu() const { return accelerator_ && std::count(on_gpu_.begin(), on_gpu_.end(), nullptr) == 0; }
  const std::string& device_of(std::size_t step) const { return on_gpu_[step] ? device_.name : device_.host().name; }
  std::string algorithm_of(std::size_t step) const {
    return on_gpu_[step] ? on_gpu_[step]->algorithm : on_host_.algorithm_of(step);
  }

  bool uses_16_bits(std::size_t step) const {
    return on_gpu_[step] ? on_gpu_[step]->uses_half : on_host_.uses_16_bits(step);
  }

  /// With `events`, each step and transfer is timed by itself.
  void run(Request& request, std::vector<TimedEvent>* events = nullptr, const CancelToken* token = nullptr) const {
    const Cpu* cpu = device_.host().cpu.get();
    const Pinned pinned(cpu ? cpu->pool.cores() : device_.cores);
    request.arena.reserve(sides_[host].bytes);
    if (accelerator_ && request.recorded_for != token_) record(request);
    const bool takes_device_tensors = !request.device_outputs.empty();
    if (std::exchange(request.may_be_running, takes_device_tensors) && !takes_device_tensors) accelerator_->wait();
    if (events) return run_timed(request, *events);
    for (std::size_t position = 0; position < stages_.size(); ++position) {
      // A GPU may still be reading the caller's inputs, until its results are back.
      if (!accelerator_ || position == 0) stop_if_cancelled(token);
      run_stage(position, request, nullptr);
    }
    if (takes_device_tensors) accelerator_->flush();
  }

 private:
  static constexpr std::size_t host = 0, gpu = 1;

  struct Stage {
    enum Kind { host_steps, gpu_steps, upload, download } kind;
    std::size_t first = 0, end = 0;          ///< of steps
    std::vector<std::size_t> storages = {};  ///< that it transfers
    std::vector<std::size_t> reports = {};   ///< the steps whose reports it downloads and checks
  };
  struct Side {
    std::vector<LiveRange> ranges;  ///< for each storage, and then for each step's scratch
    Index bytes = 0;
  };

  void place(std::size_t position, const Partition& partition, Sizes sizes, MemoryAccount& account) {
    const Step& step = program_.steps[position];
    if (accelerator_ && partition.wants_gpu(position)) {
      Signature signature = program_.signature_of(step);
      signature.account = &account;
      signature.sizes = sizes;
      const std::string reason = accelerator_->why_not(step.op, signature);
      if (reason.empty()) {
        on_gpu_[position] = accelerator_->prepare(step.op, signature);
        return;
      }
      // A step of no layer only converts an input or an output, which is part of the transfer.
      const bool converts = step.layers.empty();
      if (!converts && !partition.steers[position] && !is_custom(step.op)) expect_cpu_fallback(device_, reason);
    }
    on_host_.add(position);
  }

  /// A step that reuses memory must wait for those that used it before. Small tensors rest a while first, so that the
  /// steps of neighbouring branches, which are too small to fill a GPU, can run side by side.
  void place_on_gpu() {
    constexpr Index small_bytes = 1 << 20;
    constexpr std::size_t steps_of_rest = 8;
    for (LiveRange& range : sides_[gpu].ranges)
      if (range.bytes <= small_bytes) range.last_step += steps_of_rest;
    sides_[gpu].bytes = place_in_arena(sides_[gpu].ranges, region_alignment, accelerator_->max_buffer_bytes());
  }

  void use(std::size_t side, std::size_t range_number, Index bytes) {
    if (side == gpu && bytes > accelerator_->max_buffer_bytes())
      fail("the network has a tensor of ", bytes, " bytes, but the GPU's buffers hold ",
           accelerator_->max_buffer_bytes(), ": use a smaller input, or the CPU");
    LiveRange& range = sides_[side].ranges[range_number];
    range = {bytes, range.bytes > 0 ? range.first_step : clock_, clock_};
  }

  void use_storage(std::size_t side, std::size_t storage) {
    const Storage& used = program_.storages[storage];
    if (side == gpu || used.kind == Storage::Kind::arena)
      use(side, side == gpu ? storage : host_range_[storage], used.bytes);
  }

  /// Follows which side holds the latest of each storage, and moves it whole when the other side needs it.
  void add_stages() {
    const std::vector<Storage>& storages = program_.storages;
    std::vector<std::array<bool, 2>> is_current(storages.size());
    for (std::size_t i = 0; i < storages.size(); ++i) is_current[i][host] = storages[i].kind == Storage::Kind::input;
    std::vector<std::size_t> unchecked;  // the steps whose reports are still on the GPU
    const auto transfer = [&](typename Stage::Kind kind) -> Stage& {
      if (stages_.empty() || stages_.back().kind != kind) stages_.push_back({kind});
      if (kind == Stage::upload) return stages_.back();
      for (const std::size_t step : std::exchange(unchecked, {})) {
        stages_.back().reports.push_back(step);
        use(gpu, storages.size() + step, on_gpu_[step]->scratch_bytes);
      }
      return stages_.back();
    };
    const auto bring = [&](std::size_t side, std::size_t storage) {
      if (is_current[storage][side] || !is_current[storage][1 - side]) return;
      transfer(side == gpu ? Stage::upload : Stage::download).storages.push_back(storage);
      for (const std::size_t both : {host, gpu}) use_storage(both, storage);
      is_current[storage][side] = true;
    };
    const auto for_each_variable = [&](const Step& step, const auto& visit) {
      for_each_operand(step, [&](const Operand& x) {
        if (!program_.constant_of(x)) visit(x.storage);
      });
    };

    for (std::size_t position = 0; position < steps(); ++position)  // first, so as not to split a recording
      if (on_gpu_[position])
        for_each_variable(program_.steps[position], [&](std::size_t storage) { bring(gpu, storage); });
    const std::vector<std::size_t> reused = find_in_place_reuse(program_);
    for (std::size_t first = 0, end = 0; first < steps(); first = end, ++clock_) {
      const std::size_t side = on_gpu_[first] ? gpu : host;
      end = side == gpu ? first + 1 : on_host_.end_of_stage(first);
      if (!accelerator_ && end == first + 1 && reused[first] != Operand::nowhere)
        host_range_[program_.steps[first].output().storage] = host_range_[reused[first]];
      for (std::size_t position = first; position < end; ++position) {
        for_each_variable(program_.steps[position], [&](std::size_t storage) {
          bring(side, storage);
          if (side == gpu || !on_host_.keeps_inside(first, storage)) use_storage(side, storage);
        });
        for (const Operand& output : program_.steps[position].outputs)
          is_current[output.storage] = {side == host, side == gpu};
      }
      use(side, storages.size() + first, side == gpu ? on_gpu_[first]->scratch_bytes : on_host_.scratch_bytes(first));
      if (side == host || stages_.empty() || stages_.back().kind != Stage::gpu_steps)
        stages_.push_back({side == gpu ? Stage::gpu_steps : Stage::host_steps, first, first});
      stages_.back().end = end;
      if (side == gpu && on_gpu_[first]->report_bytes > 0) unchecked.push_back(first);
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
      case Storage::Kind::constant: return storage.constant->data();
      case Storage::Kind::arena: break;
    }
    return request.arena.data() + sides_[host].ranges[host_range_[number]].offset;
  }

  Region region_of(std::size_t range_number, const Request& request) const {
    if (range_number == Operand::nowhere || sides_[gpu].ranges[range_number].bytes == 0) return {};
    const LiveRange& range = sides_[gpu].ranges[range_number];
    const Index page_bytes = accelerator_->max_buffer_bytes();
    return {request.pages[to_size(range.offset / page_bytes)], range.offset % page_bytes, range.bytes};
  }

  void run_on_host(std::size_t first, Request& request, double* step_seconds) const {
    std::byte* const scratch = request.arena.data() + sides_[host].ranges[program_.storages.size() + first].offset;
    const auto memory = [&](std::size_t storage) { return memory_of(storage, request); };
    with_error_context([&] { return subject_(program_.steps[first]); },
                       [&] { on_host_.run(first, memory, request.arguments, scratch, step_seconds); });
  }

  /// Null unless the storage is a port whose tensor is on the device.
  const Region* device_tensor_of(std::size_t number, const Request& request) const {
    const Storage& storage = program_.storages[number];
    const std::vector<Region>& ports =
        storage.kind == Storage::Kind::input ? request.device_inputs : request.device_outputs;
    const bool is_port = storage.kind == Storage::Kind::input || storage.kind == Storage::Kind::output;
    return is_port && storage.port < ports.size() && ports[storage.port].memory ? &ports[storage.port] : nullptr;
  }

  Stream& stream_of(const Request& request) const {
    return request.device_outputs.empty() ? *request.stream : *accelerator_;
  }

  void upload(const Stage& stage, Request& request) const {
    for (const std::size_t storage : stage.storages) {
      if (const Region* tensor = device_tensor_of(storage, request)) {
        stream_of(request).copy(*tensor, region_of(storage, request));
      } else {
        stream_of(request).upload(memory_of(storage, request), region_of(storage, request));
      }
    }
  }

  void download(const Stage& stage, Request& request) const {
    request.downloads.clear();
    for (const std::size_t storage : stage.storages) {
      if (const Region* tensor = device_tensor_of(storage, request)) {
        stream_of(request).copy(region_of(storage, request), *tensor);
      } else {
        request.downloads.push_back({region_of(storage, request), memory_of(storage, request)});
      }
    }
    Index report_bytes = 0;
    for (const std::size_t step : stage.reports) report_bytes += on_gpu_[step]->report_bytes;
    request.reports.reserve(report_bytes);
    std::byte* report = request.reports.data();
    for (const std::size_t step : stage.reports) {
      const Region scratch = region_of(program_.storages.size() + step, request);
      request.downloads.push_back(
          {{scratch.memory, scratch.offset, on_gpu_[step]->report_bytes}, report, /*is_tensor=*/false});
      report += on_gpu_[step]->report_bytes;
    }
    if (!request.downloads.empty()) stream_of(request).download(request.downloads);

    report = request.reports.data();
    for (const std::size_t step : stage.reports) {
      with_error_context([&] { return subject_(program_.steps[step]); }, [&] { on_gpu_[step]->check_report(report); });
      report += on_gpu_[step]->report_bytes;
    }
  }

  void run_stage(std::size_t position, Request& request, double* step_seconds) const {
    const Stage& stage = stages_[position];
    switch (stage.kind) {
      case Stage::host_steps:
        if (accelerator_) request.stream->flush();  // so that both sides work meanwhile
        return run_on_host(stage.first, request, step_seconds);
      case Stage::gpu_steps: return stream_of(request).submit(request.recordings[position]);
      case Stage::upload: return upload(stage, request);
      case Stage::download: return download(stage, request);
    }
  }

  void run_timed(Request& request, std::vector<TimedEvent>& events) const {
    std::vector<double> seconds(steps());
    events.reserve(steps() + stages_.size());
    for (std::size_t position = 0; position < stages_.size(); ++position) {
      const Stage& stage = stages_[position];
      if (stage.kind == Stage::gpu_steps) {
        const std::vector<double> by_device = accelerator_->time(bound_kernels(stage, request));
        std::copy(by_device.begin(), by_device.end(), seconds.data() + stage.first);
      } else {
        const double whole = seconds_for([&] {
          run_stage(position, request, seconds.data());
          if (stage.kind != Stage::host_steps) request.stream->wait();
        });
        Index bytes = 0;
        for (const std::size_t storage : stage.storages) bytes += program_.storages[storage].bytes;
        if (stage.kind != Stage::host_steps)
          events.push_back({stage.kind == Stage::upload ? EventKind::upload : EventKind::download, 0, bytes, whole});
        // A group's steps were timed on one thread, and without what lies between their tiles. They share the whole.
        double measured = 0;
        for (std::size_t step = stage.first; step < stage.end; ++step) measured += seconds[step] + 1e-12;
        for (std::size_t step = stage.first; step < stage.end; ++step)
          seconds[step] = whole * (seconds[step] + 1e-12) / measured;
      }
      for (std::size_t step = stage.first; step < stage.end; ++step)
        events.push_back({EventKind::step, step, 0, seconds[step]});
    }
  }

  std::vector<BoundKernel> bound_kernels(const Stage& stage, const Request& request) const {
    std::vector<BoundKernel> bound;
    for (std::size_t number = stage.first; number < stage.end; ++number) {
      const Step& step = program_.steps[number];
      bound.push_back({on_gpu_[number],
                       {},
                       region_of(step.output().storage, request),
                       region_of(program_.storages.size() + number, request)});
      for (std::size_t i = 0; i < fixed_inputs; ++i)
        bound.back().inputs[i] = region_of(step.inputs[i].storage, request);
      if (step.outputs.size() > 1) bound.back().second_output = region_of(step.outputs[1].storage, request);
    }
    return bound;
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
      request.recordings[position] = accelerator_->record(bound_kernels(stages_[position], request));
    }
    if (!request.stream) request.stream = accelerator_->make_stream();
    accelerator_->wait();  // for the weights, and for whatever last used the pages
    request.recorded_for = token_;
  }

  const Device& device_;
  Accelerator* accelerator_;
  const Program& program_;
  std::function<std::string(const Step&)> subject_;
  HostKernels<> on_host_;
  std::vector<DeviceKernelPtr> on_gpu_;  ///< for each step, or null
  std::vector<std::size_t> host_range_;  ///< for each storage: its own, or that of the one that it overwrites
  std::vector<Stage> stages_;
  std::array<Side, 2> sides_;
  std::size_t clock_ = 0;
  /// Stands for this schedule in a request. Unlike its address, no later schedule can have it meanwhile.
  std::shared_ptr<const void> token_ = std::make_shared<char>();
};

}  // namespace tenon::detail

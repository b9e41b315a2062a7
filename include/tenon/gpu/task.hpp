// An operation as a list of kernel launches, which are not yet bound to memory.
#pragma once

#include "tenon/gpu/gpu.hpp"

namespace tenon::detail::gpu {

/// The most turns that one thread may spend in a loop. Mesa's software driver silently stops a thread at 65,535 in all.
constexpr Index longest_loop = 16384;

TENON_LAZY std::int32_t word(Index value) { return static_cast<std::int32_t>(value); }

using Bindings = std::array<Operand, buffer_count>;

/// Its operands' storages are slots: an argument, a piece of its scratch, or memory of its own.
class Task {
 public:
  /// With a `forced` variant, it is taken wherever it applies. That is for checking it.
  TENON_LAZY Task(Gpu& gpu, const Signature& signature, std::string forced = "")
      : gpu_(&gpu), signature_(signature), forced_(std::move(forced)) {}

  Gpu& gpu() const { return *gpu_; }
  const Signature& signature() const { return signature_; }
  const std::string& forced() const { return forced_; }
  Index scratch_bytes() const { return scratch_bytes_; }
  bool touches_halves() const { return touches_halves_; }
  std::string algorithm() const { return (touches_halves_ ? "fp16 " : "") + algorithm_; }

  /// A constant is still in host memory: see uploaded().
  TENON_LAZY Operand input(std::size_t position) const {
    return is_present(signature_.inputs[position]) ? Operand{position, signature_.inputs[position]} : Operand();
  }
  Operand output() const { return {output_slot, signature_.output}; }
  TENON_LAZY const Constant* constant_of(const Operand& place) const {
    return place.storage < fixed_inputs ? signature_.constants[place.storage] : nullptr;
  }

  TENON_LAZY Operand temporary(const TensorDesc& desc) {
    const Index bytes = round_up(span_bytes(desc), region_alignment);
    own_.push_back({nullptr, std::exchange(scratch_bytes_, scratch_bytes_ + bytes), bytes});
    return newest(desc);
  }
  TENON_LAZY Operand adopt(const MemoryPtr& memory, const TensorDesc& desc) {
    own_.push_back(all_of(memory));
    return newest(desc);
  }
  TENON_LAZY MemoryPtr upload(const void* data, Index bytes) const {
    MemoryPtr memory = gpu_->allocate_exactly(bytes);
    gpu_->queue->write(data, {memory, 0, bytes});
    return memory;
  }

  TENON_LAZY void note(const std::string& algorithm) {
    if (algorithm_.find(algorithm) == std::string::npos) algorithm_ += (algorithm_.empty() ? "" : " + ") + algorithm;
  }

  /// It is a property of the memory, so that the many views of a place need not carry it.
  TENON_LAZY bool holds_halves(const Operand& place) const {
    if (!place) return false;
    return (place.storage < output_slot    ? signature_.inputs[place.storage].type
            : place.storage == output_slot ? signature_.output.type
                                           : own_types_[place.storage - output_slot - 1]) == DataType::float16;
  }

  /// The constants start with the size of the work-group.
  TENON_LAZY ShaderPtr sized_shader(Source source, Constants constants, const Bindings& places) const {
    constants.resize(halves_constant + 1);
    for (std::size_t i = 0; i < buffer_count; ++i) constants[halves_constant] |= holds_halves(places[i]) ? 1 << i : 0;
    return gpu_->shader(source, constants);
  }
  /// A kernel with the largest work-group that it can have, up to the usual one.
  TENON_LAZY ShaderPtr shader(Source source, Constants constants, const Bindings& places) const {
    for (constants.insert(constants.begin(), gpu_->usual_group_size());; constants[0] /= 2)
      if (ShaderPtr made = sized_shader(source, constants, places); made->fits || constants[0] == 1) return made;
  }

  /// `work` is in multiply-adds, or their like.
  template <class Struct>
  void launch(const ShaderPtr& shader, const Struct& parameters, const Bindings& places, Index threads, Index work) {
    if (threads > INT32_MAX / 2)
      fail("this operation is too large for one GPU kernel: use smaller tensors, or the CPU");
    signature_.count_table(sizeof(Launch));
    Launch added{shader, Parameters(parameters), {}, ceil_div(threads, shader->group_size), work};
    for (std::size_t i = 0; i < buffer_count; ++i) added.slots[i] = places[i].storage;
    launches_.push_back(added);
    for (const Operand& place : places) touches_halves_ = touches_halves_ || holds_halves(place);
  }
  template <class Struct>
  void launch(Source source, const Constants& constants, const Struct& parameters, const Bindings& places,
              Index threads, Index work) {
    launch(shader(source, constants, places), parameters, places, threads, work);
  }

  /// Appends its dispatches. `pending` is the work since the last one that ended a submission.
  TENON_LAZY void bind(const BoundKernel& memory, std::vector<Dispatch>& dispatches, Index& pending) const {
    // Drivers reset a GPU that is busy with one submission for a second or two. This is a fraction of that on
    // the slowest of each kind.
    const Index max_work = gpu_->hardware.kind == Kind::discrete ? Index{1} << 34 : Index{1} << 30;
    constexpr Index max_groups = 65535;
    for (const Launch& launch : launches_) {
      Dispatch dispatch{launch.shader, {}, launch.parameters};
      for (std::size_t i = 0; i < buffer_count; ++i) {
        dispatch.buffers[i] = region_of(launch.slots[i], memory);
        dispatch.buffers[i].bytes = round_up(dispatch.buffers[i].bytes, 4);  // a last half is reached through its word
      }
      const Index group_work = ceil_div(std::max<Index>(launch.work, 1), launch.groups);
      const Index slice = even_part(launch.groups, std::clamp<Index>(max_work / group_work, 1, max_groups));
      for (Index first = 0; first < launch.groups; first += slice) {
        dispatch.first_group = word(first);
        dispatch.groups = word(std::min(slice, launch.groups - first));
        pending += dispatch.groups * group_work;
        dispatch.ends_submission = pending >= max_work / 2;
        if (dispatch.ends_submission) pending = 0;
        dispatches.push_back(dispatch);
      }
    }
  }

 private:
  static constexpr std::size_t output_slot = fixed_inputs;
  static constexpr std::size_t halves_constant = 7;  ///< as in the preludes

  struct Launch {
    ShaderPtr shader;
    Parameters parameters;
    std::array<std::size_t, buffer_count> slots;
    Index groups, work;
  };

  TENON_LAZY Operand newest(const TensorDesc& desc) {
    own_types_.push_back(desc.type);
    return {output_slot + own_.size(), desc};
  }

  TENON_LAZY Region region_of(std::size_t slot, const BoundKernel& memory) const {
    if (slot == Operand::nowhere) return gpu_->placeholder();
    if (slot <= output_slot) return slot == output_slot ? memory.output : memory.inputs[slot];
    const Region& own = own_[slot - output_slot - 1];
    return own.memory ? own : Region{memory.scratch.memory, memory.scratch.offset + own.offset, own.bytes};
  }

  Gpu* gpu_;
  Signature signature_;
  std::string forced_, algorithm_;
  std::vector<Region> own_;  ///< with no memory, a piece of the scratch
  std::vector<DataType> own_types_;
  Index scratch_bytes_ = 0;
  bool touches_halves_ = false;
  std::vector<Launch> launches_;
};

/// The dispatches of tasks, each with its memory, one after the other. `ends` gets where each task's end.
template <class TaskOf>
std::vector<Dispatch> dispatches_of(const std::vector<BoundKernel>& kernels, const TaskOf& task_of,
                                    std::vector<std::size_t>* ends = nullptr) {
  std::vector<Dispatch> dispatches;
  Index pending = 0;
  for (const BoundKernel& kernel : kernels) {
    task_of(kernel).bind(kernel, dispatches, pending);
    if (ends) ends->push_back(dispatches.size());
  }
  dispatches.back().ends_submission = true;
  return dispatches;
}

}  // namespace tenon::detail::gpu

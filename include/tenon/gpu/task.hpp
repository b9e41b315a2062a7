// An operation as a list of kernel launches, which are not yet bound to memory.
#pragma once

#include "tenon/gpu/gpu.hpp"

namespace tenon::detail::gpu {

/// The most turns that one thread may spend in a loop. Mesa's software driver silently stops a thread at 65,535 in all.
constexpr Index longest_loop = 16384;

/// The variant that compiles a layer's sizes into its kernel, whether or not they are fixed.
inline constexpr char fixed_sizes_variant[] = "fixed sizes";

TENON_LAZY std::int32_t word(Index value) { return static_cast<std::int32_t>(value); }

using Bindings = std::array<Operand, buffer_count>;

/// Which compiled form of a source a launch wants.
struct Specialization {
  Source source;
  Constants own = {};    ///< those from number 1 on
  Index group_size = 0;  ///< or 0 for the largest that it can have, up to the usual one
  bool reads_images = false;
  Constants sizes = {};  ///< the words of `p.sizes`, if it has any

  template <class Struct>
  Specialization with_sizes(const Struct& given) const {
    Specialization result = *this;
    result.sizes.resize(sizeof given / sizeof(std::int32_t));
    std::memcpy(result.sizes.data(), &given, sizeof given);
    return result;
  }
};

/// Its operands' storages are slots: an argument, a piece of its scratch, or memory of its own.
///
/// What a device cannot do raises no error here, since another variant may work. The task notes the problem, and takes
/// no further launches.
class Task {
 public:
  /// With a `forced` variant, it is taken wherever it applies. That is for checking it.
  TENON_LAZY Task(Gpu& gpu, const Signature& signature, std::string forced = "")
      : gpu_(&gpu), signature_(signature), forced_(std::move(forced)) {}

  bool is_trial = false;  ///< of the tuner, which has all layers try the same few compiled kernels
  bool may_compile = true;
  std::function<void(const std::byte*)> check_report;  ///< see DeviceKernel
  Index report_bytes = 0;

  Gpu& gpu() const { return *gpu_; }
  const Hardware& hardware() const { return gpu_->hardware; }
  const Signature& signature() const { return signature_; }
  const std::string& forced() const { return forced_; }
  Index scratch_bytes() const { return scratch_bytes_; }
  bool touches_halves() const { return touches_halves_; }
  std::string algorithm() const {
    return (touches_halves_ ? "fp16 " : "") + algorithm_ + (has_fixed_sizes_ ? text(", ", fixed_sizes_variant) : "");
  }

  const std::string& problem() const { return problem_; }
  bool is_refused() const { return !problem_.empty(); }
  void refuse(const std::string& problem) {
    if (!is_refused()) problem_ = problem;
  }

  /// A constant is still in host memory: see uploaded().
  TENON_LAZY Operand input(std::size_t position) const {
    return is_present(signature_.inputs[position]) ? Operand{position, signature_.inputs[position]} : Operand();
  }
  Operand output() const { return {output_slot, signature_.output}; }
  Operand second_output() const { return {second_output_slot, signature_.further_outputs[0]}; }
  TENON_LAZY const Constant* constant_of(const Operand& place) const {
    return place.storage < fixed_inputs ? signature_.constants[place.storage] : nullptr;
  }

  TENON_SETUP Operand temporary(const TensorDesc& desc) {
    const Index bytes = round_up(span_bytes(desc), region_alignment);
    own_.push_back({{nullptr, std::exchange(scratch_bytes_, scratch_bytes_ + bytes), bytes}, desc.type});
    if (scratch_bytes_ > hardware().max_buffer_bytes)
      refuse(text("this operation needs ", scratch_bytes_, " bytes of scratch, but the GPU's buffers hold ",
                  hardware().max_buffer_bytes, ": use smaller tensors, or the CPU"));
    return {second_output_slot + own_.size(), desc};
  }
  /// The temporaries so far, as one.
  TENON_SETUP Operand all_scratch() {
    own_.push_back({{nullptr, 0, scratch_bytes_}, DataType::int32});
    return {second_output_slot + own_.size(), {}};
  }
  TENON_SETUP Operand adopt(const MemoryPtr& memory, const TensorDesc& desc) {
    own_.push_back({all_of(memory), desc.type});
    return {second_output_slot + own_.size(), desc};
  }
  TENON_SETUP MemoryPtr upload(const void* data, Index bytes) const {
    MemoryPtr memory = signature_.runs_once ? gpu_->allocate(bytes) : gpu_->allocate_exactly(bytes);
    gpu_->queue->upload(data, {memory, 0, bytes});
    return memory;
  }
  TENON_SETUP Operand table(const std::vector<std::int32_t>& words) {
    const TensorDesc desc = dense(DataType::int32, {words.size()});
    return adopt(upload(words.data(), desc.dense_bytes()), desc);
  }

  TENON_SETUP void note(const std::string& algorithm) {
    if (algorithm_.find(algorithm) == std::string::npos) algorithm_ += (algorithm_.empty() ? "" : " + ") + algorithm;
  }

  /// It is a property of the memory, so that the many views of a place need not carry it.
  TENON_SETUP bool holds_halves(const Operand& place) const {
    if (!place || place.storage == second_output_slot) return false;
    return (place.storage < output_slot    ? signature_.inputs[place.storage].type
            : place.storage == output_slot ? signature_.output.type
                                           : own_[place.storage - second_output_slot - 1].type) == DataType::float16;
  }

  TENON_SETUP bool can_read_as_image(const Operand& place) const {
    const Index bytes = place.storage > second_output_slot ? own_[place.storage - second_output_slot - 1].region.bytes
                                                           : span_bytes(signature_.inputs[place.storage]);
    return ceil_div(bytes, holds_halves(place) ? 8 : 16) <= hardware().extras.max_image_quads;
  }

  /// Null if the task is refused.
  TENON_SETUP ShaderPtr shader(const Specialization& wanted, const Bindings& places) {
    if (is_refused()) return nullptr;
    Constants constants = wanted.own;
    constants.insert(constants.begin(), wanted.group_size > 0 ? word(wanted.group_size) : gpu_->usual_group_size());
    constants.resize(first_size_constant);
    constants[halves_constant] = static_cast<std::int32_t>(halves_among(places));
    constants[images_constant] = wanted.reads_images;
    if (const MatrixShape& shape = hardware().extras.matrices; wanted.source == Source::product_by_matrices)
      for (const Index i : {0, 1, 2})
        constants[matrix_shape_constants + to_size(i)] = word(i == 0   ? shape.rows
                                                              : i == 1 ? shape.columns
                                                                       : shape.depth);
    if (fixes_sizes() && !wanted.sizes.empty()) {
      Constants with_sizes = constants;
      with_sizes[fixed_sizes_constant] = 1;
      with_sizes.insert(with_sizes.end(), wanted.sizes.begin(), wanted.sizes.end());
      if (ShaderPtr made = gpu_->compiled(wanted.source, with_sizes).shader) return has_fixed_sizes_ = true, made;
    }
    for (std::int32_t& size = constants[group_size_constant];; size /= 2) {
      if (!may_compile && !gpu_->has_compiled(wanted.source, constants)) return refuse("it is not compiled"), nullptr;
      const Compiled& made = gpu_->compiled(wanted.source, constants);
      if (made.shader) return made.shader;
      if (wanted.group_size > 0 || size == 1) return refuse(made.problem), nullptr;
    }
  }

  /// Compiles now what the same layer may need at other sizes, if it will come with any.
  TENON_SETUP void prepare_for_other_sizes(const Specialization& wanted, const Bindings& places) const {
    if (signature_.sizes == Sizes::open && !is_trial) Task(*this).shader(wanted, places);
  }

  /// `work` is in multiply-adds, or their like.
  TENON_SETUP void launch(const ShaderPtr& shader, const Parameters& parameters, const Bindings& places, Index threads,
                          Index work) {
    if (threads > INT32_MAX / 2)
      refuse("this operation is too large for one GPU kernel: use smaller tensors, or the CPU");
    if (is_refused()) return;
    signature_.count_table(sizeof(Launch));
    Launch added{{shader, {}, parameters, 0, word(ceil_div(threads, shader->group_size)), work, halves_among(places)},
                 {}};
    for (std::size_t i = 0; i < buffer_count; ++i) added.slots[i] = places[i].storage;
    launches_.push_back(added);
    touches_halves_ = touches_halves_ || added.dispatch.halves != 0;
  }
  template <class Struct>
  void launch(const Specialization& wanted, const Struct& parameters, const Bindings& places, Index threads,
              Index work) {
    launch(shader(wanted, places), Parameters(parameters), places, threads, work);
  }

  /// Appends its dispatches.
  TENON_SETUP void bind(const BoundKernel& memory, std::vector<Dispatch>& dispatches) const {
    for (const Launch& launch : launches_) {
      Dispatch& dispatch = dispatches.emplace_back(launch.dispatch);
      for (std::size_t i = 0; i < buffer_count; ++i) {
        dispatch.buffers[i] = region_of(launch.slots[i], memory);
        dispatch.buffers[i].bytes = round_up(dispatch.buffers[i].bytes, 4);  // a last byte is reached through its word
      }
    }
  }

 private:
  static constexpr std::size_t output_slot = fixed_inputs, second_output_slot = output_slot + 1;

  struct Own {
    Region region;  ///< with no memory, a piece of the scratch
    DataType type;
  };
  struct Launch {
    Dispatch dispatch;
    std::array<std::size_t, buffer_count> slots;
  };

  /// A software driver would spend more time on compiling than it could ever save.
  bool fixes_sizes() const {
    return forced_ == fixed_sizes_variant ||
           (signature_.sizes == Sizes::fixed && !is_trial && hardware().kind != Kind::software);
  }

  TENON_SETUP std::uint32_t halves_among(const Bindings& places) const {
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < buffer_count; ++i) bits |= holds_halves(places[i]) ? 1U << i : 0U;
    return bits;
  }

  TENON_SETUP Region region_of(std::size_t slot, const BoundKernel& memory) const {
    if (slot == Operand::nowhere) return gpu_->placeholder();
    if (slot < output_slot) return memory.inputs[slot];
    if (slot <= second_output_slot) return slot == output_slot ? memory.output : memory.second_output;
    const Region& own = own_[slot - second_output_slot - 1].region;
    return own.memory ? own : Region{memory.scratch.memory, memory.scratch.offset + own.offset, own.bytes};
  }

  Gpu* gpu_;
  Signature signature_;
  std::string forced_, algorithm_, problem_;
  std::vector<Own> own_;
  Index scratch_bytes_ = 0;
  bool touches_halves_ = false, has_fixed_sizes_ = false;
  std::vector<Launch> launches_;
};

}  // namespace tenon::detail::gpu

// The one path that every operation takes: describe, prepare, run.
//
// A `describe_*` function checks what the caller gave and returns a Call. A device prepares the
// Call's Op for one Signature, which gives a Kernel. The Kernel runs any number of times.
//
// An Op is a plain struct of parameters. Beside it stand `reference(op, tensors)`, the plain loop that
// defines its meaning, and `macs(op, signature)` if it multiplies and adds.
#pragma once

#include <array>
#include <functional>
#include <memory>

#include "tenon/base/float_mode.hpp"
#include "tenon/ops/constant.hpp"
#include "tenon/ops/operand.hpp"
#include "tenon/tensor/tensor_desc.hpp"

namespace tenon::detail {

/// An optional input is left out by giving a tensor with no elements.
inline bool is_present(const TensorDesc& input) {
  return std::find(input.shape.begin(), input.shape.end(), 0) == input.shape.end();
}

/// Hears of the memory that kernels will keep, before it is allocated, and raises an Error if that is too much.
class MemoryAccount {
 public:
  explicit MemoryAccount(std::function<void(Index total_bytes)> check) : check_(std::move(check)) {}

  /// For weights, which other plans may come to share.
  void add_packed(Index bytes) { check_(total_bytes_ += bytes); }
  /// For all else: positions, filter taps, and lists of kernels.
  void add_table(Index bytes) {
    table_bytes_ += bytes;
    add_packed(bytes);
  }
  Index table_bytes() const { return table_bytes_; }

 private:
  std::function<void(Index)> check_;
  Index total_bytes_ = 0, table_bytes_ = 0;
};

/// Whether the same layer will come again with other sizes. It tells a GPU, which compiles at run time, what to
/// compile.
enum class Sizes {
  unknown,
  fixed,    ///< so they may be compiled into its kernel
  open,     ///< so the kernels that other sizes need are compiled now
  changed,  ///< in the middle of a stream, so nothing is tuned, and what is compiled already is preferred
};

/// Everything about the tensors that is known before a run. The output overlaps no input.
struct Signature {
  PerInput<TensorDesc> inputs;
  TensorDesc output;
  PerInput<const Constant*> constants{};  ///< the memory of those inputs that are the same in every run
  bool runs_once = false;                 ///< so that tuning it would not pay
  /// If the output is a tile of rows from a batch of images: the shape of that. All its tiles then compute alike.
  Shape whole_output = {};
  bool saves_memory = false;                     ///< packed constants must not be larger than the plain ones
  MemoryAccount* account = nullptr;              ///< in a network
  std::vector<TensorDesc> further_outputs = {};  ///< after `output`, such as the indices of a top-k
  Sizes sizes = Sizes::unknown;

  void count_table(Index bytes) const {
    if (account) account->add_table(bytes);
  }
  const Shape& whole_shape() const { return whole_output.rank() > 0 ? whole_output : output.shape; }
};

struct ByteRange {
  const void* first = nullptr;
  Index bytes = 0;
};

/// The memory for one run, to which the Signature's offsets and strides apply.
struct Arguments {
  PerInput<const void*> inputs{};
  void* output = nullptr;
  std::byte* scratch = nullptr;            ///< Kernel::scratch_bytes(), aligned, with any contents
  const void* upcoming = nullptr;          ///< the weights of a kernel that runs soon, which this one may prefetch
  void* const* further_outputs = nullptr;  ///< as many as the Signature has, without their offsets

  template <class T>
  const T* input(std::size_t position) const {
    return static_cast<const T*>(inputs[position]);
  }
};

/// A prepared operation. It is immutable, so threads may run it at once, each with its own scratch.
class Kernel {
 public:
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;

  /// Allocates nothing. It uses up the arguments, by moving each pointer on to its tensor's first element.
  void run(Arguments& arguments) const {
    for (std::size_t i = 0; i < input_offsets_.size(); ++i)
      if (arguments.inputs[i]) arguments.inputs[i] = arguments.input<std::byte>(i) + input_offsets_[i];
    arguments.output = static_cast<std::byte*>(arguments.output) + output_offset_;
    (this->*&Kernel::execute)(arguments);  // see KernelDeleter
  }

  virtual Index scratch_bytes() const { return 0; }
  /// Its packed constants, if it has any.
  virtual ByteRange weights() const { return {}; }
  /// For a constant input: whether a run reads only a packed copy of it.
  virtual bool has_packed(std::size_t /*input*/) const { return false; }

  /// Whether it multiplies in half precision.
  virtual bool uses_16_bits() const { return false; }
  /// How it computes, in a few words for the user.
  virtual std::string algorithm() const = 0;

 protected:
  Kernel() = default;
  ~Kernel() = default;
  /// Makes execute() receive pointers to the first elements.
  explicit Kernel(const Signature& signature) : output_offset_(signature.output.byte_offset()) {
    input_offsets_.resize(signature.inputs.size());
    for (std::size_t i = 0; i < input_offsets_.size(); ++i) input_offsets_[i] = signature.inputs[i].byte_offset();
  }

 private:
  virtual void execute(const Arguments& arguments) const = 0;

  PerInput<Index> input_offsets_{};
  Index output_offset_ = 0;
};

/// Stands in for a virtual destructor. At a plain virtual call of that or of execute(), GCC optimises every kind of
/// kernel, in case it can guess which is called. That is a third of the time to compile a program that uses only one.
class KernelDeleter {
 public:
  KernelDeleter() = default;
  template <class Kind>
  KernelDeleter(std::default_delete<Kind>)
      : destroy_([](const Kernel* kernel) { delete static_cast<const Kind*>(kernel); }) {}
  void operator()(const Kernel* kernel) const { destroy_(kernel); }

 private:
  void (*destroy_)(const Kernel*) = nullptr;
};
using KernelPtr = std::unique_ptr<const Kernel, KernelDeleter>;

/// Unlike std::make_unique, it compiles no smart pointer for each kind of kernel.
template <class Kind, class... Parameters>
KernelPtr make_kernel(Parameters&&... parameters) {
  return KernelPtr(new Kind(std::forward<Parameters>(parameters)...), std::default_delete<Kind>());
}

/// The tensor that a Call gives its caller, and how the Op sees it.
struct Result {
  DataType type = DataType::float32;
  Shape shape;
  Axes axes = all_axes(shape.rank());  ///< for each axis of the Op's output: its axis here, or `new_axis`

  static constexpr Index new_axis = -1;

  /// Gapless, with the axes of the Op's output nested in `op_order`, outermost first.
  TENON_LAZY TensorDesc arranged(const Axes& op_order) const {
    Axes order;
    for (int axis = 0; axis < shape.rank(); ++axis)
      if (std::find(axes.begin(), axes.end(), axis) == axes.end()) order.push_back(axis);
    for (const Index axis : op_order)
      if (axis < axes.rank() && axes[axis] != Result::new_axis) order.push_back(axes[axis]);
    return dense(type, shape, order);
  }

  TENON_LAZY TensorDesc as_output(const TensorDesc& desc) const {
    TensorDesc output{desc.type, {}, {}, desc.offset};
    for (const Index axis : axes) {
      output.shape.push_back(axis == new_axis ? 1 : desc.shape[axis]);
      output.strides.push_back(axis == new_axis ? 0 : desc.strides[axis]);
    }
    return output;
  }
};

/// A checked use of an operation. The inputs are the caller's, rearranged as the Op wants them.
template <class Op>
struct Call {
  Op op;
  PerInput<TensorDesc> inputs;
  Result result;
};

template <class Op>
Index macs(const Op&, const Signature&) {
  return 0;
}

/// Whether an input may be the very elements of the output, as an exception to the rule of Signature.
template <class Op>
bool works_in_place(const Op&, std::size_t /*input*/) {
  return false;
}

inline void expect_same_type(const char* subject, const TensorDesc& first, const TensorDesc& other) {
  if (other.type != first.type)
    fail(subject, " needs tensors of one type, but was given ", first.type, " and ", other.type,
         ": convert one with tenon::cast");
}

inline void expect_floating(const char* subject, const TensorDesc& input) {
  if (!is_floating(input.type))
    fail(subject, " needs floating-point input, not ", input.type, ": convert it with tenon::cast");
}

}  // namespace tenon::detail

// The prepared form of an operation.
#pragma once

#include <functional>
#include <vector>

#include "tenon/api/call.hpp"

namespace tenon {
namespace detail {

/// PreparedOp without the element type. The inputs of a run come first, and the constants after them.
TENON_LAZY class PreparedCall {
 public:
  /// If `accumulates`, the output is also the input after those.
  template <class Describe>
  PreparedCall(const Context& context, const Describe& describe, DataType type, std::initializer_list<Shape> shapes,
               std::initializer_list<AnyView> constants = {}, bool accumulates = false)
      : context_(context), varying_(shapes.size()), accumulates_(accumulates) {
    const FloatMode mode;
    for (const Shape& shape : shapes) given_[count_++] = dense(type, shape);
    for (const AnyView& view : constants) {
      constants_[count_] = std::make_shared<const Constant>(DenseStorage(raw_of(view)));
      given_[count_++] = dense(view.type(), view.shape());
    }
    result_ = describe(given_).result;
    prepare_ = [describe](const Device& device, const PerInput<TensorDesc>& given, Signature signature) {
      const auto call = describe(given);
      signature.inputs = call.inputs;
      signature.output = call.result.as_output(signature.output);
      return prepare(device, call.op, signature);
    };
    prepare_on_device_ = [describe](Accelerator& accelerator, const PerInput<TensorDesc>& given, Signature signature) {
      const auto call = describe(given);
      const TensorDesc result = device_arrangement(call);
      signature.inputs = call.inputs;
      signature.output = call.result.as_output(result);
      return OnDeviceKernel{is_present(result) ? accelerator.prepare(call.op, signature) : nullptr, given, result};
    };
    const TensorDesc output = dense(result_.type, result_.shape);
    if (accumulates_) given_[count_] = output;
    if (is_present(output)) prepare_for(given_, output);
  }

  PreparedCall(const PreparedCall&) = default;
  PreparedCall& operator=(const PreparedCall&) = default;

  const Result& result() const { return result_; }
  std::string algorithm() const { return kernel_ ? kernel_->algorithm() : "nothing to compute"; }

  DenseStorage run(std::initializer_list<AnyInput> inputs) {
    DenseStorage result(result_.type, result_.shape);
    if (accumulates_) std::fill_n(result.data(), result.bytes(), std::byte{});
    run_into(result.raw(), inputs);
    return result;
  }

  DeviceStorage run_on_device(std::initializer_list<AnyInput> inputs) {
    const FloatMode mode;
    PerInput<TensorDesc> given = checked(inputs);
    Accelerator* const accelerator = backend_of(context_).accelerator.get();
    if (!accelerator) {
      DeviceStorage result(context_, dense(result_.type, result_.shape));
      if (accumulates_) std::fill_n(result.host->data(), result.host->size(), std::byte{});
      run_into(result.raw(), inputs);
      return result;
    }
    if (accumulates_) given[count_] = {};
    if (!on_device_.kernel || !std::equal(given.begin(), given.end(), on_device_.given.begin(), same_places))
      on_device_ = prepare_on_device_(*accelerator, given, with_constants({}));
    PerInput<Region> regions;
    for (std::size_t i = 0; i < varying_; ++i) regions[i] = all_of(storage_of(inputs.begin()[i])->memory);
    DeviceStorage result(context_, on_device_.result);
    if (on_device_.kernel) submit_once(*accelerator, on_device_.kernel, regions, result);
    return result;
  }

  void run_into(const RawView& output, std::initializer_list<AnyInput> inputs) {
    const FloatMode mode;
    PerInput<TensorDesc> given = checked(inputs);
    check_output(result_, output.desc);
    Arguments arguments;
    bool overlaps = false;
    for (std::size_t i = 0; i < varying_; ++i) {
      arguments.inputs[i] = inputs.begin()[i].data();
      overlaps = overlaps || may_overlap(raw_of(inputs.begin()[i]), output);
    }
    if (!is_present(output.desc)) return;
    for (std::size_t i = varying_; i < count_; ++i) arguments.inputs[i] = constants_[i]->data();
    if (accumulates_) {
      given[count_] = output.desc;
      arguments.inputs[count_] = output.base;
    }

    if (overlaps) detour_.reserve(output.desc.dense_bytes());
    const RawView target = overlaps ? RawView{detour_.data(), dense(result_.type, result_.shape)} : output;
    if (!same_places(target.desc, output_) || !std::equal(given.begin(), given.end(), given_.begin(), same_places))
      prepare_for(given, target.desc);
    scratch_.reserve(kernel_->scratch_bytes());
    arguments.output = target.base;
    arguments.scratch = scratch_.data();
    kernel_->run(arguments);
    if (overlaps) copy_elements(target.desc, target.base, output.desc, output.base);
  }

 private:
  /// A copy gets memory of its own, of the same size.
  struct Workspace : Buffer {
    Workspace() = default;
    Workspace(const Workspace& other) : Buffer(other.size()) {}
    Workspace& operator=(const Workspace& other) {
      if (this != &other) reserve(other.size());
      return *this;
    }
  };

  struct OnDeviceKernel {
    DeviceKernelPtr kernel;
    PerInput<TensorDesc> given;
    TensorDesc result;
  };

  /// The descriptions of all inputs, with these as the ones that change.
  PerInput<TensorDesc> checked(std::initializer_list<AnyInput> inputs) const {
    if (inputs.size() != varying_)
      fail("this prepared operation takes ", counted(varying_, "input"), ", not ", inputs.size());
    PerInput<TensorDesc> given = given_;
    for (std::size_t i = 0; i < varying_; ++i) {
      const AnyInput& input = inputs.begin()[i];
      const TensorDesc& desc = raw_of(input).desc;
      if (desc.type != given[i].type || desc.shape != given[i].shape)
        fail("this operation was prepared for ", given[i].type, ' ', given[i].shape, ", but was given ", desc.type, ' ',
             desc.shape, ": prepare another for that");
      if (storage_of(input)) storage_of(input)->expect_on(context_);
      given[i] = desc;
    }
    return given;
  }

  Signature with_constants(Signature signature) const {
    for (std::size_t i = 0; i < fixed_inputs; ++i) signature.constants[i] = constants_[i].get();
    signature.sizes = Sizes::fixed;
    return signature;
  }

  void prepare_for(const PerInput<TensorDesc>& given, const TensorDesc& output) {
    kernel_ = prepare_(backend_of(context_), given, with_constants({{}, output}));
    given_ = given;
    output_ = output;
    scratch_.reserve(kernel_->scratch_bytes());
  }

  Context context_;
  std::size_t varying_, count_ = 0;
  bool accumulates_;
  PerInput<std::shared_ptr<const Constant>> constants_;
  std::function<KernelPtr(const Device&, const PerInput<TensorDesc>&, Signature)> prepare_;
  Result result_;
  PerInput<TensorDesc> given_;  ///< with `output_`, what the kernel was prepared for
  TensorDesc output_;
  std::shared_ptr<const Kernel> kernel_;
  Workspace scratch_, detour_;
  std::function<OnDeviceKernel(Accelerator&, const PerInput<TensorDesc>&, Signature)> prepare_on_device_;
  OnDeviceKernel on_device_;
};

}  // namespace detail

/// An operation with its algorithm chosen, its weights copied and packed, and its scratch allocated.
/// It gives tensors of T.
///
/// It is ready for dense tensors. The first run on views with other strides prepares it for those.
/// One thread runs it at a time. Copies share the packed weights, so give each thread a copy.
template <class T>
class PreparedOp {
 public:
  // No move operations, so that none is ever empty.
  PreparedOp(const PreparedOp&) = default;
  PreparedOp& operator=(const PreparedOp&) = default;

  /// Allocates only the result. Device tensors give a device tensor.
  template <class... Inputs>
  auto run(const Inputs&... inputs) {
    if constexpr (sizeof...(inputs) > 0 && (detail::is_on_device<Inputs> && ...)) {
      return detail::make<DeviceTensor<T>>(call_.run_on_device({inputs...}));
    } else {
      return detail::make<Tensor<T>>(call_.run({AnyView(inputs)...}));
    }
  }
  /// Allocates nothing.
  template <class... Inputs>
  void run_into(const AnyMutableView& output, const Inputs&... inputs) {
    call_.run_into(detail::raw_of(output), {AnyView(inputs)...});
  }

  /// Of what a run gives.
  const Shape& output_shape() const { return call_.result().shape; }
  /// How it computes, in a few words.
  std::string algorithm() const { return call_.algorithm(); }

 private:
  friend struct detail::Access;

  explicit PreparedOp(const detail::PreparedCall<>& call) : call_(call) {}

  detail::PreparedCall<> call_;
};

}  // namespace tenon

// Runs an Op's plain loop on tensors of any type and arrangement.
#pragma once

#include "tenon/ops/operation.hpp"
#include "tenon/tensor/convert.hpp"
#include "tenon/tensor/view.hpp"

namespace tenon::detail {

/// What a plain loop works on: dense tensors of double or, for exact integers, int64_t.
template <class Wide>
struct WideTensors {
  PerInput<TensorView<const Wide>> inputs;
  TensorView<Wide> output;
};

/// Whether an Op on integers gives exact integers. Otherwise they go through double and are rounded.
template <class Op>
inline constexpr bool has_integer_form = false;

/// Converts the tensors to dense ones of Wide, and the result back. It is compiled once for all operations.
template <class Wide>
class WideningKernel : public Kernel {
 public:
  WideningKernel(const Signature& signature, Fraction fraction)
      : Kernel(signature), signature_(signature), fraction_(fraction) {}

  std::string algorithm() const override { return "plain loops"; }
  Index scratch_bytes() const override {
    Index elements = signature_.output.elements();
    for (const TensorDesc& input : signature_.inputs) elements += input.elements();
    return elements * element_size(wide_type);
  }

 private:
  static constexpr DataType wide_type = data_type_of<Wide>();

  virtual void compute(const WideTensors<Wide>& tensors) const = 0;

  void execute(const Arguments& arguments) const override {
    auto* next = reinterpret_cast<Wide*>(arguments.scratch);
    WideTensors<Wide> wide;
    for (std::size_t i = 0; i < fixed_inputs; ++i) {
      const TensorDesc& input = signature_.inputs[i];
      if (is_present(input)) convert_elements(input, arguments.inputs[i], dense(wide_type, input.shape), next);
      wide.inputs[i] = {next, input.shape};
      next += input.elements();
    }
    const TensorDesc& output = signature_.output;
    wide.output = {next, output.shape};
    compute(wide);
    convert_elements(dense(wide_type, output.shape), next, output, arguments.output, fraction_);
  }

  Signature signature_;
  Fraction fraction_;
};

template <class Op, class Wide>
class ReferenceKernel final : public WideningKernel<Wide> {
 public:
  ReferenceKernel(Op op, const Signature& signature)
      : WideningKernel<Wide>(signature, has_integer_form<Op> ? Fraction::truncate : Fraction::round),
        op_(std::move(op)) {}

 private:
  void compute(const WideTensors<Wide>& tensors) const override { reference(op_, tensors); }

  Op op_;
};

template <class Op>
KernelPtr prepare_reference(const Op& op, const Signature& signature) {
  if constexpr (has_integer_form<Op>) {
    const auto is_real = [](const TensorDesc& input) { return is_present(input) && is_floating(input.type); };
    if (!is_floating(signature.inputs[0].type) &&
        std::none_of(signature.inputs.begin(), signature.inputs.end(), is_real))
      return make_kernel<ReferenceKernel<Op, std::int64_t>>(op, signature);
  }
  return make_kernel<ReferenceKernel<Op, double>>(op, signature);
}

/// Sums and products that wrap for integers, where overflow would be undefined.
template <class Wide>
using Wrapping = std::conditional_t<std::is_integral_v<Wide>, std::uint64_t, Wide>;

template <class Wide>
Wide plus(Wide a, Wide b) {
  return static_cast<Wide>(static_cast<Wrapping<Wide>>(a) + static_cast<Wrapping<Wide>>(b));
}
template <class Wide>
Wide times(Wide a, Wide b) {
  return static_cast<Wide>(static_cast<Wrapping<Wide>>(a) * static_cast<Wrapping<Wide>>(b));
}

}  // namespace tenon::detail

// Moving elements. Strides already express transposes, slices and broadcasts, so a copy between two
// descriptions covers all of those, and concatenation and padding too.
#pragma once

#include "tenon/ops/operation.hpp"
#include "tenon/tensor/convert.hpp"

namespace tenon::detail {

/// output = input, converted to the output's type.
struct CopyOp {
  Fraction fraction = Fraction::truncate;
};

/// A CopyOp that a program asks for by itself. On the CPU it brings vector loops for every pair of types, most of which
/// no network needs.
struct CastOp : CopyOp {};

TENON_LAZY Call<CopyOp> describe_cast(const TensorDesc& x, DataType type) { return {{}, {x}, {type, x.shape}}; }

TENON_LAZY class PlainCopy final : public Kernel {
 public:
  PlainCopy(CopyOp op, const Signature& signature)
      : Kernel(signature), op_(op), from_(signature.inputs[0]), to_(signature.output) {}
  std::string algorithm() const override { return from_.type == to_.type ? "copy" : "convert"; }

 private:
  void execute(const Arguments& arguments) const override {
    convert_elements(from_, arguments.inputs[0], to_, arguments.output, op_.fraction);
  }

  CopyOp op_;
  TensorDesc from_, to_;
};

TENON_LAZY KernelPtr prepare_reference(const CopyOp& op, const Signature& signature) {
  return make_kernel<PlainCopy<>>(op, signature);
}
TENON_LAZY KernelPtr prepare_reference(const CastOp& op, const Signature& signature) {
  return make_kernel<PlainCopy<>>(op, signature);
}

}  // namespace tenon::detail

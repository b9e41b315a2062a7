// The layers of a model that is built in code. Each means what the public operation of its name does.
#pragma once

#include "tenon/graph/ir/option_attributes.hpp"
#include "tenon/graph/lower/arithmetic.hpp"
#include "tenon/graph/lower/layer_use.hpp"

namespace tenon::detail::native {

TENON_SETUP Operand conv2d(const LayerUse& use) {
  const Operands& in = use.inputs;
  Call<ConvOp> call = describe_conv(conv_options_of(use.layer), in[0].desc, in[1].desc, in[2].desc);
  call.op.activation = activation_of(use.layer);
  return lower::convolution(use.b, call, {in[0], in[1], in[2]});
}

TENON_SETUP Operand conv_transpose2d(const LayerUse& use) {
  const Operands& in = use.inputs;
  const ConvTransposeOptions options{conv_options_of(use.layer), size_of(use.layer, "output_padding")};
  Call<ConvTransposeOp> call = describe_conv_transpose(options, in[0].desc, in[1].desc, in[2].desc);
  call.op.activation = activation_of(use.layer);
  return lower::convolution(use.b, call, {in[0], in[1], in[2]});
}

TENON_SETUP Operand batch_norm(const LayerUse& use) {
  const Operands& in = use.inputs;
  const int channels = resolve_axis(choice_of<Layout>(use.layer, "layout") == Layout::nchw ? 1 : -1, in[0].rank());
  return lower::batch_norm(use.b, in[0], channels, {in[1], in[2], in[3], in[4], use.real("epsilon", 0)});
}

TENON_SETUP Operand pool(const LayerUse& use, Pooling kind) {
  return lower::following(use.b, describe_pool(kind, pool_options_of(use.layer), use.inputs[0].desc), use.inputs[0]);
}

TENON_SETUP Operand global_pool(const LayerUse& use, Pooling kind) {
  const Operand& x = use.inputs[0];
  return lower::following(use.b, describe_global_pool(kind, choice_of<Layout>(use.layer, "layout"), x.desc), x);
}

TENON_SETUP Operand resize(const LayerUse& use) {
  const Operand& x = use.inputs[0];
  return lower::following(use.b, describe_resize(resize_options_of(use.layer), x.desc, resize_target_of(use.layer)), x);
}

TENON_SETUP Operand lower_one(const LayerUse& use) {
  Builder& b = use.b;
  const std::string& type = use.layer.type;
  const Operands& in = use.inputs;
  if (type == "concat") return lower::concat(b, in, use.integer("axis"));
  if (type == "conv2d") return conv2d(use);
  if (type == "conv_transpose2d") return conv_transpose2d(use);
  if (type == "dense") return lower::unary(b, activation_of(use.layer), lower::gemm(b, {1, 1}, in[0], in[1], in[2]));
  if (type == "matmul") return lower::gemm(b, {}, in[0], in[1]);
  if (type == "batch_norm") return batch_norm(use);
  if (type == "max_pool") return pool(use, Pooling::max);
  if (type == "average_pool") return pool(use, Pooling::average);
  if (type == "global_max_pool") return global_pool(use, Pooling::max);
  if (type == "global_average_pool") return global_pool(use, Pooling::average);
  if (type == "resize") return resize(use);
  if (type == "softmax") return lower::softmax(b, in[0], use.integer("axis"), /*logarithm=*/false);
  if (type == "reshape") return lower::reshape(b, in[0], use.list("shape"));
  if (type == "flatten") return lower::flatten(b, in[0], std::min(in[0].rank(), 1));
  if (type == "permute") return lower::permute(in[0], use.list("order"));
  // An element-wise layer's type is the name of its function, for reports.
  if (in.size() == 2) return lower::binary(b, choice_of<Binary>(use.layer, "function"), in[0], in[1]);
  return lower::unary(b, activation_of(use.layer), in[0]);
}

TENON_SETUP const Dialect* dialect() {
  static const Dialect one{"tenon", [](const LayerUse& use) { return Operands{lower_one(use)}; }};
  return &one;
}

}  // namespace tenon::detail::native

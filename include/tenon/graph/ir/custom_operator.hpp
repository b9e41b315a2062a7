// Operators of the user's own, for layers that Tenon lacks.
#pragma once

#include "tenon/graph/ir/layer.hpp"
#include "tenon/ops/host_loop.hpp"
#include "tenon/tensor/any_tensor.hpp"

namespace tenon {

/// The settings of one layer: an ONNX node's attributes, or the entries of a TFLite operator's custom options. All the
/// bytes of those options are the text "custom_options".
class OperatorAttributes {
 public:
  /// Whether there is one of this name.
  bool has(const std::string& name) const { return layer_.find(name) != nullptr; }
  /// The integer of this name, or `otherwise` if there is none.
  TENON_LAZY Index integer(const std::string& name, Index otherwise = 0) const {
    return layer_.integer(name.c_str(), otherwise);
  }
  /// The real number of this name, or `otherwise` if there is none.
  TENON_LAZY double real(const std::string& name, double otherwise = 0) const {
    return layer_.real(name.c_str(), otherwise);
  }
  /// The string of this name, or an empty one.
  TENON_LAZY std::string text(const std::string& name) const { return layer_.word(name.c_str()); }
  /// The list of integers of this name, or an empty one.
  TENON_LAZY std::vector<Index> integers(const std::string& name) const {
    return has(name) ? layer_.find(name)->integers : std::vector<Index>();
  }
  /// The list of real numbers of this name, or an empty one.
  TENON_LAZY std::vector<double> reals(const std::string& name) const {
    return has(name) ? layer_.find(name)->reals : std::vector<double>();
  }

 private:
  friend struct detail::Access;

  explicit OperatorAttributes(const detail::Layer& layer) : layer_(layer) {}

  const detail::Layer& layer_;
};

/// The tensors of one run of a layer. They are dense, lie in the host's memory, and last only as long as the call.
class OperatorCall {
 public:
  /// The layer's settings.
  OperatorAttributes attributes() const { return detail::make<OperatorAttributes>(layer_); }
  /// How many inputs the layer has.
  std::size_t input_count() const { return layer_.inputs.size(); }
  /// How many outputs the layer has.
  std::size_t output_count() const { return layer_.outputs.size(); }
  /// The element type of one input.
  TENON_LAZY DataType input_type(std::size_t position) const {
    return tensors_.input_desc(checked("input", position, input_count())).type;
  }

  /// T must be its type. An optional input that the file leaves out is an empty tensor of floats.
  template <class T>
  TensorView<const T> input(std::size_t position) const {
    expect_type<T>("input", position, input_type(position));
    return {tensors_.input<T>(position), tensors_.shape(position)};
  }

  /// T must be the type that CustomOperator::outputs gave it.
  template <class T>
  TensorView<T> output(std::size_t position) const {
    const detail::TensorDesc& desc = tensors_.output_desc(checked("output", position, output_count()));
    expect_type<T>("output", position, desc.type);
    return {tensors_.output<T>(position), desc.shape};
  }

 private:
  friend struct detail::Access;

  OperatorCall(const detail::Layer& layer, const detail::HostTensors& tensors) : layer_(layer), tensors_(tensors) {}

  TENON_LAZY static std::size_t checked(const char* kind, std::size_t position, std::size_t count) {
    if (position >= count) detail::fail("there is no ", kind, ' ', position, ": the layer has ", count);
    return position;
  }

  template <class T>
  static void expect_type(const char* kind, std::size_t position, DataType type) {
    if (type != detail::data_type_of<T>())
      detail::fail("its ", kind, ' ', position, " holds ", type, ", not ", detail::data_type_of<T>(),
                   ": ask for that type");
  }

  const detail::Layer& layer_;
  const detail::HostTensors& tensors_;
};

/// The meaning of a layer type, for LoadOptions::operators. It runs on the host, in any network.
///
/// Booleans and halves come and go as float32. Quantised tensors are given as they are.
struct CustomOperator {
  /// The type and shape of each output, from those of the inputs. It is called for each plan.
  std::function<std::vector<TensorInfo>(const std::vector<TensorInfo>& inputs, const OperatorAttributes&)> outputs;
  /// Writes every element of every output. Runs on several threads call it at once, and what it throws ends the run.
  std::function<void(const OperatorCall&)> run;
};

}  // namespace tenon

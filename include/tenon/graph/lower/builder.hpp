// Writes a Program. Describing each operation infers its shape, and one on constants is computed at once.
#pragma once

#include <functional>
#include <map>

#include "tenon/graph/ir/program.hpp"

namespace tenon::detail {

class Builder {
 public:
  /// Runs an Op on host memory.
  using Evaluate = std::function<void(const AnyOp&, const Signature&, Arguments&)>;
  /// Part of a new tensor: `source`, broadcast and converted, goes to `place`.
  struct Piece {
    Operand source;
    TensorDesc place;
  };

  struct Concatenation {
    Operands parts;
    int axis = -1;
    Operand result;
  };

  /// A tensor that is `inner` with zeros around it.
  struct ZeroBorder {
    Operand inner;
    TensorDesc whole;
    Shape before;
  };

  /// Where a storage of floats came from. It is arranged like the quantised values.
  struct Dequantized {
    Operand quantized;
    std::vector<Quantization> each;
    Index run = 0;  ///< of neighbours in memory with one scale, if they are constant

    bool has_one_scale() const { return each.size() == 1 && is_usable(quantized.type(), each[0]); }
    bool has(DataType type, const Quantization& quantization) const {
      return has_one_scale() && quantized.type() == type && each[0].scale == quantization.scale &&
             each[0].zero_point == quantization.zero_point;
    }
  };

  /// Where a storage of quantised values came from, and what they stand for, once that is needed.
  struct Quantized {
    Operand quantized;
    Quantization quantization;
    Ties ties;
    Operand source, floats = {};
  };

  /// Where the steps are to run.
  enum class Target { gpu, cpu, reference };

  TENON_SETUP Builder(Evaluate evaluate, Target target, const ModelLimits& limits)
      : evaluate_(std::move(evaluate)), target_(target), allowance_(limits) {}

  /// Only the host has recurrent and dynamically quantised kernels, and those that multiply and add at once.
  bool is_for_host() const { return target_ != Target::gpu; }
  bool is_for_reference() const { return target_ == Target::reference; }

  /// Whether a step that a GPU lacks may run on the host.
  bool has_cpu_fallback = false;
  /// What lower::data_dependent() adds to an extent. It is 0 except in the trial runs of an outline.
  Index spare_extent = 0;

  /// Set from the first dynamic quantisation on. There a last bit can change a scale, that changes many roundings, and
  /// the answers drift by a percent. So the float layers in between are not fused, and round as ONNX Runtime's do.
  bool rounds_like_onnx_runtime = false;

  const Allowance& allowance() const { return allowance_; }
  Program& program() { return program_; }
  Concatenation& latest_concatenation() { return latest_concatenation_; }
  // These are by storage.
  std::map<std::size_t, Dequantized>& dequantized() { return dequantized_; }
  std::map<std::size_t, Quantized>& quantized() { return quantized_; }
  /// What each copy that a reshape has made was made from.
  std::map<std::size_t, Operand>& reshaped_from() { return reshaped_from_; }
  /// From floats to the quantised values that were last made of them.
  std::map<std::size_t, std::size_t>& latest_quantized() { return latest_quantized_; }
  std::map<std::size_t, ZeroBorder>& zero_borders() { return zero_borders_; }

  /// Whether any tensor but weights is held in codes.
  TENON_SETUP bool is_quantized() const {
    return !quantized_.empty() || std::any_of(dequantized_.begin(), dequantized_.end(),
                                              [&](const auto& entry) { return entry.second.run == 0; });
  }
  TENON_SETUP const Dequantized* dequantized_from(const Operand& x) const {
    const auto found = dequantized_.find(x.storage);
    return found == dequantized_.end() ? nullptr : &found->second;
  }
  bool is_constant(const Operand& x) const { return x && program_.storages[x.storage].kind == Storage::Kind::constant; }
  /// The steps from here on do this layer's work.
  void begin_layer(std::vector<std::size_t> layers) { layers_ = std::move(layers); }
  TENON_SETUP Operand input(const TensorDesc& desc, std::size_t port = 0) {
    allowance_.check(desc);
    return add({Storage::Kind::input, desc.dense_bytes(), port}, desc);
  }

  TENON_SETUP void output(const Operand& value, DataType type) {
    const TensorDesc desc = dense(type, value.shape());
    write(CopyOp{}, {value}, {add({Storage::Kind::output, desc.dense_bytes(), program_.outputs.size()}, desc)});
    program_.outputs.push_back(desc);
  }

  TENON_SETUP Operand constant(const std::shared_ptr<const Constant>& value) {
    allowance_.spend(value->bytes());
    return add({Storage::Kind::constant, value->bytes(), 0, value}, value->raw().desc);
  }
  template <class T>
  Operand constant(const Shape& shape, const T* values) {
    return constant(std::make_shared<const Constant>(DenseStorage(erase_type(TensorView<const T>(values, shape)))));
  }
  /// One that `compute` fills in only if something comes to need it. Most quantised weights are never wanted as floats.
  TENON_SETUP Operand deferred_constant(const TensorDesc& gapless, std::function<void(DenseStorage&)> compute) {
    deferred_[program_.storages.size()] = std::move(compute);
    return add({Storage::Kind::constant, gapless.dense_bytes()}, gapless);
  }
  /// Null unless x is constant.
  TENON_SETUP std::shared_ptr<const Constant> constant_for(const Operand& x) {
    if (!is_constant(x)) return nullptr;
    Storage& storage = program_.storages[x.storage];
    if (!storage.constant) {
      allowance_.spend(storage.bytes);
      DenseStorage elements(x.type(), {storage.bytes / element_size(x.type())});
      deferred_[x.storage](elements);
      storage.constant = std::make_shared<const Constant>(std::move(elements));
    }
    return storage.constant;
  }
  /// Memory that a step is yet to write.
  TENON_SETUP Operand variable(const TensorDesc& gapless) { return allocate(gapless, false); }
  TENON_SETUP Operand scalar(DataType type, double value) { return cast(constant({}, &value), type); }

  /// `order` nests the axes of the Op's output in memory, outermost first.
  template <class Op>
  Operand emit(const Call<Op>& call, const PerInput<Operand>& sources, const Axes& order) {
    PerInput<Operand> inputs;
    inputs.resize(sources.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      inputs[i].desc = call.inputs[i];
      if (is_present(call.inputs[i])) inputs[i].storage = sources[i].storage;
    }
    const Operand result = allocate(call.result.arranged(order), are_constant(inputs));
    write(call.op, inputs, {result.viewed_as(call.result.as_output(result.desc))});
    return result;
  }

  /// The same for an Op with several outputs, each gapless, that takes its inputs as they are.
  TENON_SETUP Operands emit(AnyOp op, const PerInput<Operand>& inputs, const std::vector<TensorDesc>& outputs) {
    Operands results;
    const bool folds = are_constant(inputs) && !is_custom(op);
    for (const TensorDesc& desc : outputs) results.push_back(allocate(desc, folds));
    write(std::move(op), inputs, results);
    return results;
  }

  /// A new tensor, arranged as the gapless `desc`, from pieces that cover it once.
  TENON_SETUP Operand assemble(const TensorDesc& desc, const std::vector<Piece>& pieces) {
    const auto is_fixed = [&](const Piece& piece) { return !is_present(piece.place) || is_constant(piece.source); };
    const Operand result = allocate(desc, std::all_of(pieces.begin(), pieces.end(), is_fixed));
    for (const auto& [source, place] : pieces)
      if (is_present(place))
        write(CopyOp{}, {source.viewed_as(broadcast_to(source.desc, place.shape))}, {result.viewed_as(place)});
    return result;
  }

  TENON_SETUP Operand cast(const Operand& x, DataType type) {
    return x.type() == type ? x : emit(describe_cast(x.desc, type), {x}, memory_order(x.desc));
  }

  /// The elements of a constant, in row-major order. An InputRule makes sure that an input is one.
  template <class T>
  std::vector<T> values_of(const Operand& x) {
    allowance_.check({data_type_of<T>(), x.shape(), x.desc.strides});
    std::vector<T> values(to_size(x.desc.elements()));
    if (values.empty()) return values;
    if (!is_constant(x)) fail("it needs a constant where it has a computed tensor of ", x.shape());
    const std::byte* const memory = constant_for(x)->data();
    convert_elements(x.desc, memory + x.desc.byte_offset(), dense(data_type_of<T>(), x.shape()), values.data());
    return values;
  }

  /// Of a constant that is one value, repeated.
  TENON_SETUP std::optional<double> scalar_value(const Operand& x) {
    const TensorDesc first{x.type(), {}, {}, x.desc.offset};
    if (!is_constant(x) || !is_present(x.desc) || !same_places(broadcast_to(first, x.shape()), x.desc))
      return std::nullopt;
    return values_of<double>(x.viewed_as(first))[0];
  }

 private:
  TENON_SETUP Operand add(Storage storage, const TensorDesc& desc) {
    program_.storages.push_back(std::move(storage));
    return {program_.storages.size() - 1, desc};
  }

  TENON_SETUP Operand allocate(const TensorDesc& desc, bool as_constant) {
    allowance_.check(desc);
    if (!as_constant) return add({Storage::Kind::arena, desc.dense_bytes()}, desc);
    return constant(std::make_shared<const Constant>(DenseStorage(desc.type, {desc.elements()}))).viewed_as(desc);
  }

  TENON_SETUP bool are_constant(const PerInput<Operand>& inputs) const {
    return std::all_of(inputs.begin(), inputs.end(), [&](const Operand& x) { return !x || is_constant(x); });
  }

  /// Constant folding: a step whose outputs are constants runs now.
  TENON_SETUP void write(AnyOp op, const PerInput<Operand>& inputs, Operands outputs) {
    if (std::none_of(outputs.begin(), outputs.end(), [](const Operand& y) { return is_present(y.desc); })) return;
    Step step = checked({std::move(op), inputs, std::move(outputs), layers_});
    if (is_constant(step.output())) return run(step);
    program_.steps.push_back(std::move(step));
  }

  /// One layer can make any number of steps, so they count as memory too. That also bounds the time for folding.
  TENON_SETUP Step checked(Step step) {
    allowance_.check_inputs(program_.signature_of(step));
    allowance_.spend(sizeof step);
    return step;
  }

  TENON_SETUP void run(const Step& step) {
    for (const Operand& input : step.inputs) constant_for(input);  // those that were deferred
    const auto memory = [&](std::size_t storage) -> void* {
      return storage == Operand::nowhere ? nullptr : program_.storages[storage].constant->data();
    };
    evaluate_(step.op, program_.signature_of(step), StepArguments().bind(step, memory));
  }

  Evaluate evaluate_;
  Target target_;
  Allowance allowance_;
  Program program_;
  std::map<std::size_t, Dequantized> dequantized_;
  std::map<std::size_t, Quantized> quantized_;
  std::map<std::size_t, std::size_t> latest_quantized_;
  std::map<std::size_t, std::function<void(DenseStorage&)>> deferred_;
  Concatenation latest_concatenation_;
  std::map<std::size_t, Operand> reshaped_from_;
  std::map<std::size_t, ZeroBorder> zero_borders_;
  std::vector<std::size_t> layers_;
};

}  // namespace tenon::detail

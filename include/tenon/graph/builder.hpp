// Writes a Program. Describing each operation infers its shape, and one on constants is computed at once.
#pragma once

#include <functional>
#include <map>

#include "tenon/graph/program.hpp"

namespace tenon::detail {

/// Thrown when a plan is made from shapes alone, but a shape depends on the values of this input.
struct InputValuesNeeded {
  std::size_t port;
};

class Builder {
 public:
  /// Runs an Op on host memory.
  using Evaluate = std::function<void(const AnyOp&, const Signature&, const Arguments&)>;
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

  /// Where a storage of floats came from. It is arranged like the codes.
  struct Decoded {
    Operand codes;
    std::vector<Quantization> each;
    Index run = 0;  ///< of neighbours in memory with one scale, if they are constant

    bool has_one_scale() const { return each.size() == 1 && is_usable(codes.type(), each[0]); }
    bool has(DataType type, const Quantization& quantization) const {
      return has_one_scale() && codes.type() == type && each[0].scale == quantization.scale &&
             each[0].zero_point == quantization.zero_point;
    }
  };

  /// Where a storage of codes came from, and what they stand for, once that is needed.
  struct Encoded {
    Operand codes;
    Quantization quantization;
    Ties ties;
    Operand source, reals = {};
  };

  /// Only the host has integer kernels, and those that multiply and add at once.
  Builder(Evaluate evaluate, bool for_host, const ModelLimits& limits)
      : evaluate_(std::move(evaluate)), for_host_(for_host), allowance_(limits) {}

  bool is_for_host() const { return for_host_; }

  const Allowance& allowance() const { return allowance_; }
  Program& program() { return program_; }
  Concatenation& latest_concatenation() { return latest_concatenation_; }
  // These are by storage.
  std::map<std::size_t, Decoded>& decoded() { return decoded_; }
  std::map<std::size_t, Encoded>& encoded() { return encoded_; }
  /// From floats to the codes that were last made of them.
  std::map<std::size_t, std::size_t>& latest_codes() { return latest_codes_; }
  std::map<std::size_t, ZeroBorder>& zero_borders() { return zero_borders_; }

  /// Whether any tensor but weights is held in codes.
  bool is_quantized() const {
    return !encoded_.empty() ||
           std::any_of(decoded_.begin(), decoded_.end(), [&](const auto& entry) { return entry.second.run == 0; });
  }
  const Decoded* decoded_of(const Operand& x) const {
    const auto found = decoded_.find(x.storage);
    return found == decoded_.end() ? nullptr : &found->second;
  }
  bool is_constant(const Operand& x) const { return x && program_.storages[x.storage].kind == Storage::Kind::constant; }
  /// The steps from here on do this layer's work.
  void begin_layer(std::vector<std::size_t> layers) { layers_ = std::move(layers); }
  /// The inputs whose values, and not only shapes, went into the program.
  const std::vector<std::size_t>& inputs_read() const { return inputs_read_; }

  /// The memory may be null, if only the description is known.
  Operand input(const RawView& view) {
    allowance_.check(view.desc);
    input_memory_.push_back(view.base);
    return add({Storage::Kind::input, view.desc.dense_bytes(), input_memory_.size() - 1}, view.desc);
  }

  void output(const Operand& value, DataType type) {
    const TensorDesc desc = dense(type, value.shape());
    append(CopyOp{}, {value}, add({Storage::Kind::output, desc.dense_bytes(), program_.outputs.size()}, desc));
    program_.outputs.push_back(desc);
  }

  Operand constant(const std::shared_ptr<const Constant>& value) {
    allowance_.spend(value->elements().bytes());
    return add({Storage::Kind::constant, value->elements().bytes(), 0, value}, value->elements().raw().desc);
  }
  template <class T>
  Operand constant(const Shape& shape, const T* values) {
    return constant(std::make_shared<const Constant>(DenseStorage(erase_type(TensorView<const T>(values, shape)))));
  }
  /// One that `compute` fills in only if something comes to need it. Most quantised weights are never wanted as floats.
  Operand deferred_constant(const TensorDesc& gapless, std::function<void(DenseStorage&)> compute) {
    deferred_[program_.storages.size()] = std::move(compute);
    return add({Storage::Kind::constant, gapless.dense_bytes()}, gapless);
  }
  /// Null unless x is constant.
  std::shared_ptr<const Constant> constant_for(const Operand& x) {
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
  Operand variable(const TensorDesc& gapless) { return allocate(gapless, false); }
  Operand scalar(DataType type, double value) { return cast(constant({}, &value), type); }

  /// `order` nests the axes of the Op's output in memory, outermost first.
  template <class Op>
  Operand emit(const Call<Op>& call, const PerInput<Operand>& sources, const Axes& order) {
    PerInput<Operand> inputs;
    bool all_constant = true;
    for (std::size_t i = 0; i < max_inputs; ++i) {
      inputs[i].desc = call.inputs[i];
      if (is_present(call.inputs[i])) inputs[i].storage = sources[i].storage;
      all_constant = all_constant && (!inputs[i] || is_constant(inputs[i]));
    }
    const Operand result = allocate(call.result.arranged(order), all_constant);
    write(call.op, inputs, result.viewed_as(call.result.as_output(result.desc)));
    return result;
  }

  /// A new tensor, arranged as the gapless `desc`, from pieces that cover it once.
  Operand assemble(const TensorDesc& desc, const std::vector<Piece>& pieces) {
    const auto is_fixed = [&](const Piece& piece) { return !is_present(piece.place) || is_constant(piece.source); };
    const Operand result = allocate(desc, std::all_of(pieces.begin(), pieces.end(), is_fixed));
    for (const auto& [source, place] : pieces)
      if (is_present(place))
        write(CopyOp{}, {source.viewed_as(broadcast_to(source.desc, place.shape))}, result.viewed_as(place));
    return result;
  }

  Operand cast(const Operand& x, DataType type) {
    return x.type() == type ? x : emit(describe_cast(x.desc, type), {x}, memory_order(x.desc));
  }

  /// The elements of a tensor that sets a shape or a parameter, in row-major order.
  template <class T>
  std::vector<T> values_of(const Operand& x) {
    allowance_.check({data_type_of<T>(), x.shape(), x.desc.strides});
    std::vector<T> values(to_size(x.desc.elements()));
    if (values.empty()) return values;
    std::vector<Buffer> computed;
    const auto* memory = static_cast<const std::byte*>(is_constant(x) ? memory_of(x, computed) : compute(x, computed));
    convert_elements(x.desc, memory + x.desc.byte_offset(), dense(data_type_of<T>(), x.shape()), values.data());
    return values;
  }

 private:
  Operand add(Storage storage, const TensorDesc& desc) {
    program_.storages.push_back(std::move(storage));
    return {program_.storages.size() - 1, desc};
  }

  Operand allocate(const TensorDesc& desc, bool as_constant) {
    allowance_.check(desc);
    if (!as_constant) return add({Storage::Kind::arena, desc.dense_bytes()}, desc);
    return constant(std::make_shared<const Constant>(DenseStorage(desc.type, {desc.elements()}))).viewed_as(desc);
  }

  void write(AnyOp op, const PerInput<Operand>& inputs, const Operand& output) {
    if (!is_constant(output)) return append(std::move(op), inputs, output);
    if (is_present(output.desc)) run(checked({std::move(op), inputs, output, {}}), {});
  }

  void append(AnyOp op, const PerInput<Operand>& inputs, const Operand& output) {
    if (is_present(output.desc)) program_.steps.push_back(checked({std::move(op), inputs, output, layers_}));
  }

  /// One layer can make any number of steps, so they count as memory too. That also bounds the time for folding.
  Step checked(Step step) {
    allowance_.check_inputs(program_.signature_of(step));
    allowance_.spend(sizeof step);
    return step;
  }

  void* memory_of(const Operand& x, const std::vector<Buffer>& computed) {
    if (!x) return nullptr;
    if (is_constant(x)) return constant_for(x)->elements().data();
    const Storage& storage = program_.storages[x.storage];
    return storage.kind == Storage::Kind::input ? input_memory_[storage.port] : computed[x.storage].data();
  }

  void run(const Step& step, const std::vector<Buffer>& computed) {
    Arguments arguments{{}, memory_of(step.output, computed)};
    for (std::size_t i = 0; i < max_inputs; ++i) arguments.inputs[i] = memory_of(step.inputs[i], computed);
    evaluate_(step.op, program_.signature_of(step), arguments);
  }

  /// Works `x` out from the caller's inputs, and notes that the program now depends on their values.
  const void* compute(const Operand& x, std::vector<Buffer>& computed) {
    std::vector<bool> needed(program_.storages.size());
    needed[x.storage] = true;
    const std::vector<Step> steps = program_.steps_for(needed);
    computed.resize(needed.size());
    double bytes = 0;
    for (std::size_t i = 0; i < needed.size(); ++i)
      if (needed[i] && program_.storages[i].kind == Storage::Kind::arena)
        bytes += static_cast<double>(program_.storages[i].bytes);
    allowance_.check_bytes(bytes);
    for (std::size_t i = 0; i < needed.size(); ++i) {
      const Storage& storage = program_.storages[i];
      if (needed[i] && storage.kind == Storage::Kind::arena) computed[i].reserve(storage.bytes);
      if (needed[i] && storage.kind == Storage::Kind::input) read_input(storage.port);
    }
    for (const Step& step : steps) run(step, computed);
    return memory_of(x, computed);
  }

  void read_input(std::size_t port) {
#if TENON_HAS_EXCEPTIONS
    if (!input_memory_[port]) throw InputValuesNeeded{port};
#endif
    if (!input_memory_[port]) fail("a shape depends on the values of input ", port);
    if (std::find(inputs_read_.begin(), inputs_read_.end(), port) == inputs_read_.end()) inputs_read_.push_back(port);
  }

  Evaluate evaluate_;
  bool for_host_;
  Allowance allowance_;
  Program program_;
  std::map<std::size_t, Decoded> decoded_;
  std::map<std::size_t, Encoded> encoded_;
  std::map<std::size_t, std::size_t> latest_codes_;
  std::map<std::size_t, std::function<void(DenseStorage&)>> deferred_;
  Concatenation latest_concatenation_;
  std::map<std::size_t, ZeroBorder> zero_borders_;
  std::vector<std::size_t> layers_, inputs_read_;
  std::vector<void*> input_memory_;
};

/// For a port whose type is not the one inside the network. Returns the converted value.
inline std::size_t add_cast(Graph& graph, const std::string& name, std::size_t value, DataType type) {
  const auto lower = [type](Builder& b, const Operands& in) { return Operands{b.cast(in[0], type)}; };
  graph.layers.push_back({name, "Cast", {value}, {graph.add_value()}, lower});
  return graph.values.size() - 1;
}

}  // namespace tenon::detail

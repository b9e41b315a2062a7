// Loads a model of one format, plans it and runs it. Anything but a result or a tenon::Error is a fault.
#include <tenon/formats/darknet/cfg.hpp>
#include <tenon/tenon.hpp>

namespace {

using tenon::Index;

tenon::ModelFormat format_of(std::string_view bytes) {
  const bool is_bundle = bytes.substr(0, 8).find("PK\3\4") != std::string_view::npos;
  if (is_bundle || (bytes.size() >= 8 && bytes.substr(4, 4) == "TFL3")) return tenon::ModelFormat::tflite;
  return tenon::detail::darknet::looks_like_cfg(bytes) ? tenon::ModelFormat::darknet : tenon::ModelFormat::onnx;
}

/// Small whole numbers, since an input may be a shape or an axis.
tenon::AnyTensor made_up(const tenon::Context& context, const tenon::TensorInfo& port, std::size_t seed) {
  tenon::Shape shape = port.shape.value_or(tenon::Shape{1, 2, 3, 3});
  for (int axis = 0; axis < shape.rank(); ++axis)
    if (shape[axis] == tenon::TensorInfo::open) shape[axis] = static_cast<Index>((seed + axis) % 5);
  if (shape.elements() > 1 << 18) throw tenon::Error("too slow");
  tenon::Tensor<float> values(shape);
  for (float& value : values) value = static_cast<float>(((seed = seed * 1664525 + 1013904223) >> 16) % 5) - 1;
  tenon::AnyTensor input(port.type, shape);
  tenon::copy_into(context, input, values);
  return input;
}

void run(const tenon::Context& context, const tenon::Model& model, std::size_t seed) {
  const tenon::Network network(context, model);
  if (model.inputs().size() > 100) return;
  std::vector<tenon::AnyTensor> tensors;
  for (const tenon::TensorInfo& port : model.inputs()) tensors.push_back(made_up(context, port, ++seed));
  const std::vector<tenon::Input> inputs(tensors.begin(), tensors.end());
  double work = 0;
  for (const auto& step : network.plan_for(inputs).steps) work += static_cast<double>(step.macs + step.bytes);
  if (work >= 2e7) return;
  tenon::Session session(network);
  for (int turn = network.has_state() ? 2 : 1; turn > 0; --turn) session.run(inputs);
  if (seed % 8 == 0) network.plan();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {  // NOLINT(*-identifier-naming)
  static const tenon::Context contexts[] = {tenon::Context({"cpu", 1, ""}), tenon::Context({"cpu", 2, "scalar"})};
  if (format_of({reinterpret_cast<const char*>(data), size}) != tenon::ModelFormat::TENON_FUZZED_FORMAT) return 0;
  tenon::LoadOptions options;
  options.random_weights = true;
  options.limits.bytes = 8 << 20;
  options.limits.turns = 20;
  if (size % 2 == 0 && size > 0 && data[0] == 0) options.bundled_model = "abs";  // which a bundle among the seeds has
  try {
    run(contexts[size % 4 == 0], tenon::load_model(data, size, options), size);
  } catch (const tenon::Error&) {  // a refusal is an answer
  }
  return 0;
}

// What portable.py calls. An error ends the process with its message.
#include <tenon/tenon.hpp>

namespace {

/// A network with the shapes of its ports. Open extents are 1.
struct Opened {
  Opened(const tenon::Context& context, const char* path) : network(context, tenon::load_model(path)) {
    std::vector<tenon::Shape> shapes;
    for (const tenon::TensorInfo& port : network.inputs()) {
      tenon::Shape& shape = shapes.emplace_back(*port.shape);
      for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = std::abs(shape[axis]);
    }
    plan = network.plan(shapes);
  }

  static tenon::AnyMutableView view(const tenon::TensorInfo& port, void* data) {
    return tenon::detail::visit_type(port.type, [&](auto zero) -> tenon::AnyMutableView {
      return tenon::TensorView<decltype(zero)>(static_cast<decltype(zero)*>(data), *port.shape);
    });
  }

  tenon::Network network;
  tenon::PlanSummary plan;
  std::vector<tenon::Input> inputs;
  std::vector<tenon::AnyMutableView> outputs;
};

/// Two square matrices that stay on the device.
struct Factors {
  tenon::DeviceTensor<float> a, b;
  tenon::PreparedOp<float> multiply;
};

}  // namespace

extern "C" {

void* tenon_context(const char* device, int threads, int in_16_bits) {
  return new tenon::Context(
      tenon::ContextOptions{device, threads, "", in_16_bits != 0 ? tenon::Precision::any16 : tenon::Precision::fp32});
}

void* tenon_factors(const void* context, const float* a, const float* b, int side) {
  const auto& device = *static_cast<const tenon::Context*>(context);
  const auto uploaded = [&](const float* data) {
    return tenon::TensorView<const float>(data, {side, side}).to(device);
  };
  return new Factors{uploaded(a), uploaded(b), tenon::prepare_matmul(device, {side, side}, {side, side})};
}
/// Multiplies and waits. The product is downloaded only if there is a place for it.
void tenon_multiply(void* made, int times, float* product) {
  auto& factors = *static_cast<Factors*>(made);
  for (int i = 0; i < times; ++i) {
    const auto result = factors.multiply.run(factors.a, factors.b);
    if (product) std::copy_n(result.to_host().data(), result.shape().elements(), product);
  }
  factors.a.context().wait();
}

/// `arrays` has the memory of each input, and then of each output.
void* tenon_open(const void* context, const char* path, void* const* arrays) {
  auto* opened = new Opened(*static_cast<const tenon::Context*>(context), path);
  for (const tenon::TensorInfo& port : opened->plan.inputs) opened->inputs.emplace_back(Opened::view(port, *arrays++));
  for (const tenon::TensorInfo& port : opened->plan.outputs) opened->outputs.push_back(Opened::view(port, *arrays++));
  return opened;
}
void tenon_close(void* opened) { delete static_cast<Opened*>(opened); }

void tenon_run(const void* handle) {
  const auto& opened = *static_cast<const Opened*>(handle);
  opened.network.run_into(opened.outputs, opened.inputs);
}

}  // extern "C"

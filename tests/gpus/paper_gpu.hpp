// A GPU that exists only on paper. Tenon plans for it as for the real one, and it notes what it is asked to compile and
// to run.
#pragma once

#include <tenon/gpu/backend.hpp>

namespace recorded {

using namespace tenon::detail;       // NOLINT(google-build-using-namespace)
using namespace tenon::detail::gpu;  // NOLINT(google-build-using-namespace)
using tenon::Index;

struct PaperShader : Shader {
  Source source = Source::copy;
  Constants constants;
};

struct PaperRecording : Recording {
  std::vector<Dispatch> dispatches;
};

class PaperDriver final : public Driver {
 public:
  std::function<bool(const PaperShader&)> refuses = [](const PaperShader&) { return false; };

  MemoryPtr allocate(Index bytes) override {
    auto memory = std::make_shared<DeviceMemory>();
    memory->bytes = bytes;
    return memory;
  }
  MemoryPtr borrow(std::uint64_t, Index bytes) override { return allocate(bytes); }
  std::uint64_t handle_of(const MemoryPtr&) const override { return 0; }
  std::shared_ptr<Stream> make_queue() override { return std::make_shared<IdleQueue>(); }
  std::string source_text(Source) const override { return ""; }

  Compiled compile(Source source, const Constants& constants, const std::string&) override {
    const auto shader = std::make_shared<PaperShader>();
    shader->group_size = constants[group_size_constant];
    shader->source = source;
    shader->constants = constants;
    if (refuses(*shader)) return {nullptr, "the driver refuses it"};
    return {shader};
  }

  RecordingPtr record(std::vector<Dispatch> dispatches) override {
    const auto recording = std::make_shared<PaperRecording>();
    recording->dispatches = std::move(dispatches);
    return recording;
  }
  std::vector<double> time(const std::vector<Dispatch>& dispatches) override {
    return std::vector<double>(dispatches.size());
  }

 private:
  struct IdleQueue final : Stream {
    void upload(const void*, const Region&) override {}
    void copy(const Region&, const Region&) override {}
    void submit(const RecordingPtr&) override {}
    void flush() override {}
    void download(const std::vector<Download>&) override {}
    void wait() override {}
  };
};

/// A convolution of a square, channels-last image, with constant weights.
struct Layer {
  Index side, inputs, outputs, window, stride = 1, groups = 1;
};

class PaperGpu {
 public:
  /// The type is that of the layers' images: float32, float16 or int8. It does not tune.
  PaperGpu(const Hardware& hardware, tenon::DataType type, const std::string& variant = "")
      : type_(type),
        accelerator_(std::make_shared<Gpu>(hardware, driver_, Settings{"", 0, {}, type == tenon::DataType::float16}),
                     variant) {}

  PaperDriver& driver() const { return *driver_; }

  struct Planned {
    std::string algorithm;
    std::vector<Dispatch> dispatches;
  };

  Planned plan(const Layer& layer, Sizes sizes) {
    using tenon::DataType;
    const bool is_int8 = type_ == DataType::int8;
    const DataType stored = is_int8 ? type_ : DataType::float32;
    const Constant weights = zeros(stored, {layer.outputs, layer.inputs / layer.groups, layer.window, layer.window});
    const Constant bias = zeros(is_int8 ? DataType::int32 : stored, {layer.outputs});
    const TensorDesc image = dense(stored, {1, layer.side, layer.side, layer.inputs});
    const tenon::ConvOptions options{layer.stride, layer.window / 2,          1,
                                     layer.groups, tenon::Activation::relu(), tenon::Layout::nhwc};
    const auto planned = [&](const auto& call) {
      Signature signature{
          call.inputs, call.result.as_output(dense(type_, call.result.shape)), {nullptr, &weights, &bias}};
      signature.inputs[0].type = type_;
      signature.sizes = sizes;
      const DeviceKernelPtr kernel = accelerator_.prepare(call.op, signature);
      const auto memory_for = [&](Index bytes) { return all_of(driver_->allocate(bytes)); };
      const RecordingPtr recording = accelerator_.record({{kernel,
                                                           {memory_for(image.dense_bytes())},
                                                           memory_for(signature.output.dense_bytes()),
                                                           memory_for(kernel->scratch_bytes)}});
      return Planned{kernel->algorithm, static_cast<const PaperRecording&>(*recording).dispatches};
    };
    if (is_int8)
      return planned(describe_quantized_conv(options, {{1, -3}}, type_, image, weights.raw().desc, bias.raw().desc));
    return planned(describe_conv(options, image, weights.raw().desc, bias.raw().desc));
  }

 private:
  static Constant zeros(tenon::DataType type, const tenon::Shape& shape) {
    DenseStorage elements(type, shape);
    std::fill_n(elements.data(), elements.bytes(), std::byte{});
    return Constant(std::move(elements));
  }

  tenon::DataType type_;
  std::shared_ptr<PaperDriver> driver_ = std::make_shared<PaperDriver>();
  GpuAccelerator<> accelerator_;
};

}  // namespace recorded

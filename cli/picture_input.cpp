#include "picture_input.hpp"

namespace cli {

using tenon::Index;

PictureDefaults classifier_defaults(tenon::ModelFormat format) {
  PictureDefaults defaults{224, {}, {}, tenon::Fit::crop, true};
  if (format == tenon::ModelFormat::onnx) {
    defaults.mean = {0.485, 0.456, 0.406};
    defaults.deviation = {0.229, 0.224, 0.225};
  }
  if (format == tenon::ModelFormat::tflite) defaults.mean = defaults.deviation = {0.5};
  return defaults;
}

PictureInput::PictureInput(const tenon::Model& model, const PictureArguments& arguments,
                           const PictureDefaults& defaults) {
  const std::vector<tenon::TensorInfo>& inputs = model.inputs();
  const auto is_channels = [](Index extent) { return extent == 1 || extent == 3; };
  const tenon::Shape shape = inputs.size() != 1          ? tenon::Shape{}
                             : !arguments.shapes.empty() ? input_shapes(inputs, arguments.shapes)[0]
                                                         : inputs[0].shape.value_or(tenon::Shape{1, 3, -1, -1});
  if (shape.rank() != 4 || shape[0] > 1 || !(is_channels(shape[1]) || is_channels(shape[3])))
    fail("this needs a model that takes one gray or RGB picture, but it takes ",
         inputs.size() == 1 ? inputs[0].type_and_shape() : tenon::detail::counted(inputs.size(), "input"),
         ": use 'tenon run'");
  const bool planar = is_channels(shape[1]), gray = shape[planar ? 1 : 3] == 1;
  const auto or_usual = [&](Index extent) { return extent == tenon::TensorInfo::open ? defaults.side : extent; };
  size_ = {or_usual(shape[planar ? 2 : 1]), or_usual(shape[planar ? 3 : 2])};
  type_ = inputs[0].type;
  options_.layout = planar ? tenon::Layout::nchw : tenon::Layout::nhwc;
  options_.channels = gray            ? tenon::PixelFormat::gray
                      : arguments.bgr ? tenon::PixelFormat::bgr
                                      : tenon::PixelFormat::rgb;
  options_.fit = arguments.fit.value_or(defaults.fit);
  options_.antialias = defaults.antialias;
  if (model.format() != tenon::ModelFormat::darknet) options_.bar_level = 114;  // as Ultralytics trains

  const bool has_levels = !arguments.mean.empty() || !arguments.deviation.empty();
  if (has_levels && inputs[0].quantization) codes_ = *inputs[0].quantization;
  if (has_levels) {
    choose_levels(arguments.mean, arguments.deviation);
  } else if (takes_codes()) {  // converters spread the codes over the range of the pixels
    options_.scale = {1, 1, 1};
    codes_.zero_point = tenon::detail::lowest_code(type_);
  } else if (!gray) {
    choose_levels(defaults.mean, defaults.deviation);
  }
}

void PictureInput::choose_levels(std::vector<double> mean, std::vector<double> deviation) {
  if (mean.empty()) mean = {0};
  if (deviation.empty()) deviation = {1};
  const bool gray = options_.channels == tenon::PixelFormat::gray;
  for (const auto& [flag, count] : {std::pair("--mean", mean.size()), std::pair("--std", deviation.size())})
    if (count != 1 && (count != 3 || gray))
      fail(flag, " needs one value", gray ? "" : " or three", " for this model, not ", count);
  if (std::count(deviation.begin(), deviation.end(), 0.0) > 0) fail("--std cannot be 0");
  const bool in_levels =
      std::max(*std::max_element(mean.begin(), mean.end()), *std::max_element(deviation.begin(), deviation.end())) > 1;
  const double unit = in_levels ? 1 : 255;
  for (std::size_t c = 0; c < 3; ++c) {
    const std::size_t given = options_.channels == tenon::PixelFormat::bgr ? 2 - c : c;  // the flags are R,G,B
    options_.mean[c] = static_cast<float>(mean[given % mean.size()] * unit);
    options_.scale[c] = static_cast<float>(1 / (deviation[given % deviation.size()] * unit));
  }
}

tenon::AnyTensor PictureInput::tensor_for(const tenon::Context& context,
                                          const tenon::Tensor<std::uint8_t>& photo) const {
  const tenon::Frame frame{photo.data(), {photo.shape()[0], photo.shape()[1]}};
  tenon::Tensor<float> pixels = tenon::preprocess(context, frame, size_, options_);
  if (!takes_codes()) return pixels;
  if (type_ == tenon::DataType::int8) return tenon::quantize<std::int8_t>({}, pixels, codes_);
  return tenon::quantize<std::uint8_t>({}, pixels, codes_);
}

std::vector<tenon::AnyTensor> PictureInput::run(const tenon::Network& network,
                                                const tenon::Tensor<std::uint8_t>& photo) const {
  const tenon::AnyTensor input = tensor_for(network.context(), photo);
  tenon::Outputs outputs = network.run({input});
  report_fallbacks(network.context(), network.plan_for({input}));
  std::vector<tenon::AnyTensor> reals;
  for (const tenon::TensorInfo& port : network.outputs()) {
    tenon::AnyTensor& output = outputs[reals.size()];
    reals.push_back(port.quantization ? tenon::dequantize({}, output, *port.quantization) : std::move(output));
  }
  return reals;
}

std::string PictureInput::description() const {
  const char* const fits[] = {"stretched", "cropped", "letterboxed"};
  const auto value_of = [&](float level) {
    return std::round((level - options_.mean[0]) * options_.scale[0] * 100) / 100;
  };
  const char* const channels = options_.channels == tenon::PixelFormat::gray  ? "gray"
                               : options_.channels == tenon::PixelFormat::bgr ? "BGR"
                                                                              : "RGB";
  return text(fits[static_cast<int>(options_.fit)], " to ", size_.width, 'x', size_.height, ", as ", channels, " from ",
              value_of(0), " to ", value_of(255));
}

}  // namespace cli

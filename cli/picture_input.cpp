#include "picture_input.hpp"

namespace cli {

namespace {

using tenon::Index;
using tenon::PixelFormat;
using tenon::PixelScaling;
using Source = tenon::ModelMetadata::Source;

constexpr const char* fit_names[] = {"stretch", "crop", "letterbox"};

const char* name_of(PixelFormat channels) {
  return channels == PixelFormat::gray ? "gray" : channels == PixelFormat::bgr ? "BGR" : "RGB";
}

const char* name_of(Source source) {
  return source == Source::metadata ? "metadata" : source == Source::format ? "format" : "quantization";
}

PixelScaling by_convention(const std::string& name, bool gray) {
  if (name == "imagenet" && gray) fail("--pixels imagenet is for a model that takes colour: give --mean and --std");
  return name == "imagenet" ? PixelScaling::imagenet()
                            : PixelScaling::between(name == "-1..1" ? -1 : 0, name == "0..255" ? 255 : 1);
}

PixelScaling by_mean_and_deviation(std::vector<double> mean, std::vector<double> deviation, bool gray) {
  if (mean.empty()) mean = {0};
  if (deviation.empty()) deviation = {1};
  for (const auto& [flag, count] : {std::pair("--mean", mean.size()), std::pair("--std", deviation.size())})
    if (count != 1 && (count != 3 || gray))
      fail(flag, " needs one value", gray ? "" : " or three", " for this model, not ", count);
  if (std::count(deviation.begin(), deviation.end(), 0.0) > 0) fail("--std cannot be 0");
  const bool in_levels =
      std::max(*std::max_element(mean.begin(), mean.end()), *std::max_element(deviation.begin(), deviation.end())) > 1;
  const double unit = in_levels ? 1 : 255;
  PixelScaling scaling;
  for (std::size_t c = 0; c < 3; ++c) {
    scaling.mean[c] = static_cast<float>(mean[c % mean.size()] * unit);
    scaling.scale[c] = static_cast<float>(1 / (deviation[c % deviation.size()] * unit));
  }
  return scaling;
}

/// For an input of open size. Ultralytics notes the one that it exported with.
tenon::Size2 usual_size(const tenon::Model& model, tenon::Size2 otherwise) {
  const auto& properties = model.metadata().properties;
  const Json stated =
      Json::parse(properties.count("imgsz") > 0 ? properties.at("imgsz") : "", nullptr, /*allow_exceptions=*/false);
  const bool is_size =
      stated.is_array() && stated.size() == 2 && stated[0].is_number_unsigned() && stated[1].is_number_unsigned();
  return is_size ? tenon::Size2(stated[0].get<Index>(), stated[1].get<Index>()) : otherwise;
}

}  // namespace

PictureInput PictureInput::for_classifier(const tenon::Model& model, const PictureArguments& arguments) {
  PictureInput input(model, arguments, {tenon::Fit::crop}, 224);
  input.use_scaling_of(model);
  return input;
}

PictureInput PictureInput::for_ssd(const tenon::Model& model, const PictureArguments& arguments) {
  PictureInput input(model, arguments, {tenon::Fit::stretch}, 320);
  input.use_scaling_of(model);
  const bool takes_levels = input.port_.type == tenon::DataType::uint8 && !input.port_.quantization;
  if (!input.knows_scaling()) input.use(takes_levels ? PixelScaling() : PixelScaling::between(-1, 1), "family");
  return input;
}

PictureInput PictureInput::for_whole_photo(const tenon::Model& model, const PictureArguments& arguments,
                                           std::size_t port, tenon::Size2 size) {
  PictureInput input(model, arguments, {tenon::Fit::stretch}, size, port);
  input.use_scaling_of(model);
  if (!input.knows_scaling())
    fail("'", arguments.model,
         "' does not say how its pixels are scaled: give --pixels imagenet, 0..1, -1..1 or 0..255, or --mean and "
         "--std, ",
         "as it was trained, with --bgr if it takes blue first");
  return input;
}

void PictureInput::use_scaling_of(const tenon::Model& model) {
  const tenon::ModelMetadata& said = model.metadata();
  if (!knows_scaling() && said.pixels) use(*said.pixels, name_of(said.pixels_source));
}

PictureInput PictureInput::for_detector(const tenon::Model& model, const PictureArguments& arguments,
                                        tenon::YoloStyle family) {
  tenon::PreprocessOptions usual = tenon::yolo_preprocess_options(family);
  if (model.format() == tenon::ModelFormat::darknet) usual = {tenon::Fit::stretch, /*antialias=*/false};
  PictureInput input(model, arguments, usual, 640);
  if (input.knows_scaling()) return input;
  // Converters often calibrate a YOLO on values that it was not trained on, so the range of its quantised values tells
  // little, unless they are the pixels themselves.
  const tenon::ModelMetadata& said = model.metadata();
  if (said.pixels && (said.pixels_source != Source::quantization || said.pixels->scale[0] > 0.5F)) {
    input.use(*said.pixels, name_of(said.pixels_source));
  } else {
    input.use({usual.mean, usual.scale}, "family");
  }
  return input;
}

PictureInput::PictureInput(const tenon::Model& model, const PictureArguments& arguments,
                           const tenon::PreprocessOptions& usual, tenon::Size2 size, std::optional<std::size_t> port)
    : options_(usual) {
  const std::vector<tenon::TensorInfo> inputs = port ? std::vector{model.inputs()[*port]} : model.inputs();
  const auto is_channels = [](Index extent) { return extent == 1 || extent == 3; };
  const tenon::Shape shape = inputs.size() != 1          ? tenon::Shape{}
                             : !arguments.shapes.empty() ? input_shapes(inputs, arguments.shapes)[0]
                                                         : inputs[0].shape.value_or(tenon::Shape{1, 3, -1, -1});
  if (shape.rank() != 4 || shape[0] > 1 || !(is_channels(shape[1]) || is_channels(shape[3])))
    fail("this needs a model that takes one gray or RGB picture, but it takes ",
         inputs.size() == 1 ? inputs[0].type_and_shape() : counted(inputs.size(), "input"),
         ": use 'tenon run', with .npy files");
  // Where a tiny picture leaves both orders open, the format's own decides.
  const bool planar = model.format() == tenon::ModelFormat::tflite ? !is_channels(shape[3]) : is_channels(shape[1]);
  const bool gray = shape[planar ? 1 : 3] == 1;
  const Index height = shape[planar ? 2 : 1], width = shape[planar ? 3 : 2];
  size_ = usual_size(model, size);
  if (height != tenon::TensorInfo::open) size_.height = height;
  if (width != tenon::TensorInfo::open) size_.width = width;
  port_ = inputs[0];

  const tenon::ModelMetadata& said = model.metadata();
  const PixelFormat order = arguments.channels.value_or(said.channels.value_or(usual.channels));
  options_.layout = planar ? tenon::Layout::nchw : tenon::Layout::nhwc;
  options_.channels = gray ? PixelFormat::gray : order == PixelFormat::bgr ? order : PixelFormat::rgb;
  options_.fit = arguments.fit.value_or(said.fit.value_or(usual.fit));
  if (model.format() != tenon::ModelFormat::darknet)
    options_.bar_level = tenon::yolo_preprocess_options(tenon::YoloStyle::v5).bar_level;
  if (!arguments.pixels.empty()) use(by_convention(arguments.pixels, gray), "flags");
  if (!arguments.mean.empty() || !arguments.deviation.empty())
    use(by_mean_and_deviation(arguments.mean, arguments.deviation, gray), "flags");
}

void PictureInput::use(const PixelScaling& scaling, const char* source) {
  scaling_ = scaling;
  source_ = source;
  scaling.apply_to(options_);
}

tenon::AnyTensor PictureInput::tensor_for(const tenon::Context& context,
                                          const tenon::Tensor<std::uint8_t>& photo) const {
  const tenon::Frame frame{photo.data(), {photo.shape()[0], photo.shape()[1]}};
  tenon::Tensor<float> pixels = tenon::preprocess(context, frame, size_, options_);
  const tenon::Quantization quantized = port_.quantization.value_or(tenon::Quantization());
  if (port_.type == tenon::DataType::int8) return tenon::quantize<std::int8_t>({}, pixels, quantized);
  if (port_.type == tenon::DataType::uint8) return tenon::quantize<std::uint8_t>({}, pixels, quantized);
  return pixels;
}

std::vector<tenon::AnyTensor> PictureInput::run(const tenon::Network& network,
                                                const tenon::Tensor<std::uint8_t>& photo) const {
  tenon::Outputs outputs = network.run({tensor_for(network.context(), photo)});
  std::vector<tenon::AnyTensor> reals;
  for (const tenon::TensorInfo& port : network.outputs()) {
    tenon::AnyTensor& output = outputs[reals.size()];
    reals.push_back(port.quantization ? tenon::dequantize({}, output, *port.quantization) : std::move(output));
  }
  return reals;
}

void PictureInput::report_plan(const tenon::Network& network) const {
  report_fallbacks(network.context(),
                   network.plan_for({tensor_for(network.context(), tenon::Tensor<std::uint8_t>({1, 1, 3}))}));
}

std::string PictureInput::description() const {
  const char* const fits[] = {"stretched", "cropped", "letterboxed"};
  const auto value_of = [&](float level) {
    return std::round((level - options_.mean[0]) * options_.scale[0] * 100) / 100 + 0.0F;  // the sum turns -0 into 0
  };
  return text(fits[static_cast<int>(options_.fit)], " to ", size_.width, 'x', size_.height, ", as ",
              name_of(options_.channels), " from ", value_of(0), " to ", value_of(255), ", by the ",
              source_ == "flags" ? "" : "model's ", source_);
}

Json PictureInput::to_json() const {
  const auto rounded = [](double value) { return std::round(value * 1e4) / 1e4; };
  Json mean = Json::array(), deviation = Json::array();
  for (std::size_t c = 0; c < 3; ++c) {
    mean.push_back(rounded(scaling_.mean[c]));
    deviation.push_back(rounded(1.0 / scaling_.scale[c]));
  }
  return {{"width", size_.width},
          {"height", size_.height},
          {"fit", fit_names[static_cast<int>(options_.fit)]},
          {"channels", name_of(options_.channels)},
          {"mean", mean},
          {"std", deviation},
          {"source", source_}};
}

}  // namespace cli

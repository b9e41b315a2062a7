// tenon quantize

#include <tenon/quantizer.hpp>

#include "output_files.hpp"
#include "samples.hpp"

namespace cli {
namespace {

/// How far the signal is above the noise.
double decibels(double noise_share) { return -10 * std::log10(std::max(noise_share, 1e-15)); }

/// With fewer, ranges miss values that the model will meet, and under ten samples are left to judge it by.
constexpr int enough_samples = 50;

/// So that the quantised model says how it is fed.
void note_pixels(const Json& input, std::map<std::string, std::string>& properties) {
  if (input["source"] != "flags") return;
  const auto is_replaced = [](std::string key) {
    for (char& letter : key) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return key == "image.bitmappixelformat" || key == "image.nominalpixelrange";
  };
  for (auto entry = properties.begin(); entry != properties.end();)
    entry = is_replaced(entry->first) ? properties.erase(entry) : std::next(entry);
  properties["Image.BitmapPixelFormat"] = input["channels"] == "gray"  ? "Gray8"
                                          : input["channels"] == "BGR" ? "Bgr8"
                                                                       : "Rgb8";
  properties["pixel_mean"] = input["mean"].dump();
  properties["pixel_std"] = input["std"].dump();
}

struct Agreement {
  double noise = 0, power = 1e-300;
  int samples = 0, same_top_class = 0;
  bool has_classes = true;

  void add(const tenon::Tensor<double>& quantized, const tenon::Tensor<double>& exact) {
    ++samples;
    noise += tenon::sum((quantized - exact) * (quantized - exact)).item();
    power += tenon::sum(exact * exact).item();
    const tenon::Shape& shape = exact.shape();
    has_classes = has_classes && exact.size() > 1 && *std::max_element(shape.begin(), shape.end()) == shape.elements();
    const auto top = [](const tenon::Tensor<double>& scores) {
      return std::max_element(scores.begin(), scores.end()) - scores.begin();
    };
    same_top_class += top(quantized) == top(exact) ? 1 : 0;
  }
};

Json compare_outputs(const tenon::Network& quantized, const tenon::Network& exact, const Samples& samples,
                     Json& counts_of_samples) {
  std::vector<Agreement> agreements(exact.outputs().size());
  counts_of_samples["held_out"] =
      samples.for_each(Samples::Part::held_out, "comparing", [&](const Samples::Inputs& inputs) {
        const tenon::Outputs got = quantized.run(inputs), wanted = exact.run(inputs);
        for (std::size_t i = 0; i < agreements.size(); ++i)
          if (got[i].shape() == wanted[i].shape())
            agreements[i].add(tenon::cast<double>(got[i]), tenon::cast<double>(wanted[i]));
      });
  Json outputs = Json::array();
  for (const Agreement& one : agreements) {
    outputs.push_back({{"name", exact.outputs()[outputs.size()].name},
                       {"samples", one.samples},
                       {"signal_to_noise_db", one.samples > 0 ? Json(decibels(one.noise / one.power)) : Json()}});
    if (one.has_classes && one.samples > 0) outputs.back()["same_top_class"] = one.same_top_class;
  }
  return outputs;
}

Json compare_speeds(const tenon::Context& context, const tenon::Model& quantized, const tenon::Model& exact,
                    const Samples& samples) {
  std::vector<tenon::Shape> shapes;
  samples.for_first([&](const Samples::Inputs& inputs) {
    for (const tenon::Input& input : inputs) shapes.push_back(input.view.shape());
  });
  const auto timings = tenon::benchmark_networks({{context, exact, shapes}, {context, quantized, shapes}},
                                                 {0.3, 1.5, 0.02, [](double share) { show_bar("timing", share); }});
  return {{"device", describe(context)},
          {"float_ms", timings[0].median_ms},
          {"quantized_ms", timings[1].median_ms},
          {"speedup", timings[1].speedup},
          {"stable", timings[0].stable() && timings[1].stable()}};
}

void print_quantization(const Json& report) {
  const Json& speed = report["speed"];
  results() << "Wrote " << printable(report["output"]) << ": " << abbreviated(report["bytes"], "B") << ", from "
            << abbreviated(report["float_bytes"], "B") << ".\n"
            << "A run takes " << with_decimals(speed["quantized_ms"], 3) << " ms against "
            << with_decimals(speed["float_ms"], 3) << " on " << printable(speed["device"]) << ": "
            << with_decimals(speed["speedup"], 2) << "x the speed"
            << (speed["stable"] ? "" : ", in timings that were not stable") << ".\n"
            << "It was calibrated on " << report["samples"]["calibration"] << " samples, and is judged on "
            << report["samples"]["held_out"] << " others.\n\n";
  Table outputs({"output", ">signal to noise", ">same top class"});
  for (const Json& output : report["outputs"])
    outputs.add({shortened(output["name"]),
                 output["samples"] == 0 ? "not judged" : with_decimals(output["signal_to_noise_db"], 1) + " dB",
                 output.contains("same_top_class") ? text(output["same_top_class"], " of ", output["samples"]) : ""});
  outputs.print();

  results()
      << "\nThe layers that lose most, by their own signal to noise in dB. --keep-float NAME leaves one in float.\n";
  Table layers({"layer", ">in all", ">input", ">weights", ">output"});
  for (std::size_t i = 0; i < std::min<std::size_t>(report["layers"].size(), 5); ++i) {
    const Json& layer = report["layers"][i];
    const auto cell = [&](const char* key) { return layer[key].is_null() ? "float" : with_decimals(layer[key], 1); };
    layers.add({layer["name"], cell("signal_to_noise_db"), cell("input_db"), cell("weights_db"), cell("output_db")});
  }
  layers.print();
}

}  // namespace

void quantize(const SharedFlags& flags, const QuantizeArguments& arguments) {
  const tenon::Context context = open_context(flags);
  const tenon::Model exact = open_picture_model(arguments.model, flags);
  if (exact.format() != tenon::ModelFormat::onnx)
    fail("'", arguments.model,
         "' is not an ONNX file, and only those can be quantised: export it to ONNX, or let the TFLite converter "
         "quantise it");
  const Samples samples(arguments.calibration, exact, arguments);
  const OutputFiles files(exact, samples.files());
  files.check(arguments.output);
  Json input, counts;
  tenon::QuantizeOptions options{arguments.kept, exact.metadata().properties};
  if (samples.pictures()) {
    note("The pictures are " + samples.pictures()->description() + '.');
    input = samples.pictures()->to_json();
    note_pixels(input, *options.properties);
  }

  const auto calibration = [&](const std::function<void(const Samples::Inputs&)>& visit) {
    const char* const doing = counts.contains("calibration") ? "counting values" : "finding ranges";
    counts["calibration"] = samples.for_each(Samples::Part::calibration, doing, visit);
  };
  tenon::QuantizedModel result = tenon::quantize_model(context, exact, calibration, options);

  // It is run before it is written, so that a file which exists also works.
  const std::string& file = result.onnx;
  const tenon::Model quantized = tenon::load_model(file.data(), file.size(), {{}, "", false, flags.limits});
  std::uintmax_t float_bytes = 0;
  for (const std::string& path : exact.metadata().files) float_bytes += std::filesystem::file_size(path);
  Json report{{"output", arguments.output}, {"bytes", file.size()}, {"float_bytes", float_bytes}, {"input", input}};
  report["outputs"] = compare_outputs({context, quantized}, {context, exact}, samples, counts);
  const int total = counts["calibration"].get<int>() + counts["held_out"].get<int>();
  counts["too_few"] = total < enough_samples;
  report["samples"] = counts;
  if (total < enough_samples)
    note(text("There are too few samples to calibrate the model well, or to judge it: ", total, ". Give at least ",
              enough_samples, '.'));
  files.write(arguments.output, file);
  report["speed"] = compare_speeds(context, quantized, exact, samples);

  std::sort(result.layers.begin(), result.layers.end(),
            [](const auto& a, const auto& b) { return a.total() > b.total(); });
  for (const tenon::LayerNoise& loss : result.layers)
    report["layers"].push_back({{"name", loss.name},
                                {"signal_to_noise_db", decibels(loss.total())},
                                {"input_db", decibels(loss.from_input)},
                                {"weights_db", decibels(loss.from_weights)},
                                {"output_db", loss.from_output > 0 ? Json(decibels(loss.from_output)) : Json()}});
  flags.json ? print(report) : print_quantization(report);
}

}  // namespace cli

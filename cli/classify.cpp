// tenon classify
#include <algorithm>
#include <numeric>

#include "common.hpp"
#include "photo.hpp"

namespace cli {
namespace {

using tenon::Index;
using tenon::Tensor;

/// The picture that a model takes.
struct ImagePort {
  explicit ImagePort(const std::vector<tenon::TensorInfo>& inputs) {
    const auto is_channels = [](Index extent) { return extent == 1 || extent == 3; };
    const tenon::Shape shape =
        inputs.size() == 1 ? inputs[0].shape.value_or(tenon::Shape{1, 3, -1, -1}) : tenon::Shape{};
    if (shape.rank() != 4 || shape[0] > 1 || !(is_channels(shape[1]) || is_channels(shape[3])))
      fail("classify needs a model that takes one grey or RGB picture, but this takes ",
           inputs.size() == 1 ? inputs[0].type_and_shape() : tenon::detail::counted(inputs.size(), "input"),
           ": use 'tenon run'");
    planar = is_channels(shape[1]);
    const auto or_usual = [](Index extent) { return extent == tenon::TensorInfo::open ? 224 : extent; };
    channels = shape[planar ? 1 : 3];
    height = or_usual(shape[planar ? 2 : 1]);
    width = or_usual(shape[planar ? 3 : 2]);
    takes_bytes = inputs[0].type == tenon::DataType::uint8;
  }

  Index channels, height, width;
  bool planar, takes_bytes;
};

/// The largest middle part with the model's proportions, at the model's size, as [1, height, width, channels].
Tensor<float> fit_photo(const tenon::Context& cpu, const Tensor<std::uint8_t>& photo, const ImagePort& port) {
  const Index rows = photo.shape()[0], columns = photo.shape()[1];
  const Index kept_rows = std::clamp<Index>(columns * port.height / port.width, 1, rows);
  const Index kept_columns = std::clamp<Index>(rows * port.width / port.height, 1, columns);
  const Index top = (rows - kept_rows) / 2, left = (columns - kept_columns) / 2;
  const auto middle = photo.reshape({1, rows, columns, port.channels})
                          .slice(1, top, top + kept_rows)
                          .slice(2, left, left + kept_columns);
  tenon::ResizeOptions options;
  options.antialias = options.exclude_outside = true;
  options.layout = tenon::Layout::nhwc;
  return tenon::resize(cpu, tenon::cast<float>(cpu, middle), {port.height, port.width}, options);
}

/// A value for each channel, in levels of 0..255.
Tensor<float> levels(const char* flag, const std::vector<double>& values, double scale, Index channels) {
  if (values.size() != 1 && static_cast<Index>(values.size()) != channels)
    fail(flag, " needs one value", channels > 1 ? " or three" : "", " for this model, not ", values.size());
  Tensor<float> result({values.size()});
  std::transform(values.begin(), values.end(), result.begin(),
                 [&](double value) { return static_cast<float>(value * scale); });
  return result;
}

Tensor<float> normalized(const tenon::Context& cpu, const Tensor<float>& pixels, const ClassifyArguments& arguments) {
  const Index channels = pixels.shape()[3];
  const bool as_imagenet = channels == 3 && arguments.mean.empty() && arguments.deviation.empty();
  const auto mean = as_imagenet              ? std::vector{0.485, 0.456, 0.406}
                    : arguments.mean.empty() ? std::vector{0.0}
                                             : arguments.mean;
  const auto deviation = as_imagenet                   ? std::vector{0.229, 0.224, 0.225}
                         : arguments.deviation.empty() ? std::vector{1.0}
                                                       : arguments.deviation;
  if (std::count(deviation.begin(), deviation.end(), 0.0) > 0) fail("--std cannot be 0");
  const bool in_levels =
      std::max(*std::max_element(mean.begin(), mean.end()), *std::max_element(deviation.begin(), deviation.end())) > 1;
  const double scale = in_levels ? 1 : 255;
  return tenon::divide(cpu, tenon::subtract(cpu, pixels, levels("--mean", mean, scale, channels)),
                       levels("--std", deviation, scale, channels));
}

/// Some models end in a softmax, and some leave it to the caller.
Tensor<float> as_probabilities(const tenon::Context& cpu, const tenon::AnyTensor& output) {
  const tenon::Shape& shape = output.shape();
  if (output.size() < 2 || *std::max_element(shape.begin(), shape.end()) != shape.elements())
    fail("classify needs a model that gives one score for each class, but this gives ", shape, ": use 'tenon run'");
  const Tensor<float> scores = tenon::cast<float>(cpu, output).reshape({-1});
  const bool sums_to_one =
      tenon::reduce_min(cpu, scores).item() >= 0 && std::abs(tenon::sum(cpu, scores).item() - 1) < 0.01F;
  Tensor<float> probabilities = sums_to_one ? scores : tenon::softmax(cpu, scores);
  if (std::isnan(tenon::sum(cpu, probabilities).item()))
    fail("the model's scores are not finite: check --mean and --std");
  return probabilities;
}

std::vector<std::string> read_labels(const std::string& path, std::size_t classes) {
  if (path.empty()) return std::vector<std::string>(classes);
  const tenon::detail::Buffer file = tenon::detail::read_file(path);
  std::string_view rest = tenon::detail::as_bytes(file.data(), file.size());
  if (rest.find('\0') != std::string_view::npos)
    fail("'", path, "' is not UTF-8 text: save the labels as that, one on each line");
  if (rest.substr(0, 3) == "\xEF\xBB\xBF") rest.remove_prefix(3);
  std::vector<std::string> labels;
  while (rest.find_first_not_of(" \t\r\n") != std::string_view::npos) {
    std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(std::min(line.size() + (rest.substr(line.size(), 2) == "\r\n" ? 2 : 1), rest.size()));
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    labels.emplace_back(line.substr(0, line.find_last_not_of(" \t") + 1));
  }
  // ImageNet comes with and without a first class for the background.
  if (labels.size() == classes + 1 && (classes == 1000 || labels[0].find("background") != std::string::npos))
    labels.erase(labels.begin());
  if (labels.size() == 1000 && classes == 1001) labels.insert(labels.begin(), "background");
  if (labels.size() != classes)
    fail("'", path, "' has ", labels.size(), " labels, but the model has ", classes,
         " classes: give the list that it was trained with");
  return labels;
}

}  // namespace

void classify(const SharedFlags& flags, const ClassifyArguments& arguments) {
  const tenon::Context device = open_context(flags), cpu("cpu", flags.threads);  // the CPU prepares the photo
  const tenon::Network network(device, tenon::load_model(arguments.model));
  const ImagePort port(network.inputs());
  const Tensor<float> pixels = fit_photo(cpu, load_photo(arguments.image, static_cast<int>(port.channels)), port);
  const tenon::Axes order = port.planar ? tenon::Axes{0, 3, 1, 2} : tenon::Axes{0, 1, 2, 3};
  const tenon::AnyTensor input =
      port.takes_bytes ? tenon::AnyTensor(tenon::cast<std::uint8_t>(cpu, tenon::add(cpu, pixels, 0.5F)).permute(order))
                       : tenon::AnyTensor(normalized(cpu, pixels, arguments).permute(order));
  const Tensor<float> scores = as_probabilities(cpu, network.run({input})[0]);
  report_fallbacks(device, network.plan_for({input}));
  const std::vector<std::string> labels = read_labels(arguments.labels, scores.size());

  std::vector<std::size_t> ranking(scores.size());
  std::iota(ranking.begin(), ranking.end(), 0);
  std::stable_sort(ranking.begin(), ranking.end(), [&](std::size_t a, std::size_t b) { return scores[a] > scores[b]; });
  ranking.resize(std::min(ranking.size(), static_cast<std::size_t>(arguments.top)));

  Table table({">score", ">class", arguments.labels.empty() ? " " : "label"});
  Json classes = Json::array();
  for (const std::size_t index : ranking) {
    table.add({with_decimals(100.0 * scores[index], 1) + '%', text(index), labels[index]});
    classes.push_back({{"class", index}, {"label", labels[index]}, {"score", scores[index]}});
  }
  if (flags.json) return print({{"device", device.device()}, {"classes", classes}});
  note("Ran on " + describe(device) + '.');
  table.print();
}

}  // namespace cli

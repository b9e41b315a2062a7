// tenon classify
#include <algorithm>

#include "labels.hpp"
#include "photo.hpp"
#include "picture_input.hpp"

namespace cli {
namespace {

using tenon::Tensor;

/// Some models end in a softmax, and some leave it to the caller.
Tensor<float> as_probabilities(const tenon::AnyTensor& output) {
  const tenon::Shape& shape = output.shape();
  if (output.size() < 2 || *std::max_element(shape.begin(), shape.end()) != shape.elements())
    fail("classify needs a model that gives one score for each class, but this gives ", shape,
         ": use 'tenon detect' or 'tenon run'");
  const Tensor<float> scores = tenon::cast<float>(output).reshape({-1});
  // In a quantised one, the many small probabilities round to 0.
  const float total = tenon::sum(scores).item();
  const bool sums_to_one = tenon::reduce_min(scores).item() >= 0 && total > 0.4F && total < 1.1F;
  Tensor<float> probabilities = sums_to_one ? scores : tenon::softmax(scores);
  if (std::isnan(tenon::sum(probabilities).item())) fail("the model's scores are not finite: check --mean and --std");
  return probabilities;
}

}  // namespace

void classify(const SharedFlags& flags, const ClassifyArguments& arguments) {
  const tenon::Context context = open_context(flags);
  const tenon::Model model = open_model(arguments.model, flags);
  const PictureInput input(model, arguments, classifier_defaults(model.format()));
  const Tensor<std::uint8_t> photo = load_photo(arguments.image);
  const Tensor<float> scores = as_probabilities(input.run(tenon::Network(context, model), photo)[0]);
  const std::vector<std::string> labels = read_labels(arguments.labels, scores.size());

  Table table({">score", ">class", arguments.labels.empty() ? " " : "label"});
  Json classes = Json::array();
  for (const auto [index, score] : tenon::top_k(scores, arguments.top)) {
    const std::string& label = labels[static_cast<std::size_t>(index)];
    table.add({with_decimals(100.0 * score, 1) + '%', text(index), label});
    classes.push_back({{"class", index}, {"label", label}, {"score", score}});
  }
  if (flags.json) return print({{"device", context.device()}, {"classes", classes}});
  note(text("Ran on ", describe(context), ", with the photo ", input.description(), '.'));
  table.print();
}

}  // namespace cli

// tenon classify
#include <algorithm>

#include "labels.hpp"
#include "photo.hpp"
#include "picture_input.hpp"
#include "pictures.hpp"

namespace cli {
namespace {

using tenon::Tensor;

struct Scores {
  Tensor<float> probabilities;
  bool has_added_softmax;
};

/// Some models spell their softmax out in other layers. The sum of a quantised one is off by up to half a step a class.
bool are_a_distribution(const Tensor<float>& scores, const tenon::TensorInfo& port) {
  constexpr float slack = 0.01F, most_lost = 0.6F;
  const float rounding = port.quantization ? port.quantization->scale / 2 * static_cast<float>(scores.size()) : 0;
  const float total = tenon::sum(scores).item();
  return tenon::reduce_min(scores).item() >= 0 && tenon::reduce_max(scores).item() <= 1 + slack &&
         std::abs(total - 1) <= slack + std::min(rounding, most_lost);
}

Scores scores_of(const tenon::AnyTensor& output, const tenon::Model& model) {
  const tenon::Shape& shape = output.shape();
  if (output.size() < 2 || *std::max_element(shape.begin(), shape.end()) != shape.elements())
    fail("classify needs a model that gives one score for each class, but this gives ", shape,
         ": use 'tenon detect', 'tenon segment' or 'tenon run'");
  const Tensor<float> scores = tenon::cast<float>(output).reshape({-1});
  const bool needs_softmax = !model.metadata().gives_probabilities && !are_a_distribution(scores, model.outputs()[0]);
  return {needs_softmax ? tenon::softmax(scores) : scores, needs_softmax};
}

bool are_finite(const Scores& scores) { return std::isfinite(tenon::sum(scores.probabilities).item()); }

/// A wrong scale gives a wrong class with no sign of it, so this shows what each would give, and picks none.
[[noreturn]] void refuse_to_guess(const tenon::Network& network, const tenon::Model& model, ClassifyArguments arguments,
                                  const Tensor<std::uint8_t>& photo, Labels labels) {
  const bool is_gray = PictureInput::for_classifier(model, arguments).options().channels == tenon::PixelFormat::gray;
  std::vector<std::optional<tenon::PixelFormat>> orders{arguments.channels};
  if (!is_gray && !arguments.channels && !model.metadata().channels) orders.emplace_back(tenon::PixelFormat::bgr);
  Table table({"with", ">score", ">class", labels.empty() ? " " : "label"});
  for (const auto& order : orders) {
    for (const std::string convention : pixel_conventions) {
      if (is_gray && convention == "imagenet") continue;
      arguments.pixels = convention;
      arguments.channels = order;
      const Scores scores = scores_of(PictureInput::for_classifier(model, arguments).run(network, photo)[0], model);
      labels.fit(scores.probabilities.size());
      const std::string flags = "--pixels " + convention + (order == tenon::PixelFormat::bgr ? " --bgr" : "");
      const auto [index, score] = tenon::top_k(scores.probabilities, 1)[0];
      are_finite(scores) ? table.add({flags, with_decimals(100.0 * score, 1) + '%', text(index), labels[index]})
                         : table.add({flags, "not finite"});
    }
  }
  table.print(errors());
  fail("'", arguments.model,
       "' does not say how its pixels are scaled. Above is its best class under each common convention: ",
       "give the flags that it was trained with, or --mean and --std");
}

}  // namespace

void classify(const SharedFlags& flags, const ClassifyArguments& arguments) {
  const tenon::Context context = open_context(flags);
  tenon::Model model = open_picture_model(arguments.model, flags);
  const PictureInput input = PictureInput::for_classifier(model, arguments);
  const Pictures pictures(arguments);
  Labels labels(arguments.labels, model);
  const tenon::Network network = hand_over_weights(context, model);

  bool is_first = true;
  pictures.report(flags, [&](const std::string&, const Tensor<std::uint8_t>& photo) {
    if (!input.knows_scaling()) refuse_to_guess(network, model, arguments, photo, labels);
    const Scores scores = scores_of(input.run(network, photo)[0], model);
    if (std::exchange(is_first, false)) input.report_plan(network);
    if (!are_finite(scores)) fail("the model's scores are not finite: check --pixels, or --mean and --std");
    labels.fit(scores.probabilities.size());

    Table table({">score", ">class", labels.empty() ? " " : "label"});
    Json classes = Json::array();
    for (const auto [index, score] : tenon::top_k(scores.probabilities, arguments.top)) {
      table.add({with_decimals(100.0 * score, 1) + '%', text(index), labels[index]});
      classes.push_back({{"class", index}, {"label", labels[index]}, {"score", score}});
    }
    const Json json{{"device", context.device()},
                    {"input", input.to_json()},
                    {"labels", labels.source()},
                    {"added_softmax", scores.has_added_softmax},
                    {"classes", classes}};
    return Answer{json, table.printed(),
                  text("Ran on ", describe(context), ", with the photo ", input.description(), '.')};
  });
}

}  // namespace cli

// Names what a photo shows, with a classifier whose file says how it is fed, such as tools/export_resnet50.py writes.
#include <fstream>
#include <iomanip>
#include <iostream>
#include <tenon/tenon.hpp>
#include <vector>

#include "load_picture.hpp"

int main(int argc, char** argv) try {
  if (argc < 3) {
    std::cerr << "usage: classify-photo MODEL PHOTO [LABELS.txt]\n";
    return 2;
  }
  const tenon::Context cpu("cpu");
  const tenon::Model model = tenon::load_model(argv[1]);
  const tenon::Network network(cpu, model);

  const tenon::Tensor<std::uint8_t> photo = load_picture(argv[2], 3);
  tenon::PreprocessOptions options = model.preprocess_options();
  options.fit = tenon::Fit::crop;
  const tenon::Frame frame{photo.data(), {photo.shape()[0], photo.shape()[1]}};
  tenon::Tensor<float> scores = network.run(tenon::preprocess(cpu, frame, 224, options));
  if (!model.metadata().gives_probabilities) scores = tenon::softmax(scores);

  std::vector<std::string> labels = argc > 3 ? std::vector<std::string>() : model.metadata().labels;
  std::ifstream file(argc > 3 ? argv[3] : "");
  for (std::string line; std::getline(file, line);) labels.push_back(line);
  if ((argc > 3 || !labels.empty()) && labels.size() != scores.size())
    throw std::runtime_error("the labels must be one line for each class");
  for (const auto [best, score] : tenon::top_k(scores, 5))
    std::cout << std::fixed << std::setprecision(1) << std::setw(5) << 100 * score << "%  "
              << (labels.empty() ? "class " + std::to_string(best) : labels[static_cast<std::size_t>(best)]) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

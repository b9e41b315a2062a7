// Names what a photo shows, with an ImageNet classifier such as tools/export_resnet50.py writes.
#include <fstream>
#include <iomanip>
#include <iostream>
#include <tenon/tenon.hpp>
#include <vector>

#include "load_picture.hpp"

int main(int argc, char** argv) try {
  if (argc < 3) {
    std::cerr << "usage: classify-photo MODEL.onnx PHOTO [LABELS.txt]\n";
    return 2;
  }
  const tenon::Context cpu("cpu");
  const tenon::Network network(cpu, tenon::load_model(argv[1]));

  tenon::ResizeOptions smooth;
  smooth.antialias = true;
  smooth.layout = tenon::Layout::nhwc;
  const tenon::Tensor<float> mean({3}, {0.485F, 0.456F, 0.406F}), deviation({3}, {0.229F, 0.224F, 0.225F});
  const tenon::Tensor<float> image =
      (tenon::resize(cpu, load_picture(argv[2], 3), {224, 224}, smooth) - mean) / deviation;

  // The model wants channels first. A view says so, and nothing is copied.
  tenon::Tensor<float> scores = tenon::softmax(network.run(image.permute({0, 3, 1, 2})).reshape({-1}));

  std::vector<std::string> labels;
  std::ifstream file(argc > 3 ? argv[3] : "");
  for (std::string line; std::getline(file, line);) labels.push_back(line);
  if (argc > 3 && labels.size() != scores.size())
    throw std::runtime_error("the labels must be one line for each class");
  for (int rank = 0; rank < 5; ++rank) {
    const auto best = static_cast<std::size_t>(tenon::argmax(scores).item());
    std::cout << std::fixed << std::setprecision(1) << std::setw(5) << 100 * scores[best] << "%  "
              << (labels.empty() ? "class " + std::to_string(best) : labels[best]) << '\n';
    scores[best] = 0;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

// Finds the objects in a photo, with a Darknet YOLO model. With a camera, the loop would start at `frame`.
#include <iostream>
#include <tenon/tenon.hpp>
#include <vector>

#include "load_picture.hpp"

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: detect-objects MODEL.cfg PHOTO\n";
    return 2;
  }
  const tenon::Model model = tenon::load_model(argv[1]);
  if (model.yolo_heads().empty())
    throw std::runtime_error("the model must be a Darknet cfg with [yolo] or [region] layers");
  const tenon::Network network(model);
  const tenon::Shape shape = network.plan().inputs[0].shape.value_or(tenon::Shape{});
  const tenon::Size2 input_size(shape[2], shape[3]);
  const tenon::PreprocessOptions options{model.wants_letterbox() ? tenon::Fit::letterbox : tenon::Fit::stretch,
                                         /*antialias=*/false};

  const tenon::Tensor<std::uint8_t> photo = load_picture(argv[2], 3);
  const tenon::Frame frame{photo.data(), {photo.shape()[0], photo.shape()[1]}, tenon::PixelFormat::rgb};
  const tenon::Outputs outputs = network.run({tenon::preprocess(frame, input_size, options)});

  std::vector<tenon::Detection> candidates;
  for (std::size_t i = 0; i < outputs.size(); ++i)
    for (const tenon::Detection& one : tenon::decode_yolo(outputs[i], model.yolo_heads()[i], input_size))
      candidates.push_back(one);
  const tenon::Placement placement = tenon::place_frame(frame.size, input_size, options);
  for (const tenon::Detection& one : tenon::non_max_suppression(candidates, model.metadata().suppression)) {
    const tenon::Box box = placement.to_frame(one.box);
    std::cout << "class " << one.class_index << " scores " << one.score << " from " << box.x0 << ", " << box.y0
              << " to " << box.x1 << ", " << box.y1 << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

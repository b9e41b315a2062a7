// Gives each pixel of a photo its class, with a model whose file says how it is fed, and says where each class lies.
#include <iostream>
#include <tenon/tenon.hpp>

#include "load_picture.hpp"

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: segment-photo MODEL PHOTO\n";
    return 2;
  }
  const tenon::Model model = tenon::load_model(argv[1]);
  const tenon::Network network(model);
  const tenon::PreprocessOptions options = model.preprocess_options();
  const tenon::TensorInfo port = network.plan().inputs.at(0);
  if (!port.has_fixed_shape() || port.shape->rank() != 4)
    throw std::runtime_error("the model must take pictures of one size");
  const int rows = options.layout == tenon::Layout::nhwc ? 1 : 2;
  const tenon::Size2 input_size((*port.shape)[rows], (*port.shape)[rows + 1]);

  const tenon::Tensor<std::uint8_t> photo = load_picture(argv[2], 3);
  const tenon::Frame frame{photo.data(), {photo.shape()[0], photo.shape()[1]}};
  tenon::AnyTensor input(port.type, *port.shape);  // floats or, for a quantised model, bytes
  tenon::preprocess_into(tenon::Context(), input, frame, options);
  const tenon::Outputs outputs = network.run({input});
  const tenon::Tensor<std::int32_t> classes = tenon::decode_segmentation(outputs[0], frame.size, input_size, options);

  const std::int32_t last = tenon::reduce_max(classes).item();
  for (std::int32_t label = 0; label <= last; ++label) {
    const auto mask = tenon::equal(classes, label);
    const auto ys = tenon::flatnonzero(tenon::any(mask, 1)), xs = tenon::flatnonzero(tenon::any(mask, 0));
    if (ys.size() == 0) continue;
    std::cout << "class " << label << " has " << tenon::sum(mask).item() << " pixels, from " << xs[0] << ", " << ys[0]
              << " to " << xs[xs.size() - 1] << ", " << ys[ys.size() - 1] << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

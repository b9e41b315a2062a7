// Classifies a photo from five crops, all on the device: the frame goes up once, and only the answer comes down.
#include <iostream>
#include <tenon/tenon.hpp>
#include <vector>

#include "load_picture.hpp"

namespace {

/// The four corners and the middle, each three quarters as high and as wide as the frame.
std::vector<tenon::Rectangle> five_crops(tenon::Size2 frame) {
  const tenon::Index down = frame.height / 4, across = frame.width / 4;
  const auto crop = [&](tenon::Index top, tenon::Index left) {
    return tenon::Rectangle{top, left, frame.height - down, frame.width - across};
  };
  return {crop(0, 0), crop(0, across), crop(down, 0), crop(down, across), crop(down / 2, across / 2)};
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: gpu-pipeline DEVICE MODEL PHOTO\n";
    return 2;
  }
  const tenon::Context gpu(argv[1]);
  const tenon::Model model = tenon::load_model(argv[2]);
  const tenon::Network network(gpu, model);
  tenon::PreprocessOptions options = model.preprocess_options();
  const tenon::TensorInfo port = network.plan().inputs.at(0);
  if (!port.has_fixed_shape() || port.shape->rank() != 4)
    throw std::runtime_error("the model must take pictures of one size");
  const int rows = options.layout == tenon::Layout::nhwc ? 1 : 2;
  const tenon::Size2 input_size((*port.shape)[rows], (*port.shape)[rows + 1]);

  const tenon::Tensor<std::uint8_t> photo = load_picture(argv[3], 3);
  const tenon::GpuActivity before = gpu.gpu_activity();
  const tenon::DeviceFrame frame = tenon::Frame{photo.data(), {photo.shape()[0], photo.shape()[1]}}.to(gpu);
  std::vector<tenon::DeviceTensor<float>> scores;
  for (const tenon::Rectangle& crop : five_crops(frame.size)) {
    options.region = crop;
    scores.push_back(network.run(tenon::preprocess(frame, input_size, options)));
  }
  const tenon::Index best = tenon::argmax(tenon::mean(tenon::concatenate(scores), 0)).item();  // the only wait

  const tenon::GpuActivity after = gpu.gpu_activity();
  std::cout << "class " << best << " on " << gpu.device() << ". Uploads: " << after.uploads - before.uploads
            << ". Downloads: " << after.downloads - before.downloads << ".\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

// Classifies a stream of raw frames, and says when the answer changes. All planning and memory come before the loop.
//
//   ffmpeg -f v4l2 -i /dev/video0 -s 640x480 -f rawvideo -pix_fmt yuv420p - | camera-loop MODEL 640 480
#include <cstdio>
#include <iostream>
#include <string>
#include <tenon/tenon.hpp>

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: camera-loop MODEL WIDTH HEIGHT < FRAMES.yuv\n";
    return 2;
  }
  const tenon::Size2 size(std::stoi(argv[3]), std::stoi(argv[2]));
  const tenon::Context cpu("cpu");
  const tenon::Model model = tenon::load_model(argv[1]);
  const tenon::Network network(cpu, model);
  const tenon::PlanSummary plan = network.plan();
  const tenon::TensorInfo &in = plan.inputs.at(0), &out = plan.outputs.at(0);
  if (!in.has_fixed_shape() || in.shape->rank() != 4 || !out.has_fixed_shape())
    throw std::runtime_error("the model must take pictures of one size");

  tenon::PreprocessOptions options = model.preprocess_options();
  options.fit = tenon::Fit::crop;
  const int rows = options.layout == tenon::Layout::nhwc ? 1 : 2;
  const tenon::Preprocessor preprocessor(cpu, size, tenon::PixelFormat::i420,
                                         {(*in.shape)[rows], (*in.shape)[rows + 1]}, options);

  const tenon::Index chroma_bytes = (size.height + 1) / 2 * ((size.width + 1) / 2);
  tenon::Tensor<std::uint8_t> pixels({size.height * size.width + 2 * chroma_bytes});
  tenon::AnyTensor input(in.type, *in.shape), scores(out.type, *out.shape);
  tenon::Tensor<std::int64_t> best(tenon::Shape{});
  tenon::Index shown = -1;
  for (int count = 0; std::fread(pixels.data(), pixels.size(), 1, stdin) == 1; ++count) {
    preprocessor.run_into(input, {pixels.data(), size, tenon::PixelFormat::i420});
    network.run_into({scores}, {input});
    tenon::argmax_into(cpu, best, scores);
    if (best.item() != shown) std::cout << "frame " << count << ": class " << best.item() << '\n' << std::flush;
    shown = best.item();
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

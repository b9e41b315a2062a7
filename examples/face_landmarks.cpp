// Finds the faces in a photo, cuts each out upright, and gives its 468 landmarks. The two models are MediaPipe's
// face_detection_short_range.tflite and face_landmark.tflite.
#include <cmath>
#include <iostream>
#include <tenon/tenon.hpp>
#include <vector>

#include "load_picture.hpp"

namespace {

using Floats = tenon::Tensor<float>;

constexpr int detector_side = 128, mesh_side = 192;

/// The centre of each of the detector's 896 anchors, as [896, 1, 2]: two in each cell of 8 pixels, then six in each
/// of 16.
Floats anchor_centers() {
  const auto grid = [](int step, int per_cell) {
    const int cells = detector_side / step;
    const Floats along = (tenon::arange<float>(cells) + 0.5F) * step;
    const tenon::Shape shape{cells, cells, per_cell};
    const auto x = tenon::broadcast_to(along.reshape({1, cells, 1}), shape);
    const auto y = tenon::broadcast_to(along.reshape({cells, 1, 1}), shape);
    return tenon::stack({x, y}, -1).reshape({-1, 1, 2});
  };
  return tenon::concatenate({grid(8, 2), grid(16, 6)});
}

/// For each face, a square around it that is turned to make its eyes level.
std::vector<tenon::RotatedRectangle> find_faces(const tenon::Network& detector, const tenon::Frame& frame) {
  tenon::PreprocessOptions options;
  options.fit = tenon::Fit::letterbox;
  options.layout = tenon::Layout::nhwc;
  tenon::PixelScaling::between(-1, 1).apply_to(options);
  const tenon::Outputs outputs = detector.run({tenon::preprocess(frame, detector_side, options)});

  // Each anchor has a centre, a size and six key points. All but the size count from the anchor.
  const auto pairs = outputs[0].view<float>().reshape({-1, 8, 2});
  const Floats all_scores = tenon::sigmoid(outputs[1].view<float>().reshape({-1}));
  const auto likely = tenon::flatnonzero(all_scores > 0.5F);
  const Floats points = tenon::gather(pairs + anchor_centers(), likely),
               sizes = tenon::gather(pairs.select(1, 1), likely);
  const auto centers = points.select(1, 0);
  const Floats boxes = tenon::concatenate({centers - sizes / 2, centers + sizes / 2}, 1);

  const tenon::Placement placement = tenon::place_frame(frame.size, detector_side, options);
  std::vector<tenon::RotatedRectangle> faces;
  for (const tenon::Index i : tenon::non_max_suppression_indices(boxes, tenon::gather(all_scores, likely), {0.3F})) {
    const auto point = [&](int which) { return placement.to_frame({points(i, which, 0), points(i, which, 1)}); };
    const tenon::Point first_eye = point(2), second_eye = point(3);
    const float side = 1.5F * sizes(i, 0) * static_cast<float>(placement.map().xx);
    faces.push_back({point(0), side, side, std::atan2(second_eye.y - first_eye.y, second_eye.x - first_eye.x)});
  }
  return faces;
}

/// In the frame's pixels. There are none if a closer look finds no face there.
std::vector<tenon::Point> landmarks_of(const tenon::Network& mesh, const tenon::Frame& frame,
                                       const tenon::RotatedRectangle& face) {
  tenon::PreprocessOptions options;
  options.rotated_region = face;
  options.border = tenon::Border::edge;
  options.layout = tenon::Layout::nhwc;
  const tenon::Outputs outputs = mesh.run({tenon::preprocess(frame, mesh_side, options)});
  if (outputs[1].view<float>().item() < 0) return {};

  const auto found = outputs[0].view<float>().reshape({-1, 3});
  const tenon::Placement placement = tenon::place_frame(frame.size, mesh_side, options);
  std::vector<tenon::Point> landmarks;
  for (tenon::Index i = 0; i < found.shape()[0]; ++i)
    landmarks.push_back(placement.to_frame({found(i, 0), found(i, 1)}));
  return landmarks;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: face-landmarks DETECTOR.tflite LANDMARKS.tflite PHOTO\n";
    return 2;
  }
  const tenon::Network detector(tenon::load_model(argv[1])), mesh(tenon::load_model(argv[2]));
  const tenon::Tensor<std::uint8_t> photo = load_picture(argv[3], 3);
  const tenon::Frame frame{photo.data(), {photo.shape()[0], photo.shape()[1]}, tenon::PixelFormat::rgb};

  const std::pair<const char*, std::size_t> shown[] = {
      {"right eye", 33}, {"left eye", 263}, {"nose", 1}, {"chin", 152}};
  for (const tenon::RotatedRectangle& face : find_faces(detector, frame)) {
    const std::vector<tenon::Point> landmarks = landmarks_of(mesh, frame, face);
    if (landmarks.empty()) continue;
    std::cout << "a face, turned by " << face.angle << " radians\n";
    for (const auto& [name, position] : shown)
      std::cout << "  " << name << " at " << landmarks.at(position).x << ", " << landmarks.at(position).y << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

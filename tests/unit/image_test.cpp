// From a frame to a network's input, and from its outputs to answers.
#include "support.hpp"

namespace test {
namespace {

using Bytes = Tensor<std::uint8_t>;

PreprocessOptions in_levels(Fit fit = Fit::stretch) { return {fit, true, {0, 0, 0}, {1, 1, 1}}; }

/// The same on every device, to a hundredth of a level.
void check_frame(const Frame& frame, Size2 size, const PreprocessOptions& options, const Floats& expected) {
  for (const Context& device : cpu_devices()) {
    const Floats actual = values_of(preprocess(device, frame, size, options));
    CAPTURE(name_of(device), actual, expected);
    CHECK(std::equal(actual.begin(), actual.end(), expected.begin(), expected.end(),
                     [](float a, float b) { return std::abs(a - b) < 0.01F; }));
  }
}

/// Rows with gaps, which end or start at an inaccessible page.
struct GuardedPlane {
  GuardedPlane(Index rows, Index bytes, Random& random) : row_bytes(bytes + random.among({0, 0, 5})) {
    const Bytes values = random.tensor<std::uint8_t>({(rows - 1) * row_bytes + bytes}, 0, 256);
    do {
      memory.emplace(values, random);
    } while (values.size() > 1 && memory->view().strides()[0] != 1);
  }
  Index row_bytes;
  std::optional<Guarded> memory;
};

TEST_CASE("preprocessing agrees with the reference, and touches only its own memory") {
  Random random(90);
  for (int round = 0; round < 140; ++round) {
    const auto format = static_cast<PixelFormat>(round % 10);
    const Size2 from(random.between(1, 70), random.one_in(4) ? random.between(1, 17) : random.between(16, 500));
    Size2 to(random.between(1, 40), random.near_tile_edge(100));
    if (round >= 60)
      to = round >= 120 ? from : Size2(to.height, from.width / 4 + to.width);  // often with two taps or one
    const Index pairs = detail::ceil_div(from.width, 2), chroma_bytes = format >= PixelFormat::i420 ? pairs : 2 * pairs;
    const Index widths[] = {3 * from.width, 3 * from.width, 4 * from.width, 4 * from.width, from.width,
                            from.width,     from.width,     4 * pairs,      from.width,     from.width};
    const GuardedPlane pixels(from.height, widths[round % 10], random);
    Random same_gaps = random;
    const GuardedPlane chroma(detail::ceil_div(from.height, 2), chroma_bytes, random),
        second_chroma(detail::ceil_div(from.height, 2), chroma_bytes, same_gaps);
    const Frame frame{pixels.memory->view().data(),
                      from,
                      format,
                      pixels.row_bytes,
                      chroma.memory->view().data(),
                      chroma.row_bytes,
                      second_chroma.memory->view().data()};
    PreprocessOptions options{random.among({Fit::stretch, Fit::crop, Fit::letterbox}),
                              random.one_in(2),
                              {10, 120, 200},
                              {0.01F, -0.02F, 0.03F},
                              random.among({PixelFormat::rgb, PixelFormat::bgr, PixelFormat::gray}),
                              random.among({Layout::nchw, Layout::nhwc})};
    const Index kind = random.between(0, 5);
    const auto height = static_cast<float>(from.height), width = static_cast<float>(from.width);
    if (kind == 0)
      options.region = {from.height / 3, from.width / 4, from.height - from.height / 2, from.width - from.width / 2};
    if (kind == 1) options.region = {-from.height / 3, from.width / 4, from.height + 1, from.width};
    if (kind == 2)
      options.rotated_region = {{width / 2, height / 2}, height, width, random.among({0.0F, 0.02F, 3.1F, -1.0F})};
    options.border = static_cast<Border>(random.between(0, 4));
    const Tensor<float> expected = preprocess(reference(), frame, to, options);
    for (const auto& contexts : cpu_contexts()) {
      CAPTURE(round, name_of(contexts.first));
      const Guarded output(DataType::float32, expected.shape(), random);
      preprocess_into(contexts.first, output.view(), frame, options);
      // Where it samples a rotated region, each position is a float.
      CHECK(relative_error(output.view(), expected) < (options.rotated_region ? 2e-4 : 1e-5));
      CHECK(output.gaps_are_untouched());
    }
  }
}

TEST_CASE("a large frame gives the same bits on any number of threads, and a prepared run allocates nothing") {
  const Bytes pixels = Random(91).tensor<std::uint8_t>({360, 640}, 0, 256);
  const Frame frame{pixels.data(), {240, 640}, PixelFormat::nv12};
  for (const auto& contexts : cpu_contexts()) {
    const Preprocessor prepared(contexts.second, frame.size, frame.format, {100, 150});
    Tensor<float> output = prepared.run(frame);
    CHECK(allocations_in([&] { prepared.run_into(output, frame); }) == 0);
    CHECK(same_bits(output, preprocess(contexts.first, frame, {100, 150})));
  }
}

TEST_CASE("each pixel format has its known colours") {
  const std::uint8_t rgba[] = {10, 20, 30, 40};
  check_frame({rgba, 1, PixelFormat::rgba}, 1, in_levels(), {10, 20, 30});
  check_frame({rgba, 1, PixelFormat::bgr}, 1, in_levels(), {30, 20, 10});
  check_frame({rgba, 1, PixelFormat::gray}, 1, in_levels(), {10, 10, 10});
  check_frame({rgba, 1}, 1, {Fit::stretch, true, {1, 2, 3}, {1, 2, -1}, PixelFormat::bgr}, {29, 36, -7});
  check_frame({rgba, 1}, 1, {Fit::stretch, true, {}, {1}, PixelFormat::gray}, {18.15F});

  // Y = 100, U = 90 and V = 160, by the formulas of BT.601 and BT.709.
  const std::uint8_t nv12[] = {100, 100, 100, 100, 90, 160}, nv21[] = {100, 100, 100, 100, 160, 90},
                     yuyv[] = {100, 90, 100, 160};
  for (const Frame& frame :
       {Frame{nv12, 2, PixelFormat::nv12}, Frame{nv21, 2, PixelFormat::nv21}, Frame{yuyv, {1, 2}, PixelFormat::yuyv}}) {
    PreprocessOptions options = in_levels();
    check_frame(frame, 1, options, {148.88F, 86.68F, 21.15F});
    options.yuv = YuvColors::bt601_full;
    check_frame(frame, 1, options, {144.86F, 90.22F, 32.66F});
    options.yuv = YuvColors::bt709;
    check_frame(frame, 1, options, {155.18F, 88.86F, 17.54F});
  }
}

TEST_CASE("a frame is fitted, antialiased and read upwards as asked") {
  const std::uint8_t row[] = {0, 0, 0, 8, 0, 0, 0, 0}, rows[] = {1, 2, 3, 4, 5, 6, 7, 8};
  PreprocessOptions options = in_levels();
  options.channels = PixelFormat::gray;
  check_frame({row, {1, 8}, PixelFormat::gray}, {1, 2}, options, {1.4286F, 0.8571F});
  check_frame({rows + 4, {2, 4}, PixelFormat::gray, -4}, {2, 4}, options, {5, 6, 7, 8, 1, 2, 3, 4});
  options.antialias = false;
  check_frame({row, {1, 8}, PixelFormat::gray}, {1, 2}, options, {0, 0});
  options.fit = Fit::crop;
  check_frame({rows, {2, 4}, PixelFormat::gray}, 2, options, {2, 3, 6, 7});
  options.fit = Fit::letterbox;
  options.bar_level = 9;
  check_frame({rows, {2, 4}, PixelFormat::gray}, {3, 2}, options, {9, 9, 3.5, 5.5, 9, 9});
  options.region = {0, 3, 2, 1};
  check_frame({rows, {2, 4}, PixelFormat::gray}, {2, 3}, options, {9, 4, 9, 9, 8, 9});

  const Box box = place_frame({100, 200}, 50, in_levels(Fit::letterbox)).to_frame({10, 17, 60, 32});
  CHECK(Floats{box.x0, box.y0, box.x1, box.y1} == Floats{40, 20, 200, 80});
}

TEST_CASE("Android's planes are a frame, and any frame warps to levels") {
  const std::uint8_t y[] = {100, 100, 100, 100}, vuv[] = {160, 90, 160}, u = 90;
  const WarpOptions outside_is_7{Interpolation::bilinear, Border::constant, 7, Layout::nhwc};
  for (const Frame& frame : {Frame::from_planes(2, y, 2, &u, vuv, 1), Frame::from_planes(2, y, 2, vuv + 1, vuv, 2, 2),
                             Frame::from_planes(2, y, 2, vuv + 1, vuv + 2, 2, 2)}) {
    const Bytes expected({1, 1, 2, 3}, {7, 7, 7, 149, 87, 21});
    CHECK(warp_affine(frame, {1, 0, 1, 0, 1, 0}, {1, 2}, outside_is_7) == expected);
    CHECK(warp_affine(frame.to(Context()), {1, 0, 1, 0, 1, 0}, {1, 2}, outside_is_7).to_host() == expected);
  }
}

TEST_CASE("a placement maps points and boxes, for a region of any kind") {
  const auto is_at = [](Point point, float x, float y) {
    return std::abs(point.x - x) + std::abs(point.y - y) < 1e-3F;
  };
  const auto corners = [](const Box& box) {
    return values_of(round(Tensor<float>({4}, {box.x0, box.y0, box.x1, box.y1})));
  };
  PreprocessOptions options;
  options.region = {-20, 180, 40, 40};
  Placement place = place_frame({100, 200}, 10, options);
  CHECK(is_at(place.to_frame({1, 2}), 184, -12));
  CHECK(corners(place.to_frame({1, 2, 8, 9})) == Floats{184, 0, 200, 16});

  options.region.reset();
  options.rotated_region = {{50, 40}, 20, 60, 1.5707964F};
  place = place_frame({100, 200}, 10, options);
  CHECK(is_at(place.to_frame({0, 0}), 60, 10));
  CHECK(is_at(place.to_input({50, 40}), 5, 5));
  CHECK(corners(place.to_frame({0, 0, 10, 5})) == Floats{50, 10, 60, 70});
  const Tensor<int> seen = decode_segmentation(ones({1, 1, 10, 10}), {100, 200}, 10, options);
  CHECK((sum(seen).item() == 20 * 60 && seen(10, 59) == 1));

  options.rotated_region.reset();
  options.transform = Affine::rotation({3, 4}, 0.5, 2);
  const Point moved = (*options.transform)({7, 8});
  CHECK(is_at(place_frame(9, 9, options).to_frame(moved), 7, 8));
}

TEST_CASE("suppression gives the positions of the boxes that it keeps") {
  const Matrix<float> boxes{{0, 0, 10, 10}, {20, 20, 30, 30}, {1, 1, 11, 11}};
  CHECK(non_max_suppression_indices(boxes, Tensor<float>({3}, {0.5F, 0.6F, 0.9F})) == std::vector<Index>{2, 1});
  CHECK_ERROR(non_max_suppression_indices(boxes, zeros({4})), "boxes of [N, 4]");
}

TEST_CASE("a frame that makes no sense is refused") {
  const std::uint8_t pixels[12] = {};
  CHECK_ERROR(preprocess({nullptr, 2}, 2), "null pointer");
  CHECK_ERROR(preprocess({pixels, 0}, 2), "size of a frame");
  CHECK_ERROR(preprocess({pixels, 2, PixelFormat::rgb, 2}, 2), "count bytes");
  PreprocessOptions options;
  options.region = {1, 1, 0, 1};
  CHECK_ERROR(preprocess({pixels, 2}, 2, options), "its sides must be from 1 to");
  options.rotated_region = {{1, 1}, 2, NAN};
  CHECK_ERROR(preprocess({pixels, 2}, 2, options), "give only one");
  options.region.reset();
  CHECK_ERROR(preprocess({pixels, 2}, 2, options), "must be finite");
  CHECK_ERROR(preprocess<std::int8_t>({pixels, 2}, 2), "PreprocessOptions::quantization");
  CHECK_ERROR(preprocess<std::uint8_t>({pixels, 2}, 2, in_levels()), "PreprocessOptions::quantization");
  CHECK_ERROR(Frame::from_planes(2, pixels, 2, pixels + 4, pixels + 8, 2, 2), "take turns");
  const Preprocessor prepared(Context(), 2, PixelFormat::rgb, 2);
  CHECK_ERROR(prepared.run({pixels, 1}), "prepared for frames of 2 by 2");
  Tensor<float> wrong({1, 2, 2, 3});
  CHECK_ERROR(prepared.run_into(wrong, {pixels, 2}), "must be float32 [1, 3, 2, 2]");
}

template <class Ranked>
std::vector<Index> classes_of(const std::vector<Ranked>& list) {
  std::vector<Index> classes;
  classes.reserve(list.size());
  for (const Ranked& one : list) classes.push_back(one.class_index);
  return classes;
}

TEST_CASE("top_k keeps the order of equals, and puts NaN last") {
  const Tensor<float> scores({1, 5}, {1, NAN, 3, 1, -2});
  CHECK(classes_of(top_k(scores, 9)) == std::vector<Index>{2, 0, 3, 4, 1});
  CHECK(top_k(scores, 1).at(0).score == 3);
  CHECK(top_k(scores, 0).empty());
}

TEST_CASE("only a box that is kept suppresses others") {
  const std::vector<Detection> chain{
      {0, 0.7F, {6, 0, 16, 1}}, {0, 0.9F, {0, 0, 10, 1}}, {0, 0.8F, {3, 0, 13, 1}}, {1, 0.75F, {0, 0, 10, 1}}};
  CHECK(intersection_over_union(chain[0].box, chain[1].box) == 0.25F);
  CHECK(classes_of(non_max_suppression(chain)) == std::vector<Index>{0, 1, 0});
  CHECK(classes_of(non_max_suppression(chain, {0.45F, true})) == std::vector<Index>{0, 0});
  CHECK(non_max_suppression(chain, {1, false, 3}).size() == 3);
}

TEST_CASE("a YOLOv5 grid squares its sizes") {
  Tensor<float> grid({1, 6, 1, 2}, {0, std::log(3.0F), 0, 0, 0, std::log(3.0F), 0, 0, NAN, 30, 0, 0});
  const std::vector<Detection> found = decode_yolo(grid, {YoloStyle::v5, {{4, 6}}}, {8, 16});
  REQUIRE(found.size() == 1);
  const Box box = found[0].box;
  CHECK(relative_error(Tensor<float>({5}, {found[0].score, box.x0, box.y0, box.x1, box.y1}),
                       Tensor<float>({5}, {0.5, 11.5, 1, 20.5, 7})) < 1e-6);
  CHECK_ERROR(decode_yolo(grid, {YoloStyle::v5, {{4, 6}, {1, 1}}}, 8), "not a YOLO grid for 2 anchors");
  CHECK_ERROR(decode_yolo(grid, {}, 8), "needs its anchors");
}

}  // namespace
}  // namespace test

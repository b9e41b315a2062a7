// tenon detect
#include <filesystem>

#include "drawing.hpp"
#include "labels.hpp"
#include "output_files.hpp"
#include "photo.hpp"
#include "picture_input.hpp"
#include "pictures.hpp"

namespace cli {
namespace {

using Outputs = std::vector<tenon::AnyTensor>;

using tenon::Index;
using tenon::YoloHead;
using tenon::YoloStyle;

/// An output, and how to read it.
struct Head {
  const tenon::AnyTensor* output;
  YoloHead yolo;
};

[[noreturn]] void refuse_outputs(const Outputs& outputs) {
  std::vector<tenon::Shape> shapes;
  for (const tenon::AnyTensor& output : outputs) shapes.push_back(output.shape());
  fail("detect needs a YOLO model, or one that lists boxes, classes and scores, but this gives ",
       comma_separated(shapes), ": give --anchors if those are YOLO's grids, and otherwise use 'tenon run'");
}

std::vector<tenon::Anchor> parse_anchors(std::string list) {
  const std::string given = list;
  std::replace(list.begin(), list.end(), ',', ' ');
  std::istringstream numbers(list);
  numbers.imbue(std::locale::classic());
  std::vector<tenon::Anchor> anchors;
  for (tenon::Anchor anchor; anchors.empty() || !(numbers >> std::ws).eof(); anchors.push_back(anchor))
    if (!(numbers >> anchor.width >> anchor.height) || std::min(anchor.width, anchor.height) <= 0)
      fail("'", given, "' is not a list of anchors: give widths and heights in turn, as in 10,14,23,27");
  return anchors;
}

/// A grid's cells are as high as they are wide. Where that leaves a doubt, it is laid out like the input.
tenon::Layout layout_of(const tenon::Shape& shape, Index anchors, const PictureInput& input) {
  const auto fits = [&](int anchor_axis, int row_axis) {
    const Index rows = shape[row_axis], columns = shape[row_axis + 1];
    return (shape.rank() == 5 ? shape[anchor_axis] == anchors : shape[anchor_axis] % anchors == 0) && rows > 0 &&
           columns > 0 && (input.size().height + rows / 2) / rows == (input.size().width + columns / 2) / columns;
  };
  const bool first = fits(1, 2), last = fits(3, 1);
  return first == last ? input.options().layout : first ? tenon::Layout::nchw : tenon::Layout::nhwc;
}

/// Each grid has its own list of anchors. A single list is shared out, from the finest grid to the coarsest.
std::vector<Head> grid_heads(const Outputs& outputs, const DetectArguments& arguments, const PictureInput& input) {
  if (arguments.style > YoloStyle::v5) fail("--anchors is for the grids of YOLOv2 to v7: leave it out");
  std::vector<Head> heads;
  for (const tenon::AnyTensor& output : outputs)
    if (output.shape().rank() >= 4) heads.push_back({&output, {arguments.style.value_or(YoloStyle::v3)}});
  if (heads.empty()) fail("--anchors is for YOLO's grids, and this model gives none: leave it out");
  const std::vector<tenon::Anchor> all = parse_anchors(arguments.anchors[0]);
  const bool shares = arguments.anchors.size() == 1;
  if (shares ? all.size() % heads.size() != 0 : arguments.anchors.size() != heads.size())
    fail("the model gives ", counted(heads.size(), "grid"),
         ": give --anchors once for each, or one list that they can share equally");
  if (shares)
    std::sort(heads.begin(), heads.end(),
              [](const Head& a, const Head& b) { return a.output->size() > b.output->size(); });
  const auto each = static_cast<std::ptrdiff_t>(all.size() / heads.size());
  for (std::size_t i = 0; i < heads.size(); ++i) {
    YoloHead& yolo = heads[i].yolo;
    const auto first = all.begin() + each * static_cast<std::ptrdiff_t>(i);
    yolo.anchors = shares ? std::vector<tenon::Anchor>(first, first + each) : parse_anchors(arguments.anchors[i]);
    yolo.layout = layout_of(heads[i].output->shape(), static_cast<Index>(yolo.anchors.size()), input);
  }
  return heads;
}

/// What Ultralytics has noted under this key, if anything.
std::string property_of(const tenon::Model& model, const char* key) {
  const auto& properties = model.metadata().properties;
  return properties.count(key) > 0 ? properties.at(key) : "";
}

/// The style of a list, as far as the flags or the file say.
std::optional<YoloStyle> stated_style(const tenon::Model& model, const DetectArguments& arguments) {
  if (arguments.style) return arguments.style <= YoloStyle::v5 ? YoloStyle::v5_boxes : *arguments.style;
  const std::string end_to_end = property_of(model, "end2end"), settings = property_of(model, "args");
  const bool suppresses =
      settings.find("'nms': True") != std::string::npos || settings.find("\"nms\": true") != std::string::npos;
  return suppresses || end_to_end == "True" || end_to_end == "true" ? std::optional(YoloStyle::final_boxes)
                                                                    : std::nullopt;
}

/// For a model that lists its boxes.
Head list_head(const Outputs& outputs, std::optional<YoloStyle> style, const Labels& labels,
               const PictureInput& input) {
  const auto is_list = [](const tenon::AnyTensor& output) { return output.shape().rank() == 3 && output.size() > 0; };
  if (std::count_if(outputs.begin(), outputs.end(), is_list) != 1) refuse_outputs(outputs);
  const tenon::AnyTensor& output = *std::find_if(outputs.begin(), outputs.end(), is_list);
  try {
    return {&output, tenon::identify_yolo(output, input.size(), labels.classes(), style)};
  } catch (const tenon::Error& error) {
    fail("detect needs a YOLO model of a known kind, but ", error.what(),
         ". --yolo names the kind, and 'tenon run' gives the raw output");
  }
}

/// The model's outputs for the photo, and how to read them.
struct Reading {
  Reading(const tenon::Network& network, const tenon::Model& model, const DetectArguments& arguments,
          const Labels& labels, const tenon::Tensor<std::uint8_t>& photo, std::optional<YoloStyle> family)
      : input(family ? PictureInput::for_detector(model, arguments, *family) : PictureInput::for_ssd(model, arguments)),
        outputs(input.run(network, photo)) {
    if (arguments.anchors.empty() && !arguments.style)
      lists = model.metadata().box_outputs ? model.metadata().box_outputs
                                           : tenon::identify_box_outputs({outputs.begin(), outputs.end()});
    if (lists) return;
    if (!arguments.anchors.empty()) {
      heads = grid_heads(outputs, arguments, input);
    } else if (model.yolo_heads().empty()) {
      heads = {
          list_head(outputs, family == YoloStyle::x_cells ? family : stated_style(model, arguments), labels, input)};
    } else {
      for (std::size_t i = 0; i < outputs.size(); ++i) heads.push_back({&outputs[i], model.yolo_heads()[i]});
    }
  }

  YoloStyle style() const { return lists ? YoloStyle::final_boxes : heads[0].yolo.style; }

  PictureInput input;
  Outputs outputs;
  std::optional<tenon::BoxOutputs> lists;  ///< of a model that has chosen its boxes
  std::vector<Head> heads;                 ///< of any other
};

/// YOLOX and TensorFlow's detectors are fed in ways of their own, but often only the outputs tell what a model is. The
/// photo is then run again, and `family` remembers that for the next. No family means TensorFlow's.
Reading read_photo(const tenon::Network& network, const tenon::Model& model, const DetectArguments& arguments,
                   const Labels& labels, const tenon::Tensor<std::uint8_t>& photo, std::optional<YoloStyle>& family) {
  Reading first(network, model, arguments, labels, photo, family);
  const std::optional<YoloStyle> assumed = family;
  if (first.style() == YoloStyle::x_cells) family = YoloStyle::x_cells;
  if (first.lists && first.lists->y_first) family = std::nullopt;
  if (family == assumed) return first;
  return {network, model, arguments, labels, photo, family};
}

/// In the photo's pixels, best first.
std::vector<tenon::Detection> boxes_of(const Reading& reading, tenon::SuppressionOptions suppression, float threshold,
                                       tenon::Size2 photo) {
  std::vector<tenon::Detection> found;
  if (reading.lists)
    found = tenon::decode_boxes({reading.outputs.begin(), reading.outputs.end()}, *reading.lists, reading.input.size(),
                                threshold);
  for (const Head& head : reading.heads) {
    const std::vector<tenon::Detection> more =
        tenon::decode_yolo(*head.output, head.yolo, reading.input.size(), threshold);
    found.insert(found.end(), more.begin(), more.end());
  }
  if (reading.style() == YoloStyle::final_boxes) suppression.max_iou = 1;  // the model has chosen among them
  found = tenon::non_max_suppression(found, suppression);
  const tenon::Placement placement = tenon::place_frame(photo, reading.input.size(), reading.input.options());
  for (tenon::Detection& detection : found) detection.box = placement.to_frame(detection.box);
  found.erase(std::remove_if(found.begin(), found.end(), [](const auto& one) { return one.box.area() == 0; }),
              found.end());
  return found;
}

const char* style_of(const Reading& reading) {
  const char* const names[] = {"v2", "v3", "v5", "v5_boxes", "v8_boxes", "x_cells", "final_boxes"};
  return reading.lists ? "box_lists" : names[static_cast<int>(reading.style())];
}

void fit_labels(Labels& labels, const tenon::Model& model, const Reading& reading) {
  std::optional<Index> classes = model.metadata().classes;
  for (const Head& head : reading.heads)
    classes = std::max(classes, tenon::count_yolo_classes(head.output->shape(), head.yolo));
  if (classes) labels.fit(static_cast<std::size_t>(*classes));
}

/// Without the method.
Answer answer_for(const std::vector<tenon::Detection>& found, const Labels& labels, float threshold) {
  Table table({">score", ">x0", ">y0", ">x1", ">y1", ">class", labels.empty() ? " " : "label"});
  Json detections = Json::array();
  for (const tenon::Detection& one : found) {
    const auto [x0, y0, x1, y1] = one.box;
    table.add({with_decimals(100.0 * one.score, 1) + '%', with_decimals(x0, 0), with_decimals(y0, 0),
               with_decimals(x1, 0), with_decimals(y1, 0), text(one.class_index), labels[one.class_index]});
    detections.push_back({{"class", one.class_index},
                          {"label", labels[one.class_index]},
                          {"score", one.score},
                          {"box", {x0, y0, x1, y1}}});
  }
  return {detections, found.empty() ? text("Nothing scores ", threshold, " or more.\n") : table.printed(), ""};
}

void draw_all(tenon::Tensor<std::uint8_t>& photo, const std::vector<tenon::Detection>& found, const Labels& labels) {
  for (auto one = found.rbegin(); one != found.rend(); ++one)  // the best ends up on top
    draw_detection(
        photo, *one,
        text(labels.empty() ? text(one->class_index) : labels[one->class_index], ' ', with_decimals(one->score, 2)));
}

}  // namespace

void detect(const SharedFlags& flags, const DetectArguments& arguments) {
  const tenon::Context context = open_context(flags);
  tenon::Model model = open_picture_model(arguments.model, flags);
  // The other tasks append masks, keypoints or angles to each box, which could pass for classes.
  if (const std::string task = property_of(model, "task");
      !task.empty() && task != "detect" && !property_of(model, "names").empty())
    fail("detect needs a detector, but this model's task is '", task, "': use 'tenon ",
         task == "classify" ? task : "run", '\'');
  Pictures pictures(arguments);
  const OutputFiles files(model, pictures.files());
  if (!arguments.drawn.empty() && !pictures.are_several()) files.check(arguments.drawn);
  Labels labels(arguments.labels, model);
  const tenon::Network network = hand_over_weights(context, model);
  tenon::SuppressionOptions suppression = model.metadata().suppression;
  suppression.max_iou = arguments.iou;
  suppression.max_detections = arguments.top;
  std::optional<YoloStyle> family =
      arguments.style.value_or(arguments.anchors.empty() ? YoloStyle::v8_boxes : YoloStyle::v3);
  if (model.metadata().box_outputs) family = std::nullopt;

  bool is_first = true;
  pictures.report(flags, [&](const std::string& path, Pictures::Photo& photo) {
    const Reading reading = read_photo(network, model, arguments, labels, photo, family);
    if (std::exchange(is_first, false)) reading.input.report_plan(network);
    fit_labels(labels, model, reading);
    const std::vector<tenon::Detection> found =
        boxes_of(reading, suppression, arguments.threshold, {photo.shape()[0], photo.shape()[1]});
    Answer answer = answer_for(found, labels, arguments.threshold);
    if (!arguments.drawn.empty()) {
      const std::string drawn = pictures.place_for(path, arguments.drawn, ".jpg");
      draw_all(photo, found, labels);
      files.write(drawn, encode_photo(drawn, photo));
    }
    const char* const suppressed_by = reading.style() == YoloStyle::final_boxes ? "none"
                                      : suppression.distance_power              ? "distance-iou"
                                                                                : "iou";
    answer.json = {{"device", context.device()}, {"input", reading.input.to_json()}, {"labels", labels.source()},
                   {"style", style_of(reading)}, {"suppression", suppressed_by},     {"detections", answer.json}};
    answer.method = text("Ran on ", describe(context), ", with the photo ", reading.input.description(),
                         ", and read the output as ", style_of(reading), '.');
    return answer;
  });
}

}  // namespace cli

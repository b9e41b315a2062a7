// tenon detect
#include <filesystem>
#include <tenon/core/sort.hpp>

#include "drawing.hpp"
#include "labels.hpp"
#include "photo.hpp"
#include "picture_input.hpp"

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

  Index classes() const {
    return tenon::detail::yolo_grid(tenon::AnyView(*output).raw().desc, yolo).shape[3] -
           (yolo.style == YoloStyle::v8_boxes ? 4 : 5);
  }
};

[[noreturn]] void refuse_outputs(const Outputs& outputs) {
  std::vector<tenon::Shape> shapes;
  for (const tenon::AnyTensor& output : outputs) shapes.push_back(output.shape());
  fail("detect needs a YOLO model, but this gives ", tenon::detail::comma_separated(shapes),
       ": give --anchors if those are YOLO's grids, and otherwise use 'tenon run'");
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
  std::vector<Head> heads;
  for (const tenon::AnyTensor& output : outputs)
    if (output.shape().rank() >= 4) heads.push_back({&output, {arguments.style.value_or(YoloStyle::v3)}});
  if (heads.empty()) fail("--anchors is for YOLO's grids, and this model gives none: leave it out");
  const std::vector<tenon::Anchor> all = parse_anchors(arguments.anchors[0]);
  const bool shares = arguments.anchors.size() == 1;
  if (shares ? all.size() % heads.size() != 0 : arguments.anchors.size() != heads.size())
    fail("the model gives ", tenon::detail::counted(heads.size(), "grid"),
         ": give --anchors once for each, or one list that they can share equally");
  if (shares)
    tenon::detail::sort_stably(heads.begin(), heads.end(),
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

/// For a model that decodes its own boxes. There are far more of those than there are classes.
Head list_head(const Outputs& outputs, const DetectArguments& arguments) {
  const auto is_list = [](const tenon::AnyTensor& output) { return output.shape().rank() == 3 && output.size() > 0; };
  if (std::count_if(outputs.begin(), outputs.end(), is_list) != 1) refuse_outputs(outputs);
  const tenon::AnyTensor& output = *std::find_if(outputs.begin(), outputs.end(), is_list);
  const bool is_v8 = arguments.style ? arguments.style == YoloStyle::v8_boxes : output.shape()[1] < output.shape()[2];
  const int axis = is_v8 ? 1 : 2;
  if (output.shape()[axis] < 5) refuse_outputs(outputs);
  const tenon::Tensor<float> values = tenon::cast<float>(output);
  const auto scores = values.slice(axis, 4, values.shape()[axis]);
  if (tenon::reduce_min(scores).item() < 0 || tenon::reduce_max(scores).item() > 1) refuse_outputs(outputs);
  Head head{&output, {is_v8 ? YoloStyle::v8_boxes : YoloStyle::v5_boxes}};
  head.yolo.normalized = tenon::reduce_max(values.slice(axis, 0, 2)).item() < 2;
  return head;
}

std::vector<Head> heads_of(const tenon::Model& model, const Outputs& outputs, const DetectArguments& arguments,
                           const PictureInput& input) {
  if (!arguments.anchors.empty()) return grid_heads(outputs, arguments, input);
  if (model.yolo_heads().empty()) return {list_head(outputs, arguments)};
  std::vector<Head> heads;
  for (std::size_t i = 0; i < outputs.size(); ++i) heads.push_back({&outputs[i], model.yolo_heads()[i]});
  return heads;
}

/// YOLOv5 and its successors are trained on letterboxed pictures.
bool letterboxes(const tenon::Model& model, const DetectArguments& arguments) {
  if (model.format() == tenon::ModelFormat::darknet) return model.wants_letterbox();
  return arguments.anchors.empty() || arguments.style >= YoloStyle::v5;
}

}  // namespace

void detect(const SharedFlags& flags, const DetectArguments& arguments) {
  std::error_code ignored;
  if (std::filesystem::equivalent(arguments.drawn, arguments.image, ignored))
    fail("'", arguments.drawn, "' is the photo itself: choose another file to draw into");
  const tenon::Context context = open_context(flags);
  const tenon::Model model = open_model(arguments.model, flags);
  const PictureInput input(
      model, arguments,
      {640, {}, {}, letterboxes(model, arguments) ? tenon::Fit::letterbox : tenon::Fit::stretch, false});
  tenon::Tensor<std::uint8_t> photo = load_photo(arguments.image);
  const Outputs outputs = input.run(tenon::Network(context, model), photo);

  std::vector<tenon::Detection> found;
  Index classes = 0;
  for (const Head& head : heads_of(model, outputs, arguments, input)) {
    const std::vector<tenon::Detection> more =
        tenon::decode_yolo(*head.output, head.yolo, input.size(), arguments.threshold);
    found.insert(found.end(), more.begin(), more.end());
    classes = std::max(classes, head.classes());
  }
  found = tenon::non_max_suppression(found, {arguments.iou, false, arguments.top});
  const tenon::Placement placement =
      tenon::place_frame({photo.shape()[0], photo.shape()[1]}, input.size(), input.options());
  for (tenon::Detection& detection : found) detection.box = placement.to_frame(detection.box);
  found.erase(std::remove_if(found.begin(), found.end(), [](const auto& one) { return one.box.area() == 0; }),
              found.end());
  const std::vector<std::string> labels = read_labels(arguments.labels, static_cast<std::size_t>(classes));
  const auto label_of = [&](const tenon::Detection& one) { return labels[static_cast<std::size_t>(one.class_index)]; };

  if (!arguments.drawn.empty()) {
    for (auto one = found.rbegin(); one != found.rend(); ++one)  // the best ends up on top
      draw_detection(
          photo, *one,
          text(arguments.labels.empty() ? text(one->class_index) : label_of(*one), ' ', with_decimals(one->score, 2)));
    save_photo(arguments.drawn, photo);
  }

  Table table({">score", ">x0", ">y0", ">x1", ">y1", ">class", arguments.labels.empty() ? " " : "label"});
  Json detections = Json::array();
  for (const tenon::Detection& one : found) {
    const auto [x0, y0, x1, y1] = one.box;
    table.add({with_decimals(100.0 * one.score, 1) + '%', with_decimals(x0, 0), with_decimals(y0, 0),
               with_decimals(x1, 0), with_decimals(y1, 0), text(one.class_index), label_of(one)});
    detections.push_back(
        {{"class", one.class_index}, {"label", label_of(one)}, {"score", one.score}, {"box", {x0, y0, x1, y1}}});
  }
  if (flags.json) return print({{"device", context.device()}, {"detections", detections}});
  note(text("Ran on ", describe(context), ", with the photo ", input.description(), '.'));
  if (found.empty()) return static_cast<void>(results() << "Nothing scores " << arguments.threshold << " or more.\n");
  table.print();
}

}  // namespace cli

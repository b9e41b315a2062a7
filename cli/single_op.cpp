#include "single_op.hpp"

namespace cli {
namespace {

using tenon::Index;
using tenon::Model;
using tenon::Shape;

tenon::Size2 parse_size(const std::string& given) {
  const Shape extents = parse_shape(given);
  if (extents.rank() > 2) fail("'", given, "' is not a size: write it as in 3 or 480x640");
  return {extents[0], extents[extents.rank() - 1]};
}

std::string as_text(tenon::Size2 size) { return text(size.height, 'x', size.width); }

struct Built {
  std::string settings;
  Model::Value result;
};

Built on_image(const std::string& op, const OpArguments& given, Model& model, Model::Value x, const Shape& shape) {
  if (shape.rank() != 4)
    fail(op, " needs an image of shape ", given.nhwc ? "[N, H, W, C]" : "[N, C, H, W]", ", not ", shape);
  const WindowFlags window(op, given);
  if (op == "global_average_pool") return {"", model.global_average_pool(x, window.layout)};
  if (op == "resize")
    return {text(' ', given.interpolation, " to ", given.size),
            model.resize(x, target_size(op, given), resize_options(given))};

  const tenon::Size2 kernel = window.kernel, stride = window.stride;
  const std::string settings =
      text(' ', as_text(kernel), '/', stride.height == stride.width ? text(stride.height) : as_text(stride));
  if (op == "max_pool") return {settings, model.max_pool(x, window.pooling())};
  if (op == "average_pool") return {settings, model.average_pool(x, window.pooling())};

  const Index channels = shape[given.nhwc ? 3 : 1], filters = given.filters > 0 ? given.filters : channels;
  const Index groups = op == "depthwise" ? std::max<Index>(channels, 1) : given.groups;
  const tenon::AnyTensor weights =
      tenon::random_tensor(tenon::DataType::float32, {filters, channels / groups, kernel.height, kernel.width});
  return {text(settings, " to ", filters), model.conv2d(x, weights, {}, window.convolution(groups))};
}

/// Each entry is a number, or a range such as 16..1024, which doubles.
std::vector<Index> values_of_n(const std::vector<std::string>& entries) {
  const auto number = [](const std::string& digits) {
    if (digits.empty() || digits.size() > 12 || digits.find_first_not_of("0123456789") != std::string::npos ||
        std::stoll(digits) == 0)
      fail("'", digits, "' is not a size: write --each-n as in 10,100,1000 or 16..1024");
    return Index{std::stoll(digits)};
  };
  std::vector<Index> values;
  for (const std::string& entry : entries) {
    const std::size_t dots = entry.find("..");
    const Index first = number(entry.substr(0, dots)),
                last = dots == std::string::npos ? first : number(entry.substr(dots + 2));
    if (last < first) fail("the range ", entry, " is empty: put its smaller end first");
    for (Index n = first; n <= last; n *= 2) values.push_back(n);
  }
  return values;
}

}  // namespace

std::vector<std::string> type_names() {
  std::vector<std::string> names;
  for (int type = 0; type <= static_cast<int>(tenon::DataType::uint16); ++type)
    names.push_back(text(static_cast<tenon::DataType>(type)));
  return names;
}

tenon::DataType type_named(const std::string& name) {
  static const std::vector<std::string> names = type_names();
  return static_cast<tenon::DataType>(std::find(names.begin(), names.end(), name) - names.begin());
}

WindowFlags::WindowFlags(const std::string& op, const OpArguments& given)
    : layout(given.nhwc ? tenon::Layout::nhwc : tenon::Layout::nchw) {
  const bool pools = op.find("pool") != std::string::npos;
  kernel = parse_size(!given.kernel.empty() ? given.kernel : pools ? "2" : "3");
  stride = !given.stride.empty() ? parse_size(given.stride) : pools ? kernel : 1;
  padding = !given.padding.empty() ? tenon::Padding(parse_size(given.padding))
            : pools                ? tenon::Padding()
                                   : tenon::Padding::same();
}

tenon::ResizeOptions resize_options(const OpArguments& given) {
  tenon::ResizeOptions options;
  options.interpolation = given.interpolation == "nearest"   ? tenon::Interpolation::nearest
                          : given.interpolation == "bicubic" ? tenon::Interpolation::bicubic
                                                             : tenon::Interpolation::bilinear;
  options.antialias = given.antialias;
  options.layout = given.nhwc ? tenon::Layout::nhwc : tenon::Layout::nchw;
  return options;
}

tenon::Size2 target_size(const std::string& op, const OpArguments& given) {
  if (given.size.empty()) fail(op, " needs the size of its result, as in --size 480x640");
  return parse_size(given.size);
}

void expect_shapes(const std::string& op, bool takes_two, const std::vector<std::string>& shapes) {
  if (shapes.empty() || shapes.size() > (takes_two ? 2U : 1U))
    fail(op, " needs the shape of ",
         takes_two ? "each input, as in --shape 256x512 --shape 512x64" : "its input, as in --shape 1x3x224x224");
}

std::vector<OpCase> sweep_of(const OpArguments& arguments, const std::vector<std::string>& shapes) {
  if (arguments.each_n.empty()) {
    for (const std::string& shape : shapes)
      if (shape.find('N') != std::string::npos) fail("the N of '", shape, "' needs values: give --each-n 16..1024");
    return {{arguments, shapes}};
  }
  std::vector<OpCase> cases;
  for (const Index n : values_of_n(arguments.each_n)) {
    OpCase& one = cases.emplace_back(OpCase{arguments, shapes});
    bool has_n = false;
    const auto put_in = [&](std::string& extents) {
      for (std::size_t at = extents.find('N'); at != std::string::npos; at = extents.find('N'), has_n = true)
        extents.replace(at, 1, text(n));
    };
    std::for_each(one.shapes.begin(), one.shapes.end(), put_in);
    put_in(one.arguments.size);
    if (!has_n) fail("--each-n needs an N to stand for, as in --shape NxN");
  }
  return cases;
}

bool is_one_layer(const std::string& op, const OpArguments& arguments) {
  const auto layers = {"conv",   "depthwise", "max_pool", "average_pool", "global_average_pool",
                       "resize", "matmul",    "add",      "relu",         "softmax"};
  return arguments.type == "float32" && std::find(layers.begin(), layers.end(), op) != layers.end();
}

std::pair<std::string, Model> single_op(const std::string& op, const OpArguments& arguments,
                                        const std::vector<std::string>& shapes) {
  const bool takes_two = op == "matmul" || op == "add";
  expect_shapes(op, takes_two, shapes);
  Model model;
  const Shape shape = parse_shape(shapes[0]), other = parse_shape(shapes.back());
  const Model::Value x = model.input("x", shape);
  const Built built = op == "matmul"    ? Built{"", model.matmul(x, model.input("y", other))}
                      : op == "add"     ? Built{"", model.add(x, model.input("y", other))}
                      : op == "relu"    ? Built{"", model.relu(x)}
                      : op == "softmax" ? Built{"", model.softmax(x, arguments.axis)}
                                        : on_image(op, arguments, model, x, shape);
  model.output("result", built.result);
  return {text(op, built.settings, " of ", shapes[0], takes_two ? " and " + shapes.back() : ""), model};
}

}  // namespace cli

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
  const tenon::Layout layout = given.nhwc ? tenon::Layout::nhwc : tenon::Layout::nchw;
  if (shape.rank() != 4)
    fail(op, " needs an image of shape ", given.nhwc ? "[N, H, W, C]" : "[N, C, H, W]", ", not ", shape);
  const Index channels = shape[given.nhwc ? 3 : 1];
  if (op == "global_average_pool") return {"", model.global_average_pool(x, layout)};
  if (op == "resize") {
    if (given.size.empty()) fail("resize needs the size to resize to, as in --size 480x640");
    tenon::ResizeOptions options;
    options.interpolation = given.interpolation == "nearest"   ? tenon::Interpolation::nearest
                            : given.interpolation == "bicubic" ? tenon::Interpolation::bicubic
                                                               : tenon::Interpolation::bilinear;
    options.antialias = given.antialias;
    options.layout = layout;
    return {text(' ', given.interpolation, " to ", given.size), model.resize(x, parse_size(given.size), options)};
  }

  const bool pools = op == "max_pool" || op == "average_pool";
  const tenon::Size2 kernel = parse_size(!given.kernel.empty() ? given.kernel : pools ? "2" : "3");
  const tenon::Size2 stride = !given.stride.empty() ? parse_size(given.stride) : pools ? kernel : 1;
  const tenon::Padding padding = !given.padding.empty() ? tenon::Padding(parse_size(given.padding))
                                 : pools                ? tenon::Padding()
                                                        : tenon::Padding::same();
  const std::string window =
      text(' ', as_text(kernel), '/', stride.height == stride.width ? text(stride.height) : as_text(stride));
  const tenon::PoolOptions pooling{kernel, stride, padding, 1, false, false, layout};
  if (pools) return {window, op == "max_pool" ? model.max_pool(x, pooling) : model.average_pool(x, pooling)};

  const Index filters = given.filters > 0 ? given.filters : channels,
              groups = op == "depthwise" ? std::max<Index>(channels, 1) : given.groups;
  const tenon::AnyTensor weights =
      tenon::random_tensor(tenon::DataType::float32, {filters, channels / groups, kernel.height, kernel.width});
  return {text(window, " to ", filters), model.conv2d(x, weights, {}, {stride, padding, 1, groups, {}, layout})};
}

}  // namespace

std::pair<std::string, Model> single_op(const std::string& op, const OpArguments& arguments,
                                        const std::vector<std::string>& shapes) {
  const bool takes_two = op == "matmul" || op == "add";
  if (shapes.empty() || shapes.size() > (takes_two ? 2U : 1U))
    fail(op, " needs the shape of ",
         takes_two ? "each input, as in --shape 256x512 --shape 512x64" : "its input, as in --shape 1x3x224x224");
  Model model;
  const Shape shape = parse_shape(shapes[0]), other = parse_shape(shapes.back());
  const Model::Value x = model.input("x", shape);
  const Built built = op == "matmul"    ? Built{"", model.matmul(x, model.input("y", other))}
                      : op == "add"     ? Built{"", model.add(x, model.input("y", other))}
                      : op == "relu"    ? Built{"", model.relu(x)}
                      : op == "softmax" ? Built{"", model.softmax(x)}
                                        : on_image(op, arguments, model, x, shape);
  model.output("result", built.result);
  return {text(op, built.settings, " of ", shapes[0], takes_two ? " and " + shapes.back() : ""), model};
}

}  // namespace cli

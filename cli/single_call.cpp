#include "single_call.hpp"

#include "single_op.hpp"

namespace cli {
namespace {

using tenon::AnyTensor;
using tenon::DataType;
using tenon::Index;
using tenon::Shape;

/// From 1 to 100, or for reals from 0.01 to 1, where every function is finite.
AnyTensor made_up(DataType type, const Shape& shape, std::uint64_t seed) {
  const bool is_real = type == DataType::float32 || type == DataType::float64 || type == DataType::float16;
  return tenon::cast(tenon::random_uniform(shape, seed, is_real ? 0.01 : 1, is_real ? 1 : 100), type);
}

/// What a call works on. X is AnyTensor or AnyDeviceTensor.
template <class X>
struct CallInputs {
  tenon::Context on;
  X x, y;  ///< the second is an operand, weights, or a list of positions
  OpArguments flags;
  WindowFlags window;
};

/// What the second operand is.
enum class Second { none, operand, filters, transposed_filters, positions };

template <class X>
struct Operation {
  const char* name;
  Second second;
  X (*call)(const CallInputs<X>&);
};

tenon::ConvNdOptions volume_convolution(const WindowFlags& window, Index groups) {
  return {window.stride.width,
          window.padding.before.width,
          1,
          groups,
          {},
          window.padding.mode != tenon::Padding::Mode::given};
}

tenon::ConvTransposeOptions transposed_convolution(const WindowFlags& window, Index groups) {
  tenon::ConvTransposeOptions options;
  options.stride = window.stride;
  options.padding = window.padding;
  options.groups = groups;
  options.layout = window.layout;
  return options;
}

tenon::PoolNdOptions volume_pooling(const WindowFlags& window) {
  return {window.kernel.width, window.stride.width, window.padding.before.width};
}

/// A turn of 20 degrees around the middle, which the result shows.
template <class X>
X warped(const CallInputs<X>& g) {
  const Shape& shape = g.x.shape();
  const tenon::ResizeOptions like = resize_options(g.flags);
  const tenon::Size2 size = target_size("warp_affine", g.flags);
  const int rows = g.flags.nhwc ? 1 : 2;
  const tenon::Point middle{static_cast<float>(shape[rows + 1]) / 2, static_cast<float>(shape[rows]) / 2};
  const tenon::Affine shift{1, 0, static_cast<double>(size.width) / 2 - middle.x,
                            0, 1, static_cast<double>(size.height) / 2 - middle.y};
  return tenon::warp_affine(g.on, g.x, shift * tenon::Affine::rotation(middle, 0.35), size,
                            {like.interpolation, tenon::Border::constant, 0, like.layout});
}

template <class X>
const std::vector<Operation<X>>& operations() {
#define TENON_AS(name, second, ...)                                               \
  {                                                                               \
    name, Second::second, [](const CallInputs<X>& g) -> X { return __VA_ARGS__; } \
  }
#define TENON_OF_X(name) TENON_AS(#name, none, tenon::name(g.on, g.x))
#define TENON_OF_X_Y(name) TENON_AS(#name, operand, tenon::name(g.on, g.x, g.y))
#define TENON_ALONG(name) TENON_AS(#name, none, tenon::name(g.on, g.x, g.flags.axis))
  // clang-format off
  static const std::vector<Operation<X>> all{
      TENON_OF_X(relu), TENON_OF_X(sigmoid), TENON_OF_X(tanh), TENON_OF_X(gelu), TENON_OF_X(erf), TENON_OF_X(exp),
      TENON_OF_X(log), TENON_OF_X(sqrt), TENON_OF_X(abs), TENON_OF_X(negate), TENON_OF_X(floor), TENON_OF_X(ceil),
      TENON_OF_X(round), TENON_OF_X(sin), TENON_OF_X(cos), TENON_OF_X(tan), TENON_OF_X(asin), TENON_OF_X(acos),
      TENON_OF_X(atan), TENON_OF_X(logical_not), TENON_OF_X(layer_norm), TENON_AS("clip", none, tenon::clip(g.on, g.x, 0, 6)),
      TENON_AS("cast", none, tenon::cast(g.on, g.x, type_named(g.flags.to))),

      TENON_OF_X_Y(add), TENON_OF_X_Y(subtract), TENON_OF_X_Y(multiply), TENON_OF_X_Y(divide), TENON_OF_X_Y(minimum),
      TENON_OF_X_Y(maximum), TENON_OF_X_Y(pow), TENON_OF_X_Y(atan2), TENON_OF_X_Y(equal), TENON_OF_X_Y(not_equal),
      TENON_OF_X_Y(less), TENON_OF_X_Y(less_equal), TENON_OF_X_Y(greater), TENON_OF_X_Y(greater_equal),
      TENON_OF_X_Y(logical_and), TENON_OF_X_Y(logical_or), TENON_OF_X_Y(logical_xor), TENON_OF_X_Y(matmul),
      TENON_AS("where", operand, tenon::where(g.on, g.x, g.x, g.y)),
      TENON_AS("solve", operand, tenon::solve(g.x, g.y)), TENON_AS("inverse", none, tenon::inverse(g.x)),

      TENON_ALONG(sum), TENON_ALONG(mean), TENON_ALONG(prod), TENON_ALONG(reduce_max), TENON_ALONG(reduce_min),
      TENON_ALONG(argmax), TENON_ALONG(argmin), TENON_ALONG(norm), TENON_ALONG(var), TENON_ALONG(stddev), TENON_ALONG(any),
      TENON_ALONG(all), TENON_ALONG(cumsum), TENON_ALONG(sort), TENON_ALONG(argsort), TENON_ALONG(softmax),
      TENON_ALONG(log_softmax), TENON_AS("top_k", none, tenon::top_k(g.on, g.x, 5, g.flags.axis).values),

      TENON_AS("concatenate", operand, tenon::concatenate(g.on, {g.x, g.y}, g.flags.axis)),
      TENON_AS("stack", operand, tenon::stack(g.on, {g.x, g.y}, g.flags.axis)),
      TENON_AS("pad", none, tenon::pad(g.on, g.x, std::max<Index>(g.window.padding.before.width, 1))),
      TENON_AS("tile", none, tenon::tile(g.on, g.x, 2)),
      TENON_AS("gather", positions, tenon::gather(g.on, g.x, g.y, g.flags.axis)),

      TENON_AS("conv", filters, tenon::conv2d(g.on, g.x, g.y, {}, g.window.convolution(g.flags.groups))),
      TENON_AS("depthwise", filters, tenon::conv2d(g.on, g.x, g.y, {}, g.window.convolution(g.flags.groups))),
      TENON_AS("conv_transpose", transposed_filters,
               tenon::conv_transpose2d(g.on, g.x, g.y, {}, transposed_convolution(g.window, g.flags.groups))),
      TENON_AS("conv1d", filters, tenon::conv1d(g.on, g.x, g.y, {}, volume_convolution(g.window, g.flags.groups))),
      TENON_AS("conv3d", filters, tenon::conv3d(g.on, g.x, g.y, {}, volume_convolution(g.window, g.flags.groups))),
      TENON_AS("max_pool", none, tenon::max_pool(g.on, g.x, g.window.pooling())),
      TENON_AS("average_pool", none, tenon::average_pool(g.on, g.x, g.window.pooling())),
      TENON_AS("max_pool1d", none, tenon::max_pool1d(g.on, g.x, volume_pooling(g.window))),
      TENON_AS("average_pool1d", none, tenon::average_pool1d(g.on, g.x, volume_pooling(g.window))),
      TENON_AS("max_pool3d", none, tenon::max_pool3d(g.on, g.x, volume_pooling(g.window))),
      TENON_AS("average_pool3d", none, tenon::average_pool3d(g.on, g.x, volume_pooling(g.window))),
      TENON_AS("global_max_pool", none, tenon::global_max_pool(g.on, g.x, g.window.layout)),
      TENON_AS("global_average_pool", none, tenon::global_average_pool(g.on, g.x, g.window.layout)),
      TENON_AS("resize", none, tenon::resize(g.on, g.x, target_size("resize", g.flags), resize_options(g.flags))),
      TENON_AS("warp_affine", none, warped(g)),
  };
  // clang-format on
#undef TENON_ALONG
#undef TENON_OF_X_Y
#undef TENON_OF_X
#undef TENON_AS
  return all;
}

template <class X>
const Operation<X>& operation_named(const std::string& op) {
  return *std::find_if(operations<X>().begin(), operations<X>().end(), [&](const auto& one) { return one.name == op; });
}

AnyTensor filters_for(Second kind, const Shape& image, DataType type, OpArguments& flags, const WindowFlags& window,
                      bool is_depthwise) {
  if (image.rank() < 3)
    fail("a convolution needs a batch, channels and a size, as in --shape 1x3x224x224, not ", image);
  const Index channels = image[flags.nhwc && image.rank() == 4 ? 3 : 1],
              outputs = flags.filters > 0 ? flags.filters : channels;
  if (is_depthwise) flags.groups = static_cast<int>(std::max<Index>(channels, 1));
  Shape shape =
      kind == Second::filters ? Shape{outputs, channels / flags.groups} : Shape{channels, outputs / flags.groups};
  for (int axis = 2; axis < image.rank(); ++axis)
    shape.push_back(image.rank() == 4 && axis == 2 ? window.kernel.height : window.kernel.width);
  return made_up(type, shape, 2);
}

/// As many as the axis is long, in any order.
AnyTensor positions_for(const Shape& shape, Index axis) {
  const Index resolved = axis < 0 ? axis + shape.rank() : axis;
  if (resolved < 0 || resolved >= shape.rank()) fail("axis ", axis, " does not exist in ", shape);
  return tenon::random_uniform<Index>({shape[resolved]}, 2, 0,
                                      static_cast<double>(std::max<Index>(shape[resolved], 1)));
}

template <class X>
Index bytes_of(const X& x) {
  return x.shape().elements() * tenon::size_of(x.type());
}

template <class X>
SingleCall bound(const std::string& name, const std::string& op, const CallInputs<X>& given) {
  const auto call = operation_named<X>(op).call;
  const Index bytes = bytes_of(given.x) + bytes_of(given.y) + bytes_of(call(given));
  const auto run = [call, given] {
    const X result = call(given);
    given.on.wait();
  };
  return {name, given.on, run, bytes};
}

}  // namespace

std::vector<std::string> operation_names() {
  std::vector<std::string> names;
  for (const auto& operation : operations<AnyTensor>()) names.emplace_back(operation.name);
  return names;
}

SingleCall single_call(const std::string& op, const OpArguments& arguments, const std::vector<std::string>& shapes,
                       const tenon::Context& context) {
  const Second second = operation_named<AnyTensor>(op).second;
  expect_shapes(op, second == Second::operand, shapes);
  const DataType type = type_named(arguments.type);
  const Shape shape = parse_shape(shapes[0]);
  if (op == "warp_affine" && shape.rank() != 4) fail("warp_affine needs an image of four axes, not ", shape);
  CallInputs<AnyTensor> given{context, made_up(type, shape, 1), {}, arguments, WindowFlags(op, arguments)};
  if (second == Second::operand) given.y = made_up(type, parse_shape(shapes.back()), 2);
  if (second == Second::positions) given.y = positions_for(shape, arguments.axis);
  if (second == Second::filters || second == Second::transposed_filters)
    given.y = filters_for(second, shape, type, given.flags, given.window, op == "depthwise");

  const std::string name =
      text(type, ' ', op, " of ", shapes[0], second == Second::operand ? " and " + shapes.back() : "");
  if (context.gpu_name().empty() || context.device() == "auto") return bound(name, op, given);
  return bound<tenon::AnyDeviceTensor>(name, op,
                                       {context, given.x.to(context), given.y.to(context), given.flags, given.window});
}

}  // namespace cli

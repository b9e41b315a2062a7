// Lets test_arrays.py and test_warping.py call any operation on NumPy's arrays, with their own strides.
#include <map>
#include <tenon/npz.hpp>
#include <tenon/tenon.hpp>

namespace {

using namespace tenon;  // NOLINT(google-build-using-namespace)

/// As array_bridge.py has it. Its elements lie within `span` elements from `memory` on.
struct Array {
  void* memory;
  Index span, offset, type, rank, shape[8], strides[8];
};

/// The numbers that follow the arrays, to be taken in turn. A list starts with its length, and a NaN leaves an end
/// open.
class Numbers {
 public:
  explicit Numbers(const double* all) : next_(all) {}

  double real() { return *next_++; }
  float single() { return static_cast<float>(real()); }
  Index whole() { return static_cast<Index>(real()); }
  bool flag() { return real() != 0; }
  template <class Kind>
  Kind kind() {
    return static_cast<Kind>(whole());
  }
  SliceEnd end() { return std::isnan(*next_) ? (++next_, SliceEnd()) : whole(); }
  Shape list() {
    Shape all;
    for (Index count = whole(); count > 0; --count) all.push_back(whole());
    return all;
  }
  Size2 size() { return Size2{whole(), whole()}; }
  Affine affine() { return {real(), real(), real(), real(), real(), real()}; }

 private:
  const double* next_;
};

using Results = std::vector<AnyTensor>;

AnyTensor fetched(const AnyView& x) { return cast(Context("reference"), x, x.type()); }
AnyTensor fetched(const AnyDeviceTensor& x) { return x.to_host(); }
template <class T>
AnyTensor fetched(const DeviceTensor<T>& x) {
  return x.to_host();
}

Frame frame_of(const AnyView& bytes, Numbers& n) { return {bytes.data(), n.size(), n.kind<PixelFormat>(), n.whole()}; }
DeviceFrame frame_of(const AnyDeviceTensor& bytes, Numbers& n) {
  return {bytes.as<std::uint8_t>(), n.size(), n.kind<PixelFormat>(), n.whole()};
}

template <class T>
AnyTensor preprocessed(const Context& on, const Frame& frame, Size2 size, const PreprocessOptions& options) {
  return preprocess<T>(on, frame, size, options);
}
template <class T>
AnyTensor preprocessed(const Context&, const DeviceFrame& frame, Size2 size, const PreprocessOptions& options) {
  return preprocess<T>(frame, size, options).to_host();
}

template <class X>
AnyTensor preprocess_as_asked(const Context& on, const X& bytes, Numbers& n) {
  const auto frame = frame_of(bytes, n);
  const Size2 size = n.size();
  PreprocessOptions options{n.kind<Fit>(), n.flag(), {0, 0, 0}, {1, 1, 1}, PixelFormat::rgb, n.kind<Layout>()};
  options.border = n.kind<Border>();
  options.bar_level = n.single();
  const auto type = n.kind<DataType>();
  options.quantization = Quantization{n.single(), static_cast<int>(n.whole())};
  const Index count = n.whole();
  if (count == 4) options.region = Rectangle{n.whole(), n.whole(), n.whole(), n.whole()};
  if (count == 5)
    options.rotated_region = RotatedRectangle{{n.single(), n.single()}, n.single(), n.single(), n.single()};
  if (count == 6) options.transform = n.affine();
  if (type == DataType::float32) return preprocessed<float>(on, frame, size, options);
  return type == DataType::uint8 ? preprocessed<std::uint8_t>(on, frame, size, options)
                                 : preprocessed<std::int8_t>(on, frame, size, options);
}

// Each call takes its numbers first, one statement at a time or between braces, which fix their order.
#define CASE(name, ...) \
  if (op == #name) return {fetched(__VA_ARGS__)};
#define OF_X(name) CASE(name, name(on, x))
#define OF_X_Y(name) CASE(name, name(on, x, in[1]))
#define ALONG(name)                                \
  if (op == #name) {                               \
    const Shape axes = n.list();                   \
    return {fetched(name(on, x, axes, n.flag()))}; \
  }

template <class X>
Results elementwise(const std::string& op, const Context& on, const std::vector<X>& in, Numbers& n) {
  const X& x = in[0];
  // clang-format off
  OF_X(abs) OF_X(negate) OF_X(round) OF_X(log) OF_X(sin) OF_X(cos) OF_X(tan) OF_X(asin) OF_X(acos) OF_X(atan) OF_X(logical_not)
  OF_X_Y(add) OF_X_Y(subtract) OF_X_Y(multiply) OF_X_Y(divide) OF_X_Y(minimum) OF_X_Y(maximum) OF_X_Y(atan2) OF_X_Y(equal)
  OF_X_Y(not_equal) OF_X_Y(less) OF_X_Y(less_equal) OF_X_Y(greater) OF_X_Y(greater_equal) OF_X_Y(logical_and)
  OF_X_Y(logical_or) OF_X_Y(logical_xor)
  CASE(where, where(on, x, in[1], in[2]))
  CASE(square, pow(on, x, 2))
  CASE(expression, 3 - subtract(on, multiply(on, x, 2), multiply(on, in[1], in[1])))
  CASE(cast, cast(on, x, n.kind<DataType>()))
      // clang-format on
      if (op != "clip") return {};
  const Index low = n.whole();
  return {fetched(clip(on, x, low, n.whole()))};
}

template <class X>
Results along_axes(const std::string& op, const Context& on, const std::vector<X>& in, Numbers& n) {
  const X& x = in[0];
  // clang-format off
  ALONG(argmin) ALONG(prod) ALONG(norm) ALONG(stddev) ALONG(any) ALONG(all)
  CASE(cumsum, cumsum(on, x, n.end()))
  CASE(solve, solve(x, in[1]))
  CASE(inverse, inverse(x))
  CASE(flatnonzero, flatnonzero(x))
      // clang-format on
      if (op == "var") {
    const Index ddof = n.whole();
    return {fetched(var(on, x, n.list(), false, ddof))};
  }
  if (op == "sort") {
    const Index axis = n.whole();
    const bool descending = n.flag();
    return {fetched(sort(on, x, axis, descending)), fetched(argsort(on, x, axis, descending))};
  }
  if (op == "top_k") {
    const Shape numbers = n.list();
    const auto [values, indices] = top_k(on, x, numbers[0], numbers[1], numbers[2] != 0);
    return {fetched(values), fetched(indices)};
  }
  CASE(layer_norm, layer_norm(on, x, in[1], in[2], 1e-5, n.whole()))
  if (op != "allclose") return {};
  const double relative = n.real();
  return {full<std::uint8_t>({}, allclose(on, x, in[1], relative, n.real()))};
}

template <class X>
Results arranging(const std::string& op, const Context& on, const std::vector<X>& in, Numbers& n) {
  const X& x = in[0];
  // clang-format off
  CASE(concatenate, concatenate(on, in, n.whole()))
  CASE(stack, stack(on, in, n.whole()))
  CASE(tile, tile(on, x, n.list()))
  CASE(gather, gather(on, x, in[1], n.whole()))
  CASE(flip, flip(x, n.list()))
  CASE(squeeze, squeeze(x, n.list()))
  CASE(unsqueeze, unsqueeze(x, n.whole()))
  CASE(broadcast_to, broadcast_to(x, n.list()))
  // clang-format on
  if (op == "pad") {
    PadWidths widths = 0;
    widths.before = n.list();
    widths.after = n.list();
    const auto border = n.kind<Border>();
    return {fetched(pad(on, x, widths, border, n.real()))};
  }
  if (op == "slice") {
    const Index axis = n.whole();
    const SliceEnd begin = n.end(), end = n.end();
    if constexpr (std::is_same_v<X, AnyView>) return {fetched(x.slice(axis, begin, end, n.whole()))};
    return {fetched(cast<float>(x).slice(axis, begin, end, n.whole()))};
  }
  if (op != "split") return {};
  const Shape cuts = n.list();
  Results parts;
  for (const auto& part : split(x, {cuts.begin(), cuts.end()}, n.whole())) parts.push_back(fetched(part));
  return parts;
}

template <class X>
Results on_images(const std::string& op, const Context& on, const std::vector<X>& in, Numbers& n) {
  const X& x = in[0];
  CASE(preprocess, preprocess_as_asked(on, x, n))
  if (op == "conv") {
    const ConvNdOptions options{n.list(), n.list(), n.list(), n.whole()};
    return {
        fetched(x.shape().rank() == 3 ? conv1d(on, x, in[1], in[2], options) : conv3d(on, x, in[1], in[2], options))};
  }
  if (op == "max_pool" || op == "average_pool") {
    const PoolNdOptions options{n.list(), n.list(), n.list(), 1, false, n.flag()};
    if (x.shape().rank() == 3)
      return {fetched(op == "max_pool" ? max_pool1d(on, x, options) : average_pool1d(on, x, options))};
    return {fetched(op == "max_pool" ? max_pool3d(on, x, options) : average_pool3d(on, x, options))};
  }
  const Size2 size = n.size();
  if (op == "resize") {
    ResizeOptions options{n.kind<Interpolation>(), n.kind<Coordinates>(), Rounding::floor};
    options.layout = n.kind<Layout>();
    return {fetched(resize(on, x, size, options))};
  }
  const Affine transform = n.affine();
  CASE(warp_affine,
       warp_affine(on, x, transform, size, {n.kind<Interpolation>(), n.kind<Border>(), n.real(), n.kind<Layout>()}))
  throw Error("there is no operation " + op);
}

Results making(const std::string& op, Numbers& n) {
  const std::array<double, 3> of{n.real(), n.real(), n.real()};
  const auto whole = [&](std::size_t i) { return static_cast<Index>(of[i]); };
  CASE(arange, arange<double>(of[0], of[1], of[2]))
  CASE(whole_arange, arange(whole(0), whole(1), whole(2)))
  CASE(linspace, linspace<double>(of[0], of[1], whole(2), n.flag()))
  return {eye(whole(0), whole(1), whole(2))};
}

template <class X>
Results computed(const std::string& op, const Context& on, const std::vector<X>& in, Numbers& n) {
  for (const auto group : {elementwise<X>, along_axes<X>, arranging<X>})
    if (Results results = group(op, on, in, n); !results.empty()) return results;
  return on_images(op, on, in, n);
}

/// A device, or an instruction set of the CPU.
const Context& context_named(const std::string& name) {
  static auto& opened = *new std::map<std::string, Context>;
  if (opened.count(name) == 0) {
    const bool is_isa = name == "scalar" || name == "sse2" || name == "avx2";
    opened.emplace(name, Context(is_isa ? ContextOptions{"cpu", 2, name} : ContextOptions{name}));
  }
  return opened.at(name);
}

Results results_of(const std::string& op, const Context& on, bool on_device, const std::vector<Array>& arrays,
                   Numbers n) {
  if (arrays.empty()) return making(op, n);
  std::vector<AnyView> views;
  std::vector<AnyDeviceTensor> uploaded;
  for (const Array& array : arrays) {
    const detail::TensorDesc desc{static_cast<DataType>(array.type), std::vector(array.shape, array.shape + array.rank),
                                  std::vector(array.strides, array.strides + array.rank), array.offset};
    const auto whole = detail::make<AnyView>(detail::RawView{array.memory, detail::dense(desc.type, {array.span})});
    views.push_back(detail::viewed<false, false>(whole, [&](const auto&) { return desc; }));
    if (on_device)
      uploaded.push_back(detail::viewed<false, false>(fetched(whole).to(on), [&](const auto&) { return desc; }));
  }
  return on_device ? computed(op, on, uploaded, n) : computed(op, on, views, n);
}

using Deliver = void (*)(const char* name, const Array* array);

void deliver_to(Deliver deliver, const std::string& name, const AnyTensor& tensor) {
  Array array{const_cast<void*>(tensor.data()),
              tensor.shape().elements(),
              0,
              static_cast<Index>(tensor.type()),
              tensor.shape().rank(),
              {},
              {}};
  std::copy(tensor.shape().begin(), tensor.shape().end(), array.shape);
  deliver(name.c_str(), &array);
}

}  // namespace

// Both call `deliver` with each result, or once with a message and no array.

extern "C" void bridge_call(const char* op, const char* device, bool on_device, const Array* arrays, int count,
                            const double* numbers, Deliver deliver) try {
  for (const AnyTensor& result :
       results_of(op, context_named(device), on_device, {arrays, arrays + count}, Numbers(numbers)))
    deliver_to(deliver, "", result);
} catch (const Error& error) {
  deliver(error.what(), nullptr);
}

extern "C" void bridge_load(const char* path, bool is_npz, Deliver deliver) try {
  for (const auto& [name, tensor] : is_npz ? load_npz(path) : load_safetensors(path)) deliver_to(deliver, name, tensor);
} catch (const Error& error) {
  deliver(error.what(), nullptr);
}

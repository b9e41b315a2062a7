// The native half of the Python package. It takes only positional arguments: tenon/*.py has the names and the defaults.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"

namespace tenon::python {
namespace {

using Pair = std::pair<Index, Index>;
using NamedArrays = std::vector<std::pair<std::string, nb::object>>;

Size2 size_from(Pair pair) { return {pair.first, pair.second}; }
Layout layout_from(bool channels_last) { return channels_last ? Layout::nhwc : Layout::nchw; }

/// The enumerator whose name is at the same position of `names`.
template <class Enum>
Enum named(const std::string& name, std::initializer_list<const char*> names) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) fail("'", name, "' is not one of ", detail::comma_separated(names));
  return static_cast<Enum>(found - names.begin());
}

const auto formats = {"rgb", "bgr", "rgba", "bgra", "gray", "nv12", "nv21", "yuyv", "i420", "yv12"};
const auto fits = {"stretch", "crop", "letterbox"};
const auto borders = {"constant", "edge", "reflect", "wrap", "symmetric"};
const auto interpolations = {"nearest", "bilinear", "bicubic"};

/// A file's names and labels need not be UTF-8.
nb::object text_of(const std::string& bytes) {
  return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "surrogateescape"));
}

template <class Range, class Convert>
nb::list list_of(const Range& items, const Convert& convert) {
  nb::list all;
  for (const auto& item : items) all.append(convert(item));
  return all;
}

nb::tuple extents_of(const Shape& shape) {
  return nb::tuple(list_of(shape, [](Index extent) { return extent < 0 ? nb::none() : nb::cast(extent); }));
}

// These give the fields of the classes in tenon/_records.py, in their order.

nb::tuple port_fields(const TensorInfo& port) {
  return nb::make_tuple(
      text_of(port.name), detail::text(port.type), port.shape ? nb::object(extents_of(*port.shape)) : nb::none(),
      port.quantization ? nb::object(nb::make_tuple(port.quantization->scale, port.quantization->zero_point))
                        : nb::none());
}

nb::tuple step_fields(const PlanSummary::Step& step) {
  return nb::make_tuple(text_of(step.name), nb::tuple(list_of(step.operations, text_of)), step.device, step.algorithm,
                        extents_of(step.output_shape), step.macs, step.bytes);
}

nb::tuple plan_fields(const Network& network, const std::vector<std::vector<Index>>& shapes) {
  const PlanSummary plan = unlocked([&] { return network.plan({shapes.begin(), shapes.end()}); });
  return nb::make_tuple(list_of(plan.inputs, port_fields), list_of(plan.outputs, port_fields),
                        list_of(plan.steps, step_fields), plan.peak_bytes(), plan.choice, plan.precision,
                        text_of(plan.caveat));
}

std::vector<Input> inputs_from(const NamedArrays& arrays, Borrowed& borrowed) {
  std::vector<Input> inputs;
  for (const auto& [name, array] : arrays) inputs.emplace_back(name, borrowed.input(array));
  return inputs;
}

nb::tuple profile_fields(const Network& network, const NamedArrays& arrays, double seconds) {
  Borrowed borrowed;
  const std::vector<Input> inputs = inputs_from(arrays, borrowed);
  const Profile found = unlocked([&] { return profile(network, inputs, seconds); });
  const auto row_fields = [](const ProfileRow& row) {
    const char* const kinds[] = {"step", "upload", "download"};
    return nb::make_tuple(kinds[static_cast<int>(row.kind)], step_fields(row), row.ms, row.share_of_limit,
                          row.limited_by_memory);
  };
  return nb::make_tuple(list_of(found.rows, row_fields), found.run_ms);
}

/// For a Network or a Session.
template <class Runner>
nb::list run(Runner& runner, const NamedArrays& arrays, const std::optional<std::vector<nb::object>>& out) {
  Borrowed borrowed;
  const std::vector<Input> inputs = inputs_from(arrays, borrowed);
  nb::list results;
  if (!out) {
    for (AnyTensor& output : unlocked([&] { return runner.run(inputs); })) results.append(array_of(std::move(output)));
    return results;
  }
  std::vector<AnyMutableView> outputs;
  for (const nb::object& array : *out) {
    outputs.push_back(borrowed.output(array));
    results.append(array);
  }
  unlocked([&] { runner.run_into(outputs, inputs); });
  return results;
}

/// The bytes of a frame must hold all of its rows.
Frame frame_from(const AnyView& pixels, const std::string& format_name) {
  const auto format = named<PixelFormat>(format_name, formats);
  const bool is_planar = format == PixelFormat::nv12 || format == PixelFormat::nv21 || format >= PixelFormat::i420;
  const Index depth = is_planar ? 1 : detail::used_bytes(format, 2, 0) / 2;
  const AnyView rows = pixels.shape().rank() == 2 ? unsqueeze(pixels, 2) : pixels;
  const Shape& shape = rows.shape();
  if (rows.type() != DataType::uint8 || shape.rank() != 3 || shape[2] != depth || (is_planar && shape[0] % 3 != 0) ||
      ((is_planar || format == PixelFormat::yuyv) && shape[1] % 2 != 0))
    fail("a frame in ", format_name, " is uint8 [height", is_planar ? " * 3 / 2" : "", ", width, ", depth, "], not ",
         pixels.type(), ' ', pixels.shape());
  const detail::TensorDesc& desc = detail::raw_of(rows).desc;
  if (!detail::is_dense(is_planar || desc.strides[0] == 0 ? desc : detail::without_axis(desc, 0)))
    fail("the pixels of this frame have gaps between them: give numpy.ascontiguousarray(frame)");
  return {rows.data(),
          {is_planar ? shape[0] / 3 * 2 : shape[0], shape[1]},
          format,
          is_planar || shape[0] == 1 ? 0 : desc.strides[0]};
}

/// From the fields of a tenon.Preprocessing.
PreprocessOptions options_from(nb::handle given) {
  const auto word = [&](const char* field) { return nb::cast<std::string>(given.attr(field)); };
  PreprocessOptions options{named<Fit>(word("fit"), fits),
                            nb::cast<bool>(given.attr("antialias")),
                            nb::cast<std::array<float, 3>>(given.attr("mean")),
                            nb::cast<std::array<float, 3>>(given.attr("scale")),
                            named<PixelFormat>(word("channels"), formats),
                            layout_from(nb::cast<bool>(given.attr("channels_last")))};
  options.bar_level = nb::cast<float>(given.attr("bar_level"));
  options.yuv = named<YuvColors>(word("yuv"), {"bt601", "bt601_full", "bt709", "bt709_full"});
  options.border = named<Border>(word("border"), borders);
  if (const auto steps = nb::cast<std::optional<std::pair<float, int>>>(given.attr("quantization")))
    options.quantization = Quantization{steps->first, steps->second};
  if (const auto r = nb::cast<std::optional<std::array<Index, 4>>>(given.attr("region")))
    options.region = Rectangle{(*r)[0], (*r)[1], (*r)[2], (*r)[3]};
  if (const auto r = nb::cast<std::optional<std::array<float, 5>>>(given.attr("rotated_region")))
    options.rotated_region = RotatedRectangle{{(*r)[0], (*r)[1]}, (*r)[2], (*r)[3], (*r)[4]};
  return options;
}

nb::tuple preprocessing_fields(const Model& model) {
  const PreprocessOptions own = model.preprocess_options();
  const auto triple = [](const std::array<float, 3>& three) { return nb::make_tuple(three[0], three[1], three[2]); };
  return nb::make_tuple(fits.begin()[static_cast<int>(own.fit)], own.antialias, triple(own.mean), triple(own.scale),
                        formats.begin()[static_cast<int>(own.channels)], own.layout == Layout::nhwc, own.bar_level,
                        port_fields(model.inputs()[0])[3]);
}

/// Gives what `operation(views...)` does, computed without the interpreter's lock.
template <class Operation, class... Handles>
nb::object computed(const Operation& operation, Handles... arrays) {
  Borrowed borrowed;
  const auto views = std::array{borrowed.input(arrays)...};
  return array_of(unlocked([&] { return AnyTensor(std::apply(operation, views)); }));
}

/// The top, left, bottom and right, or none for "same".
Padding padding_from(const std::vector<Index>& sides) {
  return sides.empty() ? Padding::same() : Padding(sides.at(0), sides.at(1), sides.at(2), sides.at(3));
}

void add_networks(nb::module_& module) {
  nb::class_<Context>(module, "Context")
      .def(nb::new_([](const std::string& device, int threads, const std::string& precision, const std::string& isa,
                       bool allow_cpu_fallback) {
        ContextOptions options{device, threads, isa, named<Precision>(precision, {"fp32", "fp16", "bf16", "any16"})};
        options.allow_cpu_fallback = allow_cpu_fallback;
        return unlocked([&] { return Context(options); });
      }))
      .def("fields",
           [](const Context& own) {
             return nb::make_tuple(own.device(), own.threads(), name_of(own.precision()), own.isa(), own.gpu_name());
           })
      .def("limits", [](const Context& own) {
        const DeviceLimits limits = unlocked([&] { return measure_limits(own); });
        return std::pair(limits.gflops, limits.memory_gb_per_s);
      });
  module.def("default_context", [] { return Context(); });
  module.def("list_devices", [] {
    return list_of(list_devices(), [](const DeviceInfo& one) {
      return nb::make_tuple(one.name, one.available, one.kind, text_of(one.description));
    });
  });

  nb::class_<Model>(module, "Model")
      .def(nb::new_([](const nb::bytes& source, bool is_path, const std::vector<std::string>& outputs,
                       const std::string& bundled_model) {
        LoadOptions options{outputs};
        options.bundled_model = bundled_model;
        const std::string_view bytes(source.c_str(), source.size());
        if (is_path && bytes.find('\0') != bytes.npos) fail("a path cannot hold a null character");
        return unlocked([&] {
          return is_path ? load_model(std::string(bytes), options) : load_model(bytes.data(), bytes.size(), options);
        });
      }))
      .def("inputs", [](const Model& own) { return list_of(own.inputs(), port_fields); })
      .def("outputs", [](const Model& own) { return list_of(own.outputs(), port_fields); })
      .def("labels", [](const Model& own) { return list_of(own.metadata().labels, text_of); })
      .def("properties",
           [](const Model& own) {
             return list_of(own.metadata().properties,
                            [](const auto& one) { return nb::make_tuple(text_of(one.first), text_of(one.second)); });
           })
      .def("preprocessing", preprocessing_fields);

  nb::class_<Network>(module, "Network")
      // The model keeps only its description, so that the network can free the weights that it has packed.
      .def(nb::new_([](const Context& context, Model& model) {
        return unlocked([&] { return Network(context, std::exchange(model, model.description())); });
      }))
      .def("run", run<Network>, nb::arg(), nb::arg().none())
      .def("plan", plan_fields)
      .def("profile", profile_fields);
  nb::class_<Session>(module, "Session")
      .def(nb::init<const Network&>())
      .def("run", run<Session>, nb::arg(), nb::arg().none())
      .def("reset", [](Session& own) { own.reset(); });
}

void add_operations(nb::module_& module) {
  module.def("preprocess",
             [](const Context& on, nb::handle out, nb::handle pixels, const std::string& format, nb::handle given) {
               Borrowed borrowed;
               const AnyMutableView target = borrowed.output(out);
               const Frame frame = frame_from(borrowed.input(pixels), format);
               const PreprocessOptions options = options_from(given);
               unlocked([&] { preprocess_into(on, target, frame, options); });
             });
  module.def("to_frame", [](Pair frame, Pair input, nb::handle given) {
    const Affine map = place_frame(size_from(frame), size_from(input), options_from(given)).map();
    return std::array{map.xx, map.xy, map.x0, map.yx, map.yy, map.y0};
  });
  module.def("matmul", [](const Context& on, nb::handle a, nb::handle b) {
    return computed([&](const AnyView& x, const AnyView& y) { return matmul(on, x, y); }, a, b);
  });
  module.def("conv2d", [](const Context& on, nb::handle image, nb::handle weights, const std::vector<nb::object>& bias,
                          Pair stride, const std::vector<Index>& padding, Pair dilation, Index groups,
                          bool channels_last) {
    const ConvOptions options{size_from(stride),         padding_from(padding), size_from(dilation), groups, {},
                              layout_from(channels_last)};
    const auto convolve = [&](const AnyView& x, const AnyView& w, const AnyView& b = {}) {
      return conv2d(on, x, w, b, options);
    };
    return bias.empty() ? computed(convolve, image, weights) : computed(convolve, image, weights, nb::handle(bias[0]));
  });
  module.def("pool", [](const Context& on, bool takes_max, nb::handle image, Pair kernel, Pair stride,
                        const std::vector<Index>& padding, bool ceil_mode, bool count_padding, bool channels_last) {
    const PoolOptions options{size_from(kernel), size_from(stride), padding_from(padding),     1,
                              ceil_mode,         count_padding,     layout_from(channels_last)};
    return computed(
        [&](const AnyView& x) { return takes_max ? max_pool(on, x, options) : average_pool(on, x, options); }, image);
  });
  module.def("resize", [](const Context& on, nb::handle image, Pair size, const std::string& interpolation,
                          const std::string& coordinates, const std::string& rounding, bool antialias,
                          bool channels_last) {
    ResizeOptions options{named<Interpolation>(interpolation, interpolations),
                          named<Coordinates>(coordinates, {"half_pixel", "pytorch_half_pixel", "half_pixel_symmetric",
                                                           "align_corners", "asymmetric"}),
                          named<Rounding>(rounding, {"half_down", "half_up", "floor", "ceil"}), antialias, antialias};
    options.layout = layout_from(channels_last);
    return computed([&](const AnyView& x) { return resize(on, x, size_from(size), options); }, image);
  });
  module.def("warp_affine",
             [](const Context& on, nb::handle image, const std::array<double, 6>& m, Pair size,
                const std::string& interpolation, const std::string& border, double fill, bool channels_last) {
               const WarpOptions options{named<Interpolation>(interpolation, interpolations),
                                         named<Border>(border, borders), fill, layout_from(channels_last)};
               return computed(
                   [&](const AnyView& x) {
                     return warp_affine(on, x, {m[0], m[1], m[2], m[3], m[4], m[5]}, size_from(size), options);
                   },
                   image);
             });
}

}  // namespace
}  // namespace tenon::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  namespace nb = nanobind;
  module.attr("version") = tenon::detail::text(TENON_VERSION_MAJOR, '.', TENON_VERSION_MINOR, '.', TENON_VERSION_PATCH);
  const auto error = nb::steal(PyErr_NewExceptionWithDoc(
      "tenon.Error", "Every failure. The message names the cause and any remedy.", nullptr, nullptr));
  module.attr("Error") = error;
  // nanobind's own translation would fail on a message that quotes a name which is not UTF-8.
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const tenon::Error& failure) {
          PyErr_SetObject(static_cast<PyObject*>(type), tenon::python::text_of(failure.what()).ptr());
        }
      },
      error.ptr());
  tenon::python::add_networks(module);
  tenon::python::add_operations(module);
}

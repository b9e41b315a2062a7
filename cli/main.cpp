// The tenon command: its arguments, and its exit status.
#include <CLI/CLI.hpp>
#include <iostream>
#include <map>
#include <new>

#include "commands.hpp"
#include "text.hpp"

namespace {

enum ExitStatus { success = 0, bad_input = 1, bad_usage = 2 };

/// An option that takes one value each time, so that it never swallows the arguments after it.
template <class T>
CLI::Option* add_repeated(CLI::App* command, const char* name, std::vector<T>& values, const std::string& description) {
  return command->add_option(name, values, description)->allow_extra_args(false);
}

/// With `several`, the device and the threads are lists.
CLI::App* add_command(CLI::App& app, const char* name, const char* description, cli::SharedFlags& flags,
                      cli::BenchArguments* several = nullptr) {
  CLI::App* command = app.add_subcommand(name, description);
  const std::string devices = "cpu (the default), reference, opencl, vulkan, gpu or auto";
  const std::string threads = "CPU threads; by default, or with 0, the fast cores that are free to use";
  if (several) {
    add_repeated(command, "--device", several->devices, devices + "; or several, as in cpu,gpu")->delimiter(',');
    add_repeated(command, "--threads", several->threads, threads + "; or several, as in 1,2,4")
        ->delimiter(',')
        ->check(CLI::Range(0, 1024));
  } else {
    command->add_option("--device", flags.device, devices);
    command->add_option("--threads", flags.threads, threads)->check(CLI::Range(0, 1024));
  }
  command->add_option("--cores", flags.cores, "Keep the CPU's work on these")->type_name("big|little|all|LIST");
  command
      ->add_option("--precision", flags.precision,
                   "16 bits give up accuracy for speed; any16 is the form that the device has")
      ->check(CLI::IsMember({"fp32", "fp16", "bf16", "any16"}));
  command
      ->add_option("--tuning-seconds", flags.tuning_seconds,
                   "The most time to spend on tuning GPU kernels; 0 for none, by default 20")
      ->check(CLI::Range(0.0, 86400.0));
  command
      ->add_option("--memory-budget", flags.memory_budget,
                   "The most memory for a network on the CPU, as in 128MB; it gives up some speed to fit")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false));
  command->add_flag("--allow-cpu-fallback", flags.allow_cpu_fallback, "Run the layers that a GPU lacks on the CPU");
  command->add_flag("--json", flags.json, "Print the result as JSON");
  return command;
}

void add_shapes(CLI::App* command, std::vector<std::string>& shapes) {
  add_repeated(command, "--shape", shapes, "For an input with open extents, as in 1x3x224x224")
      ->type_name("[NAME=]SHAPE");
}

void add_limits(CLI::App* command, tenon::ModelLimits& limits) {
  const auto add = [&](const char* name, tenon::Index& limit, const char* description) {
    return command->add_option(name, limit, description)->group("Limits on a model");
  };
  const CLI::Validator positive = CLI::Range(tenon::Index{1}, tenon::Index{1} << 62).description("");
  add("--max-layers", limits.layers, "The most layers")->check(positive);
  add("--max-extent", limits.extent, "The longest axis of a tensor")->check(positive);
  add("--max-nesting", limits.nesting, "The deepest nesting of subgraphs")->check(CLI::Range(0, 256).description(""));
  add("--max-turns", limits.turns, "The most turns of all loops in one run")->check(positive);
  add("--max-bytes", limits.bytes, "The most memory, as in 16GB")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false))
      ->check(positive);
}

template <class T>
CLI::Option* add_model(CLI::App* command, T& path, cli::SharedFlags& flags) {
  add_limits(command, flags.limits);
  command->add_option("--weights", flags.weights, "For a Darknet cfg; by default the .weights file beside it")
      ->type_name("FILE");
  add_repeated(command, "--output", flags.outputs, "A tensor or layer to stop at, in place of the model's outputs")
      ->type_name("NAME");
  add_repeated(command, "--start-at", flags.starts, "A tensor or layer to take as an input")->type_name("NAME");
  command->add_option("--bundled-model", flags.bundled_model, "Which model of a MediaPipe .task bundle")
      ->type_name("NAME");
  command->add_flag("--float-activations", flags.float_activations,
                    "Multiply in float where only a TFLite file's weights are int8");
  return command->add_option("MODEL", path, "An ONNX file, a TFLite file, a MediaPipe bundle or a Darknet cfg");
}

void add_random_weights(CLI::App* command, cli::SharedFlags& flags) {
  command->add_flag("--random-weights", flags.random_weights, "For a Darknet cfg that has no weights")
      ->excludes("--weights");
}

void add_levels(CLI::App* command, const char* name, std::vector<double>& values, const char* description) {
  command->add_option(name, values, description)->delimiter(',')->expected(1, 3)->type_name("R,G,B");
}

void add_picture_settings(CLI::App* command, cli::PictureArguments& picture) {
  add_levels(command, "--mean", picture.mean, "Taken off pixels of 0..1, or of 0..255 if it or --std is above 1");
  add_levels(command, "--std", picture.deviation, "Then divides them");
  command->add_option("--pixels", picture.pixels, "How the model wants its pixels, if its file does not say")
      ->check(CLI::IsMember({"imagenet", "0..1", "-1..1", "0..255"}))
      ->excludes("--mean")
      ->excludes("--std");
  const auto add_order = [&](const char* name, tenon::PixelFormat channels, const char* description) {
    return command->add_flag_callback(
        name, [&picture, channels] { picture.channels = channels; }, description);
  };
  CLI::Option* bgr = add_order("--bgr", tenon::PixelFormat::bgr, "For a model that takes blue first");
  add_order("--rgb", tenon::PixelFormat::rgb, "For one that takes red first, whatever its file says")->excludes(bgr);
  command->add_option("--background", picture.photo.background, "Behind the clear parts of a picture; by default white")
      ->check(CLI::IsMember({"white", "black"}));
  command->add_option("--max-pixels", picture.photo.max_pixels, "The largest picture to open; by default 134217728")
      ->check(CLI::Range(tenon::Index{1}, tenon::Index{1} << 40).description(""));
  add_shapes(command, picture.shapes);
  const auto add_fit = [&](const char* name, tenon::Fit fit, const char* description) {
    return command->add_flag_callback(
        name, [&picture, fit] { picture.fit = fit; }, description);
  };
  CLI::Option* stretch = add_fit("--stretch", tenon::Fit::stretch, "Stretch the photo to the model's proportions");
  CLI::Option* crop = add_fit("--crop", tenon::Fit::crop, "Take the middle of the photo")->excludes(stretch);
  add_fit("--letterbox", tenon::Fit::letterbox, "Put the photo between gray bars")->excludes(stretch)->excludes(crop);
}

void add_picture(CLI::App* command, cli::PictureArguments& picture, cli::SharedFlags& flags) {
  add_model(command, picture.model, flags)->required();
  command->add_option("IMAGE", picture.images, "JPEG, PNG or BMP files, or folders of them")->required();
  command->add_option("--labels", picture.labels, "A text file with one class name on each line")->type_name("FILE");
  add_picture_settings(command, picture);
}

void add_quantization(CLI::App* command, cli::QuantizeArguments& quantize) {
  command->add_option("MODEL", quantize.model, "An ONNX file")->required();
  command->add_option("--calibration", quantize.calibration, "Typical pictures, or .npy inputs")
      ->type_name("DIR")
      ->required();
  command->add_option("--output", quantize.output, "Gets the quantised model")->type_name("FILE.onnx")->required();
  add_repeated(command, "--keep-float", quantize.kept, "A layer to leave in float")->type_name("NAME");
  add_picture_settings(command, quantize);
}

void add_detection(CLI::App* command, cli::DetectArguments& detect) {
  command->add_option("--threshold", detect.threshold, "The least score; by default 0.25")->check(CLI::Range(0.0, 1.0));
  command->add_option("--iou", detect.iou, "The most that two boxes of a class may overlap; by default 0.45")
      ->check(CLI::Range(0.0, 1.0));
  command->add_option("--top", detect.top, "The most boxes; by default 300")->check(CLI::Range(1, 1000000));
  command
      ->add_option("--draw", detect.drawn,
                   "Write the photo with the boxes on it, as .jpg, .png or .bmp; a folder for several")
      ->type_name("FILE");
  add_repeated(command, "--anchors", detect.anchors, "Once for each grid, or once for all with the finest grid's first")
      ->type_name("W,H,W,H...");
  static const std::map<std::string, tenon::YoloStyle> styles{
      {"v2", tenon::YoloStyle::v2},     {"v3", tenon::YoloStyle::v3},           {"v4", tenon::YoloStyle::v3},
      {"v5", tenon::YoloStyle::v5},     {"v7", tenon::YoloStyle::v5},           {"v8", tenon::YoloStyle::v8_boxes},
      {"x", tenon::YoloStyle::x_cells}, {"v10", tenon::YoloStyle::final_boxes}, {"26", tenon::YoloStyle::final_boxes}};
  command
      ->add_option_function<std::string>(
          "--yolo", [&detect](const std::string& name) { detect.style = styles.at(name); },
          "How to read the outputs; by default v3 with --anchors, and otherwise by their shape")
      ->check(CLI::IsMember({"v2", "v3", "v4", "v5", "v7", "v8", "x", "v10", "26"}));
}

void add_timing(CLI::App* command, cli::BenchArguments& bench) {
  command
      ->add_option("--seconds", bench.seconds,
                   "The most for each; by default from 1 to 10, until the median is known to 1%")
      ->check(CLI::Range(0.001, 86400.0));
  command->add_flag("--sweep", bench.sweep, "Compare 1, 2, 4... threads, up to all cores")->excludes("--threads");
  command->add_option("--streams", bench.streams, "Run this many requests at once, for throughput")
      ->check(CLI::Range(1, 1024));
  command->add_flag("--profile", bench.profile, "Time each layer and transfer");
  command->add_option("--trace", bench.trace, "Profile, and write a trace for Perfetto or Chrome")
      ->type_name("FILE.json");
  command->add_flag("--csv", bench.csv, "Print the results, or a profile's rows, as CSV")->excludes("--json");
}

void add_single_op(CLI::App* command, cli::BenchArguments& bench) {
  CLI::Option* op = add_repeated(command, "--op", bench.ops, "Time this on inputs of --shape, with no model")
                        ->delimiter(',')
                        ->excludes("MODEL")
                        ->check(CLI::IsMember(cli::operation_names()));
  cli::OpArguments& settings = bench.op;
  for (CLI::Option* setting :
       {command->add_option("--type", settings.type, "Of the inputs; by default float32")
            ->check(CLI::IsMember(cli::type_names())),
        add_repeated(command, "--each-n", settings.each_n,
                     "Sweep: values for the N in --shape NxN, as in 10,100 or 16..1024")
            ->delimiter(','),
        command->add_option("--axis", settings.axis, "To reduce, sort, join or gather along; by default the last"),
        command->add_option("--to", settings.to, "The type to cast to; by default float32")
            ->check(CLI::IsMember(cli::type_names())),
        command->add_option("--kernel", settings.kernel, "As in 3 or 1x7; by default 3, or 2 for a pool"),
        command->add_option("--stride", settings.stride, "By default 1, or a pool's kernel"),
        command->add_option("--padding", settings.padding, "By default what keeps the size, or none for a pool"),
        command->add_option("--filters", settings.filters, "A convolution's output channels; by default its input's")
            ->check(CLI::Range(1, 1 << 20)),
        command->add_option("--groups", settings.groups, "Of a convolution")->check(CLI::Range(1, 1 << 20)),
        command->add_option("--size", settings.size, "To resize or warp to, as HEIGHTxWIDTH"),
        command->add_option("--interpolation", settings.interpolation, "By default bilinear")
            ->check(CLI::IsMember({"nearest", "bilinear", "bicubic"})),
        command->add_flag("--antialias", settings.antialias, "When resizing"),
        command->add_flag("--nhwc", settings.nhwc, "The shape has its channels last")})
    setting->needs(op)->group("With --op");
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Runs, inspects and times neural networks.", "tenon");
  app.set_version_flag("--version", "tenon " + std::to_string(TENON_VERSION_MAJOR) + '.' +
                                        std::to_string(TENON_VERSION_MINOR) + '.' +
                                        std::to_string(TENON_VERSION_PATCH));
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return cli::printable(error.what()) + "\nRun with --help for more information.\n";
  });
  cli::SharedFlags flags;

  cli::RunArguments run;
  CLI::App* command = add_command(app, "run", "Run a model on .npy tensors or pictures", flags);
  add_model(command, run.model, flags)->required();
  add_repeated(command, "--input", run.inputs, "Once for each input: a .npy file, or a JPEG, PNG or BMP")
      ->type_name("[NAME=]FILE");
  add_picture_settings(command, run);
  command->add_option("--output-dir", run.output_dir, "Gets output_0.npy, output_1.npy and so on")->required();
  command->callback([&] { cli::run(flags, run); });

  cli::ClassifyArguments classify;
  command = add_command(app, "classify", "Name what a photo shows", flags);
  add_picture(command, classify, flags);
  command->add_option("--top", classify.top, "How many classes to list; by default 5")->check(CLI::Range(1, 1000000));
  command->callback([&] { cli::classify(flags, classify); });

  cli::DetectArguments detect;
  command = add_command(app, "detect", "Find the objects in a photo, with a YOLO, SSD or EfficientDet", flags);
  add_picture(command, detect, flags);
  add_detection(command, detect);
  command->callback([&] { cli::detect(flags, detect); });

  cli::SegmentArguments segment;
  command = add_command(app, "segment", "Find the class of each pixel of a photo", flags);
  add_picture(command, segment, flags);
  command
      ->add_option("--mask", segment.mask,
                   "Write each pixel's class as its gray level, as .png or .bmp; a folder for several")
      ->type_name("FILE");
  command->add_option("--draw", segment.drawn, "Write the photo with the classes over it; a folder for several")
      ->type_name("FILE");
  command->callback([&] { cli::segment(flags, segment); });

  cli::InspectArguments inspect;
  command = add_command(app, "inspect", "List a model's layers, and what runs each", flags);
  add_model(command, inspect.model, flags)->required();
  add_random_weights(command, flags);
  add_shapes(command, inspect.shapes);
  command->callback([&] { cli::inspect(flags, inspect); });

  cli::BenchArguments bench;
  command =
      add_command(app, "bench", "Time models, devices or thread counts, in turns, on random input", flags, &bench);
  add_model(command, bench.models, flags);
  add_random_weights(command, flags);
  add_shapes(command, bench.shapes);
  add_timing(command, bench);
  add_single_op(command, bench);
  command->callback([&] {
    if (bench.models.empty() && bench.ops.empty()) throw CLI::RequiredError("MODEL or --op");
    cli::bench(flags, bench);
  });

  cli::CheckArguments check;
  command =
      add_command(app, "check", "Compare a device with the reference: each kernel, or each layer of a model", flags);
  add_model(command, check.model, flags);
  add_random_weights(command, flags);
  add_shapes(command, check.shapes);
  command->callback([&] { cli::check(flags, check); });

  cli::QuantizeArguments quantize;
  command = add_command(app, "quantize", "Make an int8 model from a float one and some samples", flags);
  add_quantization(command, quantize);
  add_limits(command, flags.limits);
  command->callback([&] { cli::quantize(flags, quantize); });

  add_command(app, "devices", "List what can run here, and why the rest cannot", flags)->callback([&] {
    cli::devices(flags);
  });

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? success : bad_usage;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return bad_usage;
  }
  if (std::cout.flush()) return success;
  std::cerr << "tenon: cannot write to standard output\n";
  return bad_input;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return parse_and_run(argc, argv);
  } catch (const std::bad_alloc&) {
    std::cerr << "tenon: out of memory\n";
  } catch (const std::exception& error) {
    cli::note(std::string("tenon: ") + error.what());
  }
  return bad_input;
}

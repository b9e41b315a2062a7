// Each command, as a function of its parsed arguments. Results go to standard output.
#pragma once

#include <optional>
#include <string>
#include <tenon/tenon.hpp>
#include <vector>

#include "photo.hpp"

namespace cli {

struct SharedFlags {
  std::string device = "cpu";
  int threads = 0;
  std::string cores;
  std::string precision = "fp32";
  bool json = false;
  std::optional<double> tuning_seconds;
  bool allow_cpu_fallback = false;
  std::uint64_t memory_budget = 0;

  // How to load a model.
  std::string weights;
  bool random_weights = false, float_activations = false;
  std::vector<std::string> outputs, starts;
  std::string bundled_model;
  tenon::ModelLimits limits;
};

struct PictureArguments {
  std::string model, labels;
  std::vector<std::string> images;  ///< files or folders
  std::vector<double> mean, deviation;
  std::vector<std::string> shapes;
  std::string pixels;  ///< the name of a convention
  std::optional<tenon::Fit> fit;
  std::optional<tenon::PixelFormat> channels;
  PhotoOptions photo;
};

struct RunArguments : PictureArguments {
  std::vector<std::string> inputs;
  std::string output_dir;
};
void run(const SharedFlags& flags, const RunArguments& arguments);

struct ClassifyArguments : PictureArguments {
  int top = 5;
};
void classify(const SharedFlags& flags, const ClassifyArguments& arguments);

struct DetectArguments : PictureArguments {
  float threshold = 0.25F, iou = 0.45F;
  int top = 300;
  std::vector<std::string> anchors;
  std::optional<tenon::YoloStyle> style;
  std::string drawn;
};
void detect(const SharedFlags& flags, const DetectArguments& arguments);

struct SegmentArguments : PictureArguments {
  std::string mask, drawn;
};
void segment(const SharedFlags& flags, const SegmentArguments& arguments);

struct QuantizeArguments : PictureArguments {
  std::string calibration, output;
  std::vector<std::string> kept;
};
void quantize(const SharedFlags& flags, const QuantizeArguments& arguments);

struct InspectArguments {
  std::string model;
  std::vector<std::string> shapes;
};
void inspect(const SharedFlags& flags, const InspectArguments& arguments);

/// The settings of an operation that is timed by itself. Empty ones have their defaults.
struct OpArguments {
  std::string kernel, stride, padding, size, interpolation = "bilinear";
  std::string type = "float32", to = "float32";
  std::vector<std::string> each_n;
  int filters = 0, groups = 1, axis = -1;
  bool nhwc = false, antialias = false;
};

std::vector<std::string> operation_names();
std::vector<std::string> type_names();

struct BenchArguments {
  std::vector<std::string> models, ops, shapes, devices = {"cpu"};
  OpArguments op;
  std::vector<int> threads;
  std::optional<double> seconds;
  int streams = 1;
  bool sweep = false, profile = false, csv = false;
  std::string trace;
};
void bench(const SharedFlags& flags, const BenchArguments& arguments);

struct CheckArguments {
  std::string model;  ///< empty to check the kernels
  std::vector<std::string> shapes;
};
void check(const SharedFlags& flags, const CheckArguments& arguments);

void devices(const SharedFlags& flags);

}  // namespace cli

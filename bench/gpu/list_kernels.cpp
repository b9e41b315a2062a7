// Lists the kernels that Tenon would compile for typical layers on a recorded device, and writes their sources as its
// driver would get them.
//
// usage: list-kernels TRAITS_FILE vulkan|opencl FOLDER [VARIANT]
// A line is: layer, numbers, sizes, algorithm, kernel, file, build options, subgroup size and constants, between tabs.
#include <iostream>
#include <tenon/gpu/opencl/sources.hpp>
#include <tenon/gpu/vulkan/modules.hpp>

#include "../../tests/gpus/paper_gpu.hpp"
#include "../../tests/gpus/traits_file.hpp"

namespace {

using namespace recorded;  // NOLINT(google-build-using-namespace)

constexpr std::pair<const char*, Layer> layers[] = {
    {"convolution", {224, 128, 256, 3, 2}},       {"GEMM", {64, 1024, 1024, 1}},
    {"small convolution", {28, 256, 256, 3, 2}},  {"shallow 1x1", {56, 32, 144, 1}},
    {"first layer", {224, 3, 32, 3, 2}},          {"Winograd", {56, 64, 64, 3}},
    {"depthwise 3x3", {56, 144, 144, 3, 1, 144}}, {"depthwise 5x5", {56, 144, 144, 5, 2, 144}},
    {"classifier", {1, 1280, 1000, 1}},
};

std::string write_source(const PaperShader& shader, bool is_vulkan, const std::string& folder) {
  const std::string name = source_names[static_cast<int>(shader.source)];
  if (!is_vulkan) {
    const std::string code = opencl::text_of(shader.source, shader.constants);
    std::string path = text(folder, '/', name, '-', fingerprint(code), ".cl");
    std::ofstream(path) << code;
    return path;
  }
  const std::vector<std::uint32_t> words = vulkan::spirv_of(shader.source);
  std::string path = text(folder, '/', name, ".spv");
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(words.data()), static_cast<std::streamsize>(4 * words.size()));
  return path;
}

void list_kernels(const std::vector<std::string>& arguments) {
  if (arguments.size() < 3) fail("usage: list-kernels TRAITS_FILE vulkan|opencl FOLDER [VARIANT]");
  const bool is_vulkan = arguments[1] == "vulkan";
  Hardware hardware = vulkan::hardware_of(read_traits(arguments[0]));
  if (!is_vulkan) {
    hardware.extras.matrices = {};
    if (hardware.family == Family::nvidia) hardware.driver = "OpenCL 3.0 CUDA";
  }
  for (const auto& [name, layer] : layers) {
    for (const tenon::DataType type : {tenon::DataType::float32, tenon::DataType::float16, tenon::DataType::int8}) {
      for (const Sizes sizes : {Sizes::fixed, Sizes::open}) {
        const PaperGpu::Planned planned =
            PaperGpu(hardware, type, arguments.size() > 3 ? arguments[3] : "").plan(layer, sizes);
        for (const Dispatch& dispatch : planned.dispatches) {
          if (dispatch.first_group > 0) continue;
          const auto& shader = static_cast<const PaperShader&>(*dispatch.shader);
          const Index subgroup =
              shader.source == Source::product_by_matrices ? hardware.extras.matrices.subgroup_size : 0;
          std::cout << name << '\t' << type << '\t' << (sizes == Sizes::fixed ? "fixed" : "open") << '\t'
                    << planned.algorithm << '\t' << source_names[static_cast<int>(shader.source)] << '\t'
                    << write_source(shader, is_vulkan, arguments[2]) << '\t'
                    << opencl::build_options(hardware, shader.constants) << '\t' << subgroup << '\t'
                    << comma_separated(vulkan::all_constants(shader.constants, hardware)) << '\n';
        }
      }
    }
  }
}

}  // namespace

int main(int argc, char** argv) try { list_kernels({argv + 1, argv + argc}); } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

// Asks the first Vulkan device for its traits or, given a module, what its compiler makes of that. Nothing is run, so
// the driver may sit on one of Mesa's stand-ins for a kernel driver.
//
// usage: ask-driver [MODULE.spv SUBGROUP_SIZE CONSTANT...]
// For a module it prints a line of "name=value" for each statistic, an empty line, and the machine code. Or it prints
// "refused".
#include <iostream>
#include <iterator>
#include <tenon/gpu/library.hpp>

#include "../../tests/gpus/traits_file.hpp"

namespace {

using namespace tenon::detail;               // NOLINT(google-build-using-namespace)
using namespace tenon::detail::gpu;          // NOLINT(google-build-using-namespace)
using namespace tenon::detail::gpu::vulkan;  // NOLINT(google-build-using-namespace)

#define FUNCTION_OF(vk, name) reinterpret_cast<PFN_##name>((vk).find(#name))

VkDevice open_device(const Instance& vk, VkPhysicalDevice physical, const Extras& extras) {
  FeatureChain features(extras.half_arithmetic, extras.dot_products, bool(extras.matrices));
  features.extensions.push_back("VK_KHR_pipeline_executable_properties");
  VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR, features.first, VK_TRUE};
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
  auto create = info<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
  create.pNext = &statistics;
  create.queueCreateInfoCount = 1;
  create.pQueueCreateInfos = &queue;
  create.enabledExtensionCount = static_cast<std::uint32_t>(features.extensions.size());
  create.ppEnabledExtensionNames = features.extensions.data();
  VkDevice device = VK_NULL_HANDLE;
  check(vk.vkCreateDevice(physical, &create, nullptr, &device), "opening the device");
  return device;
}

/// That of gpu/vulkan/driver.hpp.
VkPipelineLayout make_layout(const Instance& vk, VkDevice device) {
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  for (std::uint32_t i = 0; i <= buffer_count; ++i)
    bindings.push_back({i, i < buffer_count ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER : VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1,
                        VK_SHADER_STAGE_COMPUTE_BIT, nullptr});
  const VkDescriptorSetLayoutCreateInfo set{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0,
                                            buffer_count + 1, bindings.data()};
  VkDescriptorSetLayout set_layout = VK_NULL_HANDLE;
  check(vk.vkCreateDescriptorSetLayout(device, &set, nullptr, &set_layout), "making a layout");
  const VkPushConstantRange first_group{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(std::int32_t)};
  const VkPipelineLayoutCreateInfo create{
      VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &set_layout, 1, &first_group};
  VkPipelineLayout layout = VK_NULL_HANDLE;
  check(vk.vkCreatePipelineLayout(device, &create, nullptr, &layout), "making a layout");
  return layout;
}

VkPipeline compile(const Instance& vk, VkDevice device, const std::vector<std::string>& arguments) {
  std::ifstream file(arguments[0], std::ios::binary);
  const std::vector<char> bytes(std::istreambuf_iterator<char>(file), {});
  const VkShaderModuleCreateInfo code{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, bytes.size(),
                                      reinterpret_cast<const std::uint32_t*>(bytes.data())};
  VkShaderModule module = VK_NULL_HANDLE;
  check(vk.vkCreateShaderModule(device, &code, nullptr, &module), "loading the module");

  Constants constants;
  std::vector<VkSpecializationMapEntry> entries;
  for (std::uint32_t number = 0; number + 2 < arguments.size(); ++number) {
    constants.push_back(std::stoi(arguments[number + 2]));
    entries.push_back({number, 4 * number, 4});
  }
  const VkSpecializationInfo specialization{static_cast<std::uint32_t>(entries.size()), entries.data(),
                                            4 * constants.size(), constants.data()};
  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfoEXT subgroups{
      VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO_EXT, nullptr,
      static_cast<std::uint32_t>(std::stoi(arguments[1]))};
  auto create = info<VkComputePipelineCreateInfo>(VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO);
  create.flags =
      VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR | VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR;
  create.stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  nullptr,
                  0,
                  VK_SHADER_STAGE_COMPUTE_BIT,
                  module,
                  "main",
                  &specialization};
  if (subgroups.requiredSubgroupSize > 0) {
    create.stage.pNext = &subgroups;
    create.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT;
  }
  create.layout = make_layout(vk, device);
  VkPipeline pipeline = VK_NULL_HANDLE;
  return vk.vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &create, nullptr, &pipeline) == VK_SUCCESS
             ? pipeline
             : VK_NULL_HANDLE;
}

void describe(const Instance& vk, VkDevice device, VkPipeline pipeline) {
  if (!pipeline) return static_cast<void>(std::cout << "refused\n");
  const VkPipelineExecutableInfoKHR executable{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, nullptr, pipeline, 0};
  std::vector statistics(64,
                         info<VkPipelineExecutableStatisticKHR>(VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR));
  auto count = static_cast<std::uint32_t>(statistics.size());
  check(FUNCTION_OF(vk, vkGetPipelineExecutableStatisticsKHR)(device, &executable, &count, statistics.data()),
        "asking");
  for (std::uint32_t i = 0; i < count; ++i) std::cout << statistics[i].name << '=' << statistics[i].value.i64 << '\n';

  std::vector<std::string> texts(8, std::string(8 << 20, '\0'));
  std::vector<VkPipelineExecutableInternalRepresentationKHR> forms;
  for (std::string& room : texts) {
    forms.push_back(info<VkPipelineExecutableInternalRepresentationKHR>(
        VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INTERNAL_REPRESENTATION_KHR));
    forms.back().dataSize = room.size() - 1;
    forms.back().pData = room.data();
  }
  count = static_cast<std::uint32_t>(forms.size());
  check(FUNCTION_OF(vk, vkGetPipelineExecutableInternalRepresentationsKHR)(device, &executable, &count, forms.data()),
        "asking");
  const std::string& machine_code = texts[std::max(count, 1U) - 1];
  std::cout << '\n' << machine_code.substr(0, machine_code.find('\0'));
}

}  // namespace

int main(int argc, char** argv) try {
  const Instance vk(
      reinterpret_cast<PFN_vkGetInstanceProcAddr>(Library("libvulkan.so.1").find("vkGetInstanceProcAddr")));
  VkPhysicalDevice physical =
      query_list<VkPhysicalDevice>([&](auto... rest) { vk.vkEnumeratePhysicalDevices(vk.handle(), rest...); }).at(0);
  const Traits traits = traits_of(vk, physical);
  if (argc < 3) {
    recorded::write_traits(std::cout, traits);
  } else {
    VkDevice device = open_device(vk, physical, traits.extras);
    describe(vk, device, compile(vk, device, {argv + 1, argv + argc}));
  }
  std::cout.flush();
  std::_Exit(0);  // the stand-ins cannot tear a device down
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

// The features above Vulkan 1.0 that Tenon can use: how to ask for them, and how to switch them on.
#pragma once

#include "tenon/gpu/vulkan/instance.hpp"

namespace tenon::detail::gpu::vulkan {

// The structs of VK_KHR_cooperative_matrix, which is newer than the headers of many systems.

struct CooperativeMatrixFeatures {
  VkStructureType type = static_cast<VkStructureType>(1000506000);
  void* next = nullptr;
  VkBool32 cooperative_matrix = VK_FALSE, robust_buffer_access = VK_FALSE;
};

struct CooperativeMatrixProperties {
  static constexpr std::uint32_t float16 = 0, float32 = 1, subgroup_scope = 3;

  VkStructureType type = static_cast<VkStructureType>(1000506001);
  void* next = nullptr;
  std::uint32_t rows = 0, columns = 0, depth = 0;
  std::uint32_t a_type = 0, b_type = 0, addend_type = 0, result_type = 0;
  VkBool32 saturates = VK_FALSE;
  std::uint32_t scope = 0;
};

/// A chain of the structs for some extras, with their features on, and the extensions that those belong to.
class FeatureChain {
 public:
  TENON_SETUP FeatureChain(bool half_arithmetic, bool dot_products, bool matrices) {
    halves_.shaderFloat16 = dots_.shaderIntegerDotProduct = matrices_.cooperative_matrix = VK_TRUE;
    model_.vulkanMemoryModel = model_.vulkanMemoryModelDeviceScope = VK_TRUE;
    subgroups_.subgroupSizeControl = subgroups_.computeFullSubgroups = VK_TRUE;
    if (half_arithmetic) add(&halves_, halves_.pNext, half_extension);
    if (dot_products) add(&dots_, dots_.pNext, dot_extension);
    if (!matrices) return;
    add(&matrices_, matrices_.next, matrix_extension);
    add(&model_, model_.pNext, nullptr);  // these two are part of Vulkan 1.3
    add(&subgroups_, subgroups_.pNext, nullptr);
  }
  FeatureChain(const FeatureChain&) = delete;
  FeatureChain& operator=(const FeatureChain&) = delete;

  static constexpr const char* half_extension = "VK_KHR_shader_float16_int8";
  static constexpr const char* dot_extension = "VK_KHR_shader_integer_dot_product";
  static constexpr const char* matrix_extension = "VK_KHR_cooperative_matrix";

  void* first = nullptr;
  std::vector<const char*> extensions;

  // What a query has left in those structs that are in the chain.
  bool has_half_arithmetic() const { return halves_.shaderFloat16; }
  bool has_dot_products() const { return dots_.shaderIntegerDotProduct; }
  bool has_matrices() const {
    return matrices_.cooperative_matrix && model_.vulkanMemoryModel && model_.vulkanMemoryModelDeviceScope &&
           subgroups_.subgroupSizeControl && subgroups_.computeFullSubgroups;
  }

 private:
  void add(void* features, void*& next, const char* extension) {
    next = std::exchange(first, features);
    if (extension) extensions.push_back(extension);
  }

  VkPhysicalDeviceShaderFloat16Int8FeaturesKHR halves_ =
      info<decltype(halves_)>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES_KHR);
  VkPhysicalDeviceShaderIntegerDotProductFeaturesKHR dots_ =
      info<decltype(dots_)>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES_KHR);
  VkPhysicalDeviceVulkanMemoryModelFeaturesKHR model_ =
      info<decltype(model_)>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES_KHR);
  VkPhysicalDeviceSubgroupSizeControlFeaturesEXT subgroups_ =
      info<decltype(subgroups_)>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT);
  CooperativeMatrixFeatures matrices_;
};

/// The largest shape of halves with float sums that the kernel's tiles are multiples of. Absent if there is none.
TENON_SETUP MatrixShape matrix_shape_of(const Instance& vk, VkPhysicalDevice physical) {
  auto control = info<VkPhysicalDeviceSubgroupSizeControlPropertiesEXT>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES_EXT);
  auto all = info<VkPhysicalDeviceProperties2KHR>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2_KHR);
  all.pNext = &control;
  vk.get_more_properties(physical, &all);
  if ((control.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) == 0) return {};
  // Intel's matrix units take subgroups of its least width. Others are at their best at 32, if they have that.
  const std::uint32_t width = all.properties.vendorID == 0x8086
                                  ? control.minSubgroupSize
                                  : std::clamp(32U, control.minSubgroupSize, control.maxSubgroupSize);

  using Properties = CooperativeMatrixProperties;
  const auto query = reinterpret_cast<VkResult(VKAPI_PTR*)(VkPhysicalDevice, std::uint32_t*, Properties*)>(
      vk.find("vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
  const auto suits = [](std::uint32_t side) { return side == 8 || side == 16 || side == 32; };
  MatrixShape best;
  for (const Properties& one : query_list<Properties>([&](auto... rest) { query(physical, rest...); })) {
    const bool has_types = one.a_type == Properties::float16 && one.b_type == Properties::float16 &&
                           one.addend_type == Properties::float32 && one.result_type == Properties::float32;
    if (has_types && one.scope == Properties::subgroup_scope && suits(one.rows) && suits(one.columns) &&
        suits(one.depth) && one.rows * one.columns * one.depth > best.rows * best.columns * best.depth)
      best = {one.rows, one.columns, one.depth, width};
  }
  return best;
}

TENON_SETUP bool has_extension(const Instance& vk, VkPhysicalDevice physical, const char* name) {
  return has_extension(name,
                       [&](auto... rest) { vk.vkEnumerateDeviceExtensionProperties(physical, nullptr, rest...); });
}

/// Every driver of Vulkan 1.3 offers them, but many only imitate them, in more registers than Tenon's own way takes.
TENON_SETUP bool has_fast_dot_products(const Instance& vk, VkPhysicalDevice physical) {
  auto dots = info<VkPhysicalDeviceShaderIntegerDotProductPropertiesKHR>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES_KHR);
  auto all = info<VkPhysicalDeviceProperties2KHR>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2_KHR);
  all.pNext = &dots;
  vk.get_more_properties(physical, &all);
  return dots.integerDotProduct4x8BitPackedSignedAccelerated ||
         all.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
}

TENON_SETUP Extras extras_of(const Instance& vk, VkPhysicalDevice physical, std::uint32_t device_version) {
  if (!vk.get_more_features) return {};
  const bool halves = has_extension(vk, physical, FeatureChain::half_extension);
  const bool dots = has_extension(vk, physical, FeatureChain::dot_extension) && has_fast_dot_products(vk, physical);
  const bool matrices = halves && std::min(vk.version, device_version) >= Instance::version_1_3 &&
                        has_extension(vk, physical, FeatureChain::matrix_extension);
  FeatureChain chain(halves, dots, matrices);
  auto all = info<VkPhysicalDeviceFeatures2KHR>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2_KHR);
  all.pNext = chain.first;
  vk.get_more_features(physical, &all);
  Extras extras{halves && chain.has_half_arithmetic(), dots && chain.has_dot_products()};
  if (matrices && extras.half_arithmetic && chain.has_matrices()) extras.matrices = matrix_shape_of(vk, physical);
  return extras;
}

}  // namespace tenon::detail::gpu::vulkan

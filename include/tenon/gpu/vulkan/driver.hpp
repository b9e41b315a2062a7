// One Vulkan device. Every kernel has the same layout: four buffers, its parameters in a
// uniform buffer, and its first work-group as a push constant.
#pragma once

#include "tenon/gpu/memory_pool.hpp"
#include "tenon/gpu/vulkan/modules.hpp"
#include "tenon/gpu/vulkan/queue.hpp"

namespace tenon::detail::gpu::vulkan {

TENON_LAZY class VulkanDriver final : public Driver {
 public:
  VulkanDriver(const DevicePtr& device, const Hardware& hardware)
      : device_(device), vk_(device->vk), hardware_(hardware) {
    VkDescriptorSetLayoutBinding bindings[binding_count];
    for (std::uint32_t i = 0; i < binding_count; ++i)
      bindings[i] = {i, type_of(i), 1, VK_SHADER_STAGE_COMPUTE_BIT, nullptr};
    auto set = info<VkDescriptorSetLayoutCreateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO);
    set.bindingCount = binding_count;
    set.pBindings = bindings;
    set_layout_ = {device, vk_.vkCreateDescriptorSetLayout, set, vk_.vkDestroyDescriptorSetLayout,
                   "opening the device"};
    const VkPushConstantRange first_group{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(std::int32_t)};
    auto layout = info<VkPipelineLayoutCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO);
    layout.setLayoutCount = layout.pushConstantRangeCount = 1;
    layout.pSetLayouts = &set_layout_.get();
    layout.pPushConstantRanges = &first_group;
    layout_ = {device, vk_.vkCreatePipelineLayout, layout, vk_.vkDestroyPipelineLayout, "opening the device"};
  }

  MemoryPtr allocate(Index bytes) override {
    const MemoryUse use = hardware_.unified_memory ? MemoryUse::mapped_tensors : MemoryUse::tensors;
    return std::make_shared<VulkanMemory<>>(device_, bytes, use);
  }
  MemoryPtr borrow(std::uint64_t handle, Index bytes) override {
    return std::make_shared<VulkanMemory<>>(bit_cast<VkBuffer>(handle), bytes);
  }
  std::uint64_t handle_of(const MemoryPtr& memory) const override {
    return bit_cast<std::uint64_t>(VulkanMemory<>::of(memory).buffer());
  }

  std::string source_text(Source source) const override {
    const PackedModule& packed = *packed_modules[static_cast<int>(source)];
    return {packed.deflated, packed.deflated_size};
  }

  /// The binary is a pipeline cache with this one pipeline in it. A driver ignores one that is not its own.
  Compiled compile(Source source, const Constants& constants, const std::string& binary) override {
    constexpr const char* doing = "compiling a kernel";
    auto code = info<VkShaderModuleCreateInfo>(VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
    const std::vector<std::uint32_t> words = spirv_of(source);
    code.pCode = words.data();
    code.codeSize = words.size() * sizeof words[0];
    const Owned<VkShaderModule> module(device_, vk_.vkCreateShaderModule, code, vk_.vkDestroyShaderModule, doing);
    auto contents = info<VkPipelineCacheCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO);
    contents.initialDataSize = binary.size();
    contents.pInitialData = binary.data();
    const Owned<VkPipelineCache> cache(device_, vk_.vkCreatePipelineCache, contents, vk_.vkDestroyPipelineCache, doing);

    constexpr std::uint32_t word = sizeof(std::int32_t);
    const Constants values = all_constants(constants, hardware_);
    std::vector<VkSpecializationMapEntry> entries;
    for (std::uint32_t number = 0; number < values.size(); ++number) entries.push_back({number, number * word, word});
    const VkSpecializationInfo specialization{static_cast<std::uint32_t>(entries.size()), entries.data(),
                                              values.size() * word, values.data()};
    auto create = info<VkComputePipelineCreateInfo>(VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO);
    create.stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                    nullptr,
                    0,
                    VK_SHADER_STAGE_COMPUTE_BIT,
                    module.get(),
                    "main",
                    &specialization};
    auto subgroups = info<VkPipelineShaderStageRequiredSubgroupSizeCreateInfoEXT>(
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO_EXT);
    if (source == Source::product_by_matrices) {
      subgroups.requiredSubgroupSize = static_cast<std::uint32_t>(hardware_.extras.matrices.subgroup_size);
      create.stage.pNext = &subgroups;
      create.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT;
    }
    create.layout = layout_.get();
    VkPipeline pipeline = VK_NULL_HANDLE;
    if (const VkResult status =
            vk_.vkCreateComputePipelines(device_->handle, cache.get(), 1, &create, nullptr, &pipeline))
      return {nullptr, text("the Vulkan driver could not compile the kernel '", source_names[static_cast<int>(source)],
                            "' (error ", static_cast<int>(status), "): update the driver, or use another device")};
    auto shader = std::make_shared<VulkanShader>();
    shader->pipeline = {device_, pipeline, vk_.vkDestroyPipeline};
    shader->group_size = constants[0];
    return {shader, "", !binary.empty(), binary.empty() ? contents_of(cache) : ""};
  }

  std::shared_ptr<Stream> make_queue() override { return std::make_shared<VulkanQueue<>>(device_, queues_made_++); }

  RecordingPtr record(std::vector<Dispatch> dispatches) override {
    return record(std::move(dispatches), VK_NULL_HANDLE);
  }

  std::vector<double> time(const std::vector<Dispatch>& dispatches) override {
    constexpr const char* doing = "timing kernels";
    const std::uint32_t timestamp_bits = device_->traits.families[device_->family].timestampValidBits;
    const double seconds_per_tick = 1e-9 * device_->traits.properties.limits.timestampPeriod;
    if (timestamp_bits == 0) fail("this Vulkan device has no clock to time kernels with: profile with OpenCL");
    auto create = info<VkQueryPoolCreateInfo>(VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO);
    create.queryType = VK_QUERY_TYPE_TIMESTAMP;
    create.queryCount = static_cast<std::uint32_t>(2 * dispatches.size());
    const Owned<VkQueryPool> pool(device_, vk_.vkCreateQueryPool, create, vk_.vkDestroyQueryPool, doing);
    VulkanQueue<> queue(device_, 0);
    queue.submit(record(dispatches, pool.get()));
    queue.wait();
    std::vector<std::uint64_t> ticks(create.queryCount);
    check(vk_.vkGetQueryPoolResults(device_->handle, pool.get(), 0, create.queryCount, ticks.size() * sizeof ticks[0],
                                    ticks.data(), sizeof ticks[0], VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
          doing);
    const std::uint64_t valid = ~std::uint64_t{0} >> (64 - timestamp_bits);
    std::vector<double> seconds;
    for (std::size_t i = 0; i < ticks.size(); i += 2)
      seconds.push_back(static_cast<double>((ticks[i + 1] - ticks[i]) & valid) * seconds_per_tick);
    return seconds;
  }

 private:
  static constexpr std::uint32_t binding_count = buffer_count + 1;

  struct VulkanShader : Shader {
    Owned<VkPipeline> pipeline;
  };

  static VkDescriptorType type_of(std::uint32_t binding) {
    return binding < buffer_count ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER : VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
  }

  /// With `timestamps`, one is written before each dispatch and one after it.
  RecordingPtr record(std::vector<Dispatch> dispatches, VkQueryPool timestamps) {
    auto recording = std::make_shared<VulkanRecording<>>(device_, std::move(dispatches));
    const auto count = static_cast<std::uint32_t>(recording->dispatches.size());
    recording->parameters = parameter_pool_.take(count * Parameters::capacity, [&](Index bytes) {
      return std::make_shared<VulkanMemory<>>(device_, bytes, MemoryUse::parameters);
    });
    const VkDescriptorPoolSize sizes[] = {{type_of(0), count * (binding_count - 1)},
                                          {type_of(binding_count - 1), count}};
    auto pool = info<VkDescriptorPoolCreateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO);
    pool.maxSets = count;
    pool.poolSizeCount = 2;
    pool.pPoolSizes = sizes;
    recording->sets = {device_, vk_.vkCreateDescriptorPool, pool, vk_.vkDestroyDescriptorPool, "recording commands"};

    VkCommandBuffer commands = VK_NULL_HANDLE;
    for (std::uint32_t i = 0; i < count; ++i) {
      const Dispatch& dispatch = recording->dispatches[i];
      if (!commands) commands = recording->commands.begin();
      if (i == 0) recording->commands.barrier_before_work();
      if (i == 0 && timestamps) vk_.vkCmdResetQueryPool(commands, timestamps, 0, 2 * count);
      if (i > 0 && dispatch.waits) recording->commands.barrier_between_kernels();
      const Region parameters{recording->parameters, i * Parameters::capacity, Parameters::capacity};
      VulkanMemory<>::of(parameters.memory).write(dispatch.parameters.bytes, parameters.offset, parameters.bytes);
      VkDescriptorSet set = describe(recording->sets.get(), dispatch, parameters);
      vk_.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                            static_cast<const VulkanShader&>(*dispatch.shader).pipeline.get());
      vk_.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_.get(), 0, 1, &set, 0, nullptr);
      vk_.vkCmdPushConstants(commands, layout_.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof dispatch.first_group,
                             &dispatch.first_group);
      if (timestamps) vk_.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps, 2 * i);
      vk_.vkCmdDispatch(commands, static_cast<std::uint32_t>(dispatch.groups), 1, 1);
      if (timestamps) vk_.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps, 2 * i + 1);
      if (!dispatch.ends_submission) continue;
      if (i + 1 == count) recording->commands.barrier_after_work();
      recording->commands.end();
      commands = VK_NULL_HANDLE;
    }
    return recording;
  }

  std::string contents_of(const Owned<VkPipelineCache>& cache) const {
    std::size_t size = 0;
    if (vk_.vkGetPipelineCacheData(device_->handle, cache.get(), &size, nullptr) != VK_SUCCESS) return "";
    std::string contents(size, '\0');
    return vk_.vkGetPipelineCacheData(device_->handle, cache.get(), &size, contents.data()) == VK_SUCCESS
               ? contents.substr(0, size)
               : "";
  }

  VkDescriptorSet describe(VkDescriptorPool pool, const Dispatch& dispatch, const Region& parameters) const {
    auto allocate = info<VkDescriptorSetAllocateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO);
    allocate.descriptorPool = pool;
    allocate.descriptorSetCount = 1;
    allocate.pSetLayouts = &set_layout_.get();
    VkDescriptorSet set = VK_NULL_HANDLE;
    check(vk_.vkAllocateDescriptorSets(device_->handle, &allocate, &set), "recording commands");
    VkDescriptorBufferInfo ranges[binding_count];
    VkWriteDescriptorSet writes[binding_count];
    for (std::uint32_t i = 0; i < binding_count; ++i) {
      const Region& region = i < buffer_count ? dispatch.buffers[i] : parameters;
      ranges[i] = {VulkanMemory<>::of(region.memory).buffer(), static_cast<VkDeviceSize>(region.offset),
                   static_cast<VkDeviceSize>(region.bytes)};
      writes[i] = {
          VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set, i, 0, 1, type_of(i), nullptr, &ranges[i], nullptr};
    }
    vk_.vkUpdateDescriptorSets(device_->handle, binding_count, writes, 0, nullptr);
    return set;
  }

  DevicePtr device_;
  const Instance& vk_;
  Hardware hardware_;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  MemoryPool<> parameter_pool_;
  std::size_t queues_made_ = 0;
};

}  // namespace tenon::detail::gpu::vulkan

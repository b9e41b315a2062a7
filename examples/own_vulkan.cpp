// Tenon on an application's own Vulkan device. The application fills a buffer with a camera's frame, Tenon turns that
// into a network's input and runs the network, and the application copies the scores on. No data passes through the
// host, and nothing waits but the application, at the very end.
//
// Usage: own-vulkan MODEL, for a model of grey 28 by 28 images such as examples/digits/digits.onnx
#include <cstdio>
#include <stdexcept>
#include <tenon/tenon.hpp>
#include <tenon/vulkan.hpp>
#include <vector>

namespace {

void check(VkResult status) {
  if (status < VK_SUCCESS) throw std::runtime_error("Vulkan failed with error " + std::to_string(status));
}

template <class Info>
Info info(VkStructureType type) {
  Info value{};
  value.sType = type;
  return value;
}

/// What a renderer or a camera pipeline has already.
class Application {
 public:
  Application() {
    const auto instance = info<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
    check(vkCreateInstance(&instance, nullptr, &own.instance));
    std::uint32_t count = 1;
    check(vkEnumeratePhysicalDevices(own.instance, &count, &own.physical_device));
    if (count == 0) throw std::runtime_error("there is no Vulkan device");

    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, own.queue_family, 1, &priority};
    auto device = info<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
    device.queueCreateInfoCount = 1;
    device.pQueueCreateInfos = &queue;
    check(vkCreateDevice(own.physical_device, &device, nullptr, &own.device));
    vkGetDeviceQueue(own.device, own.queue_family, 0, &own.queue);
    const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0, own.queue_family};
    check(vkCreateCommandPool(own.device, &pool, nullptr, &pool_));
  }
  ~Application() {
    vkDeviceWaitIdle(own.device);
    for (VkBuffer buffer : buffers_) vkDestroyBuffer(own.device, buffer, nullptr);
    for (VkDeviceMemory memory : memories_) vkFreeMemory(own.device, memory, nullptr);
    vkDestroyCommandPool(own.device, pool_, nullptr);
    vkDestroyDevice(own.device, nullptr);
    vkDestroyInstance(own.instance, nullptr);
  }
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;

  /// With `mapped`, the host can read it.
  VkBuffer make_buffer(VkDeviceSize bytes, void** mapped = nullptr) {
    auto create = info<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
    create.size = bytes;
    create.usage =
        VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    check(vkCreateBuffer(own.device, &create, nullptr, &buffers_.emplace_back()));
    VkMemoryRequirements needs{};
    vkGetBufferMemoryRequirements(own.device, buffers_.back(), &needs);
    VkPhysicalDeviceMemoryProperties types{};
    vkGetPhysicalDeviceMemoryProperties(own.physical_device, &types);
    const VkMemoryPropertyFlags wanted =
        mapped ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT : 0;
    std::uint32_t type = 0;
    while ((needs.memoryTypeBits >> type & 1) == 0 || (types.memoryTypes[type].propertyFlags & wanted) != wanted)
      ++type;
    const VkMemoryAllocateInfo allocate{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, type};
    check(vkAllocateMemory(own.device, &allocate, nullptr, &memories_.emplace_back()));
    check(vkBindBufferMemory(own.device, buffers_.back(), memories_.back(), 0));
    if (mapped) check(vkMapMemory(own.device, memories_.back(), 0, bytes, 0, mapped));
    return buffers_.back();
  }

  /// Submits what `record` writes into a command buffer.
  template <class Record>
  void submit(const Record& record) {
    const VkCommandBufferAllocateInfo allocate{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool_,
                                               VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    VkCommandBuffer commands = VK_NULL_HANDLE;
    check(vkAllocateCommandBuffers(own.device, &allocate, &commands));
    const auto begin = info<VkCommandBufferBeginInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO);
    check(vkBeginCommandBuffer(commands, &begin));
    record(commands);
    check(vkEndCommandBuffer(commands));
    auto batch = info<VkSubmitInfo>(VK_STRUCTURE_TYPE_SUBMIT_INFO);
    batch.commandBufferCount = 1;
    batch.pCommandBuffers = &commands;
    check(vkQueueSubmit(own.queue, 1, &batch, VK_NULL_HANDLE));
  }

  tenon::VulkanDevice own{vkGetInstanceProcAddr};

 private:
  VkCommandPool pool_ = VK_NULL_HANDLE;
  std::vector<VkBuffer> buffers_;
  std::vector<VkDeviceMemory> memories_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: own-vulkan MODEL");
  constexpr tenon::Index side = 56;
  tenon::Tensor<std::uint8_t> picture({side, side});
  for (tenon::Index y = 8; y < 48; ++y) std::fill_n(&picture(y, 25), 6, 255);  // a 1

  Application application;  // first, so that it outlives all that Tenon makes on it
  void* scores_on_host = nullptr;
  VkBuffer frame_buffer = application.make_buffer(picture.size()),
           score_buffer = application.make_buffer(10 * sizeof(float), &scores_on_host);

  const tenon::Context gpu = tenon::context_on(application.own);
  const tenon::Network network(gpu, tenon::load_model(argv[1]));
  const tenon::DeviceFrame frame{tenon::wrap_vulkan_buffer<std::uint8_t>(gpu, frame_buffer, picture.shape()), side,
                                 tenon::PixelFormat::gray};
  tenon::PreprocessOptions options;
  options.channels = tenon::PixelFormat::gray;

  // For each frame. The application needs no barrier of its own before or after Tenon's work.
  application.submit(
      [&](VkCommandBuffer commands) { vkCmdUpdateBuffer(commands, frame_buffer, 0, picture.size(), picture.data()); });
  const tenon::VulkanBuffer scores = tenon::vulkan_buffer_of(network.run(tenon::preprocess(frame, 28, options)));
  application.submit([&](VkCommandBuffer commands) {
    const VkBufferCopy all{scores.offset, 0, scores.size};
    vkCmdCopyBuffer(commands, scores.buffer, score_buffer, 1, &all);
    const VkMemoryBarrier for_host{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_TRANSFER_WRITE_BIT,
                                   VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &for_host, 0,
                         nullptr, 0, nullptr);
  });
  check(vkQueueWaitIdle(application.own.queue));

  const tenon::TensorView<const float> result(static_cast<const float*>(scores_on_host), {10});
  const tenon::GpuActivity activity = gpu.gpu_activity();
  std::printf("Read %d on %s, with %d transfers\n", static_cast<int>(tenon::argmax(result, 0).item()),
              gpu.gpu_name().c_str(), static_cast<int>(activity.uploads + activity.downloads));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

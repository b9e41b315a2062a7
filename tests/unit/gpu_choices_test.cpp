// What Tenon chooses for real GPUs, from the traits that their drivers gave. None of this needs a driver.
#include "../gpus/paper_gpu.hpp"
#include "../gpus/traits_file.hpp"
#include "support.hpp"

namespace recorded {
namespace {

using tenon::DataType;
using test::contains;
using vulkan::MemoryUse;

Traits traits_of(const std::string& name) { return read_traits(TENON_RECORDED_GPUS "/" + name + ".txt"); }
Hardware hardware_of(const std::string& name) { return vulkan::hardware_of(traits_of(name)); }

constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
                                visible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
                                coherent = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                                cached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

VkMemoryPropertyFlags first_choice(const Traits& traits, MemoryUse use, const vulkan::HeapUse& used = {}) {
  return traits.memory.memoryTypes[vulkan::memory_types_for(traits, use, ~0U, 1 << 20, used).at(0)].propertyFlags;
}

TEST_CASE("a discrete GPU has tensors and parameters in its own memory, and stages in the host's") {
  for (const char* name : {"ampere", "rdna2", "rdna3"}) {
    CAPTURE(name);
    const Traits traits = traits_of(name);
    CHECK(!vulkan::hardware_of(traits).unified_memory);
    CHECK(first_choice(traits, MemoryUse::tensors) == local);
    CHECK(first_choice(traits, MemoryUse::parameters) == (local | visible | coherent));
    CHECK((first_choice(traits, MemoryUse::uploads) & local) == 0);
    CHECK(first_choice(traits, MemoryUse::downloads) == (visible | coherent | cached));
    for (const std::uint32_t type : vulkan::memory_types_for(traits, MemoryUse::tensors, ~0U, 1 << 20, {}))
      CHECK((traits.memory.memoryTypes[type].propertyFlags & local) != 0);
  }
}

TEST_CASE("an integrated GPU maps its tensors, and results are read from cached memory if it has any") {
  for (const std::string name : {"renoir", "adreno", "mali", "pi5"}) {
    CAPTURE(name);
    const Traits traits = traits_of(name);
    CHECK(vulkan::hardware_of(traits).unified_memory);
    CHECK(first_choice(traits, MemoryUse::mapped_tensors) == (local | visible | coherent));
    CHECK(vulkan::has_cached_memory(traits) == (name == "renoir" || name == "adreno"));
    CHECK(((first_choice(traits, MemoryUse::downloads) & cached) != 0) == vulkan::has_cached_memory(traits));
  }
  Traits only_incoherent = traits_of("adreno");
  only_incoherent.memory.memoryTypes[1].propertyFlags = local;
  CHECK(first_choice(only_incoherent, MemoryUse::downloads) == (local | visible | cached));
}

TEST_CASE("an APU goes on in the host's heap when its own is nearly full") {
  Traits traits = traits_of("renoir");
  traits.memory.memoryHeaps[1].size = 256 << 20;
  CHECK((first_choice(traits, MemoryUse::mapped_tensors, {0, 100 << 20}) & local) != 0);
  CHECK(first_choice(traits, MemoryUse::mapped_tensors, {0, 200 << 20}) == (visible | coherent));
}

TEST_CASE("the queue family is the one that lets streams overlap") {
  for (const char* name : {"rdna2", "rdna3", "renoir"}) CHECK(vulkan::queue_family_of(traits_of(name)) == 1);
  for (const char* name : {"ampere", "adreno", "mali", "pi5"}) CHECK(vulkan::queue_family_of(traits_of(name)) == 0);
}

TEST_CASE("a buffer keeps to the limit on one allocation, and a virtual device is not taken for a discrete one") {
  CHECK(hardware_of("ampere").max_buffer_bytes == Index{1} << 31);
  Traits traits = traits_of("ampere");
  traits.properties.deviceType = VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU;
  CHECK(vulkan::hardware_of(traits).kind == Kind::integrated);
  CHECK(!vulkan::hardware_of(traits).unified_memory);
}

constexpr Layer large_layer{224, 128, 256, 3, 2};

TEST_CASE("each GPU gets the tile that suits it") {
  struct Expected {
    const char* gpu;
    DataType type;
    Sizes sizes;
    const char* algorithm;
  };
  for (const Expected& one : {Expected{"ampere", DataType::float32, Sizes::fixed, "local 128x128 by 8x8, fixed sizes"},
                              {"ampere", DataType::int8, Sizes::open, "by dot products, local 128x128"},
                              {"rdna2", DataType::float16, Sizes::open, "local 128x128"},
                              {"rdna3", DataType::float16, Sizes::open, "matrices 128x"},
                              {"rdna3", DataType::float32, Sizes::open, "local 128x128"},
                              {"renoir", DataType::float32, Sizes::open, "local 128x128"},
                              {"iris-xe", DataType::float32, Sizes::open, "local"},
                              {"adreno", DataType::float32, Sizes::open, "register 4x8 in 8x8"},
                              {"adreno", DataType::float16, Sizes::open, "register 4x8 in 8x8 in halves"},
                              {"mali", DataType::float32, Sizes::fixed, "register 3x4"},
                              {"mali", DataType::float32, Sizes::open, "register 2x4"},
                              {"pi5", DataType::int8, Sizes::fixed, "GEMM, register 2x4"}}) {
    const std::string algorithm = PaperGpu(hardware_of(one.gpu), one.type).plan(large_layer, one.sizes).algorithm;
    CAPTURE(one.gpu, algorithm);
    CHECK(contains(algorithm, one.algorithm));
    CHECK(contains(algorithm, "fixed sizes") == (one.sizes == Sizes::fixed));
  }
  Hardware with_images = hardware_of("adreno");
  with_images.extras.max_image_quads = 1 << 27;
  CHECK(contains(PaperGpu(with_images, DataType::float32).plan(large_layer, Sizes::open).algorithm, "through images"));
  CHECK(contains(PaperGpu(with_images, DataType::float32).plan({56, 32, 32, 3, 1, 32}, Sizes::open).algorithm,
                 "through images"));
}

TEST_CASE("the tuner tries both kinds of tile on every GPU") {
  for (const char* name : {"ampere", "renoir", "iris-xe", "adreno", "mali", "pi5"}) {
    for (const Index side : {64, 256, 1024, 4096}) {
      const std::vector<Tiling> all = tilings_by_promise(hardware_of(name), {1, side, side / 4, side / 4});
      CAPTURE(name, side);
      for (const Method method : {Method::registers, Method::local_memory})
        CHECK(std::any_of(all.begin(), all.begin() + Tuner<>::max_timed,
                          [&](const Tiling& one) { return one.tile.method == method; }));
    }
  }
}

TEST_CASE("a variant that does not compile is dropped, and the rest go on") {
  const auto algorithm_without = [](DataType type, const std::function<bool(const PaperShader&)>& refuses) {
    PaperGpu gpu(hardware_of("ampere"), type);
    gpu.driver().refuses = refuses;
    return gpu.plan(large_layer, Sizes::fixed).algorithm;
  };
  CHECK(contains(algorithm_without(DataType::float32,
                                   [](const auto& one) { return one.source == Source::product_in_local_memory; }),
                 "register"));
  CHECK(algorithm_without(DataType::float32, [](const auto& one) {
          return one.constants[fixed_sizes_constant] != 0;
        }) == "implicit GEMM, local 128x128 by 8x8");
  CHECK(contains(algorithm_without(DataType::int8,
                                   [](const auto& one) { return one.source == Source::int8_dots_in_local_memory; }),
                 "implicit GEMM, local"));
  CHECK(test::error_from([&] { algorithm_without(DataType::float32, [](const auto&) { return true; }); }) ==
        "the driver refuses it");
}

TEST_CASE("a huge product is cut into slices that fill the GPU, and do not wait for each other") {
  Dispatch whole;
  whole.groups = 128 * 128;
  whole.work = Index{1} << 42;
  const std::vector<Dispatch> slices = in_submissions(hardware_of("ampere"), {whole});
  REQUIRE(slices.size() > 1);
  std::int32_t next = 0;
  for (const Dispatch& slice : slices) {
    CHECK((slice.first_group == next && slice.groups >= 256 && slice.ends_submission && slice.waits));
    next += slice.groups;
  }
  CHECK(next == whole.groups);
}

TEST_CASE("no dispatch shares a wave with one that it depends on, or overtakes it") {
  test::Random random(130);
  const MemoryPtr memory = PaperDriver().allocate(1 << 20);
  std::vector<Dispatch> given(300);
  for (std::size_t i = 0; i < given.size(); ++i) {
    given[i].work = to_index(i);
    for (Region& region : given[i].buffers) region = {memory, 256 * random.between(0, 200), 256 * random.between(1, 3)};
  }
  std::vector<Index> wave_of(given.size());
  Index waves = 0;
  for (const Dispatch& dispatch : in_waves(given)) wave_of[to_size(dispatch.work)] = waves += dispatch.waits ? 1 : 0;
  CHECK(waves < 100);
  Index wrong = 0;
  for (std::size_t later = 0; later < given.size(); ++later)
    for (std::size_t earlier = 0; earlier < later; ++earlier)
      wrong += conflict(given[earlier], given[later]) && wave_of[earlier] >= wave_of[later];
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace recorded

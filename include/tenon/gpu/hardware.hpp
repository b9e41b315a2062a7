// What a GPU is, as far as the choice of its kernels goes.
#pragma once

#include <string>

#include "tenon/base/error.hpp"
#include "tenon/base/numeric.hpp"

namespace tenon::detail::gpu {

/// From the most to the least wanted.
enum class Kind { discrete, integrated, software };

TENON_LAZY const char* name_of(Kind kind) {
  return kind == Kind::discrete ? "discrete" : kind == Kind::integrated ? "integrated" : "software";
}

enum class Family { other, nvidia, amd, intel, apple, adreno, mali, powervr, videocore };

/// The name counts too, since OpenCL's drivers for phones make up their vendor numbers.
TENON_SETUP Family family_of(std::uint32_t pci_vendor, const std::string& name) {
  struct Sign {
    Family family;
    std::uint32_t vendor;
    const char* word;
  };
  constexpr Sign signs[] = {
      {Family::nvidia, 0x10DE, "NVIDIA"},   {Family::amd, 0x1002, "Radeon"},      {Family::intel, 0x8086, "Intel"},
      {Family::apple, 0x106B, "Apple"},     {Family::adreno, 0x5143, "Adreno"},   {Family::mali, 0x13B5, "Mali"},
      {Family::mali, 0x13B5, "Immortalis"}, {Family::powervr, 0x1010, "PowerVR"}, {Family::videocore, 0x14E4, "V3D"}};
  for (const Sign& sign : signs)
    if (sign.vendor == pci_vendor || name.find(sign.word) != std::string::npos) return sign.family;
  return Family::other;
}

/// One multiplication of cooperative matrices: halves by halves, into float sums.
struct MatrixShape {
  Index rows = 0, columns = 0, depth = 0;
  Index subgroup_size = 0;

  explicit operator bool() const { return rows > 0; }
};

/// What a device has above OpenCL 1.2 or Vulkan 1.0. Each opens further kernel variants, and nothing needs any of them.
struct Extras {
  bool half_arithmetic = false, dot_products = false;
  MatrixShape matrices = {};
  Index max_image_quads = 0;  ///< of an image that shows a buffer, or 0 if there are none
};

/// As the end of a list.
TENON_SETUP std::string describe(const Extras& extras) {
  const MatrixShape& shape = extras.matrices;
  return text(extras.half_arithmetic ? ", fp16 arithmetic" : "", extras.dot_products ? ", int8 dot products" : "",
              shape ? text(", cooperative matrices of ", shape.rows, 'x', shape.columns, 'x', shape.depth) : "",
              extras.max_image_quads > 0 ? ", images" : "");
}

struct Hardware {
  std::string name, driver;
  Kind kind = Kind::software;
  Family family = Family::other;
  Index compute_units = 0;  ///< 0 if the API does not say
  Index max_group_size = 0, local_bytes = 0, max_buffer_bytes = 0;
  bool unified_memory = false;
  Extras extras = {};
  Index max_dispatches_per_submission = unbounded<Index>();
  std::string build = {};  ///< whatever else tells one build of the driver from another

  /// A design for phones and boards, with few registers and with local memory that is little faster than its caches.
  /// The integrated GPUs of laptops, Macs and Jetsons are desktop designs.
  bool is_mobile() const { return family == Family::other ? kind == Kind::integrated : family >= Family::adreno; }
  bool is_desktop() const { return kind != Kind::software && !is_mobile(); }
};

}  // namespace tenon::detail::gpu

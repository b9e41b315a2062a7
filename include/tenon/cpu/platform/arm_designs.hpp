// What Tenon knows of ARM's cores, by the part number that /proc/cpuinfo shows.
#pragma once

#include "tenon/base/numeric.hpp"

namespace tenon::detail {

/// How a core pairs loads with multiply-adds. gemm/in_order_loops.inl has a schedule for each of the first two. The
/// later in-order designs load whole vectors at no cost, and so do best with the ordinary loop.
enum class Issue { like_a53, like_a55, in_order, out_of_order };

struct ArmDesign {
  int part;
  Issue issue;
  /// Chip makers choose these. They are the smallest that are common, for kernels that do not tell.
  int l1_kilobytes, l2_kilobytes;
  bool shares_l2;  ///< with the rest of its cluster
};

/// Null for a design that is not listed. Qualcomm gives numbers of its own, from 0x800, to ARM's designs.
inline const ArmDesign* arm_design(Index part) {
  static constexpr ArmDesign designs[] = {
      {0xC07, Issue::in_order, 32, 256, true},        // Cortex-A7
      {0xC09, Issue::out_of_order, 32, 512, true},    // A9
      {0xC0E, Issue::out_of_order, 32, 1024, true},   // A17
      {0xC0F, Issue::out_of_order, 32, 1024, true},   // A15
      {0xD03, Issue::like_a53, 32, 512, true},        // A53
      {0x801, Issue::like_a53, 32, 1024, true},       //
      {0xD04, Issue::in_order, 32, 256, true},        // A35
      {0xD05, Issue::like_a55, 32, 128, false},       // A55
      {0x803, Issue::like_a53, 32, 128, false},       // its first revision, which still issues like the A53
      {0x805, Issue::like_a55, 32, 128, false},       //
      {0xD46, Issue::in_order, 32, 256, true},        // A510
      {0xD80, Issue::in_order, 32, 256, true},        // A520
      {0xD07, Issue::out_of_order, 32, 2048, true},   // A57
      {0xD08, Issue::out_of_order, 32, 1024, true},   // A72
      {0xD09, Issue::out_of_order, 64, 1024, true},   // A73
      {0x800, Issue::out_of_order, 64, 1024, true},   //
      {0xD0A, Issue::out_of_order, 64, 256, false},   // A75
      {0x802, Issue::out_of_order, 64, 256, false},   //
      {0xD0B, Issue::out_of_order, 64, 256, false},   // A76
      {0x804, Issue::out_of_order, 64, 256, false},   //
      {0xD0D, Issue::out_of_order, 64, 256, false},   // A77
      {0xD41, Issue::out_of_order, 32, 256, false},   // A78
      {0xD47, Issue::out_of_order, 32, 256, false},   // A710
      {0xD4D, Issue::out_of_order, 32, 256, false},   // A715
      {0xD81, Issue::out_of_order, 32, 256, false},   // A720
      {0xD44, Issue::out_of_order, 64, 512, false},   // X1
      {0xD48, Issue::out_of_order, 64, 512, false},   // X2
      {0xD4E, Issue::out_of_order, 64, 512, false},   // X3
      {0xD82, Issue::out_of_order, 64, 1024, false},  // X4
      {0xD0C, Issue::out_of_order, 64, 1024, false},  // Neoverse N1
      {0xD49, Issue::out_of_order, 64, 512, false},   // N2
      {0xD40, Issue::out_of_order, 64, 1024, false},  // V1
      {0xD4F, Issue::out_of_order, 64, 1024, false},  // V2
  };
  for (const ArmDesign& design : designs)
    if (design.part == part) return &design;
  return nullptr;
}

}  // namespace tenon::detail

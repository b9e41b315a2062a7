// The int8 microkernels, on 32-bit groups of packed values: the choice between them, and the packing of their weights.
#pragma once

#include "tenon/cpu/conv/im2col.hpp"
#include "tenon/cpu/int8/weights.hpp"

namespace tenon::detail {

struct Int8GemmKernels {
  GemmKernels<std::int32_t> tiles;
  // These three are those of Int8Groups.
  Index depth;
  bool signed_bytes, splits_groups;
  bool requantizes;  ///< whether it heeds MicrokernelArgs::quantized
  /// Flips these bits of each quantised value on the way.
  void (*gather)(const Im2colRows<std::uint8_t>&, int flip);
  /// For words of bytes: fills row i of `terms`, as wide as a tile, with `factor` times the sum of the quantised values
  /// in the `depth` words at rows[i]. Those can be read for a vector past their end.
  void (*row_terms)(const std::int32_t* const* rows, Index count, Index depth, std::int32_t factor,
                    std::int32_t* terms);
};

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/int8/microkernel.inl"
#include "tenon/cpu/simd/for_each_isa.inl"
#define TENON_KERNEL_FILE "tenon/cpu/int8/microkernel.inl"
#include "tenon/cpu/simd/integers/for_each_dot.inl"

#if TENON_NEON == 64 && TENON_ARM_ASSEMBLY
namespace tenon::detail::neon {
#include "tenon/cpu/int8/neon_bytes.inl"
}
#endif

#if TENON_ARMV86
TENON_TARGET_BEGIN(TENON_ARMV86_FEATURES)
namespace tenon::detail::armv86 {
using armv82::Int8Groups;
#include "tenon/cpu/int8/microkernel.inl"
}  // namespace tenon::detail::armv86
TENON_TARGET_END
#endif

namespace tenon::detail {

/// On pairs of 16 bits, which every instruction set has.
template <class Pair>
Int8GemmKernels pair_gemm_kernels(Isa isa) {
  return TENON_FOR_ISA(isa, int8_gemm_kernels<Pair>());
}

/// On the dot product of bytes. A window has `taps` runs of `run` quantised values.
template <class Group>
Int8GemmKernels dot_gemm_kernels([[maybe_unused]] const Cpu& cpu, [[maybe_unused]] Index taps,
                                 [[maybe_unused]] Index run) {
#if TENON_ARMV86
  // Other runs would have to be copied, and a very short one does not repay zipping the sums.
  if (cpu.extensions.byte_matrices && run % 8 == 0 && taps * run > 16) {
    Int8GemmKernels kernels = armv86::int8_gemm_kernels<Group>(armv86::run_microkernel<Group, armv86::MatrixLoop>);
    kernels.tiles.mr = armv86::MatrixLoop::tallest;
    kernels.tiles.depth_unit = 2;
    return kernels;
  }
#endif
  return TENON_FOR_DOTS(cpu.isa, true, int8_gemm_kernels<Group>());
}

/// Pairs of 16 bits take any weights, less their zero point. Bytes have no room for that, so a zero point of the
/// weights costs them a sum of each window, and they need all channels to share it.
template <class Group = std::int32_t>
struct Int8Multiplier {
  Int8Multiplier(const Cpu& cpu, const QuantizedConvOp& op, const Signature& signature)
      : reader(op, signature.inputs[ConvOp::weights]),
        kernels(choose_kernels(cpu, op, signature)),
        weight_zero(kernels.depth == 4 ? reader.byte_zero(0) : 0),
        source(kernel_input(signature.inputs[ConvOp::image].type, op.image_zero, kernels.signed_bytes)) {
    if (kernels.requantizes) kernels.tiles.vector_unit = 2;
  }

  /// Whether it takes the image's bytes as they are.
  bool reads_plain_bytes() const { return kernels.depth == 4 && source.flip == 0 && weight_zero == 0; }
  const char* method() const {
    if (kernels.tiles.depth_unit > 1) return ", by matrices";
    return kernels.depth < 4 ? "" : kernels.splits_groups ? ", by bytes" : ", by dot products";
  }

  /// Each `run` of a channel's weights is filled up to whole words with zeros.
  typename PackedInput<Group, std::uint8_t>::Recipe recipe(const Panels& panels, Index groups, Index run) const {
    return {reader.key({panels.width, kernels.depth, kernels.splits_groups, kernels.tiles.depth_unit, run}),
            groups * panels.count(), panels.panel_elements(), 0,
            [this, panels, run](const std::uint8_t* weights, Index piece, Group* panel, Group*) {
              pack(panels, run, weights, piece, panel);
            }};
  }

  WeightReader<> reader;
  Int8GemmKernels kernels;
  int weight_zero;  ///< that is still in the packed weights
  QuantizedInput source;

 private:
  bool suits_bytes(const QuantizedConvOp& op, const Signature& signature) const {
    return std::count(op.weight_zeros.begin(), op.weight_zeros.end(), op.weight_zeros[0]) ==
               to_index(op.weight_zeros.size()) &&
           (reader.byte_zero(0) == 0 || signature.inputs[ConvOp::weights].shape[group_axis] == 1);
  }

  Int8GemmKernels choose_kernels(const Cpu& cpu, const QuantizedConvOp& op, const Signature& signature) const {
    const Index run = signature.inputs[ConvOp::weights].shape[input_axis];
    if (!suits_bytes(op, signature)) return pair_gemm_kernels<Group>(cpu.isa);
    if (cpu.extensions.byte_dots) return dot_gemm_kernels<Group>(cpu, op.window.taps(), run);
#if TENON_NEON == 64 && TENON_ARM_ASSEMBLY
    const Constant* weights = signature.constants[ConvOp::weights];
    if (cpu.isa == Isa::neon && weights &&
        !std::memchr(weights->data(), quantized_min(weights->type()), to_size(weights->bytes())))
      return neon::int8_gemm_kernels<Group, neon::ByteGroups>(neon::run_microkernel<Group, neon::BytesLoop>);
#endif
    return pair_gemm_kernels<Group>(cpu.isa);
  }

  void pack(const Panels& panels, Index run, const std::uint8_t* weights, Index piece, Group* target) const {
    const Index panel = piece % panels.count(), first = piece / panels.count() * panels.cols + panel * panels.width;
    // Words that go together are packed like one longer word.
    const Index depth = kernels.depth * kernels.tiles.depth_unit, lanes = kernels.tiles.lanes;
    const Index shift = depth == 8 ? 3 : depth / 2, row_values = panels.width * depth, bytes = 4 / kernels.depth;
    const Index part = kernels.splits_groups ? depth / 2 : depth;  // the values of a word that stay together
    const Index gap = round_up(run, depth) - run;
    const int zero = weight_zero;
    std::fill_n(target, panels.panel_elements(), 0);
    for (Index col = 0; col < panels.cols_in(panel); ++col) {
      const Index start = col / lanes * lanes * depth + col % lanes * part;
      reader.for_each(weights, first + col, [=](Index position, int value) {
        const Index k = position < run ? position : position + position / run * gap, in_group = k & (depth - 1);
        put_value(target,
                  (k >> shift) * row_values + start + (in_group < part ? in_group : in_group + (lanes - 1) * part),
                  bytes, value + zero);
      });
    }
  }
};

}  // namespace tenon::detail

// Recurrent layers on the CPU: the product of the state and packed weights, and the gates in vectors.
#pragma once

#include "tenon/cpu/gemm/microkernel.hpp"
#include "tenon/cpu/pointwise/elementwise.hpp"
#include "tenon/cpu/simd/integers/ints.hpp"
#include "tenon/ops/quantized_lstm.hpp"

namespace tenon::detail {

constexpr int panel_vectors = 8;

/// Each gives the `panel_vectors * lanes` sums of one panel, and writes all of them.
struct PanelKernels {
  Index lanes;
  bool splits_groups;  ///< as in Int8Groups
  /// The panel is [depth, columns].
  void (*of_floats)(const float* x, const float* panel, Index depth, float* sums);
  /// The depth is even, and the panel has unsigned bytes in groups of two rows. Each sum begins at `start`.
  void (*of_pairs)(const std::int16_t* x, const std::uint8_t* panel, Index depth, std::int32_t start,
                   std::int32_t* sums);
};

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/recurrent/matrix_vector.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

namespace tenon::detail {

/// See PlainRecurrentMath for the contract.
TENON_LAZY class CpuRecurrentMath {
 public:
  class Matrix {
   public:
    Matrix(const CpuRecurrentMath& math, const Signature& signature, std::size_t input, Index rows)
        : cpu_(math.cpu_), kernels_(TENON_FOR_ISA(cpu_.isa, panel_kernels())), tiles_(gemm_kernels<float>(cpu_.isa)) {
      const TensorDesc& desc = signature.inputs[input];
      if (!is_present(desc)) return;
      is_signed_ = desc.type == DataType::int8;
      panels_ = {desc.shape[1], is_floating(desc.type) ? desc.shape[0] : paired(desc.shape[0]),
                 panel_vectors * kernels_.lanes};
      threads_ = cpu_.threads_for(rows * panels_.matrix_elements() / kernels_.lanes);
      Constant::FormKey key{form_tag, panels_.width};
      Constant::add_to_key(key, desc);
      const Constant& weights = *signature.constants[input];
      packed_ = weights.packed(key, [&] { return pack(desc, weights.data() + desc.byte_offset(), signature.account); });
    }

    Index stride() const { return panels_.count() * panels_.width; }
    ByteRange bytes() const { return {packed_->data(), packed_->size()}; }

    void multiply(const float* x, Index rows, Index x_stride, float* sums) const {
      const FloatMode mode(Denormals::flush);
      for_each_panel([&](Index panel) {
        const float* const weights = packed_->as<float>() + panel * panels_.panel_elements();
        float* const target = sums + panel * panels_.width;
        if (rows >= min_rows_for_tiles)
          return multiply_by_tiles(x, rows, x_stride, weights, panels_.cols_in(panel), target);
        for (Index row = 0; row < rows; ++row)
          kernels_.of_floats(x + row * x_stride, weights, panels_.depth, target + row * stride());
      });
    }

    void multiply(const std::int16_t* x, Index rows, Index x_stride, std::int32_t* sums) const {
      for (Index row = 0; row < rows; ++row, x += x_stride, sums += stride()) {
        const std::int32_t start = is_signed_ ? -128 * std::accumulate(x, x + panels_.depth, 0) : 0;
        for_each_panel([&](Index panel) {
          kernels_.of_pairs(x, packed_->as<std::uint8_t>() + panel * panels_.panel_elements(), panels_.depth, start,
                            sums + panel * panels_.width);
        });
      }
    }

   private:
    static constexpr Index form_tag = 0x726E6E;  ///< tells its packed forms from those of other kernels
    /// From here on, a register tile gains more by sharing its loads than it loses by having few rows.
    static constexpr Index min_rows_for_tiles = 3;

    template <class Work>
    void for_each_panel(const Work& work) const {
      cpu_.for_ranges(panels_.count(), threads_, [&](Index begin, Index end, int) {
        for (Index panel = begin; panel < end; ++panel) work(panel);
      });
    }

    void multiply_by_tiles(const float* x, Index rows, Index x_stride, const float* panel, Index cols,
                           float* sums) const {
      constexpr Index max_rows = 48;
      const float* table[max_rows];
      const Index tile_width = tiles_.nr_vectors * tiles_.lanes;
      MicrokernelArgs<float> args;
      args.depth = panels_.depth;
      args.a = table;
      args.b_stride = panels_.width;
      args.c_stride = stride();
      for (Index first = 0; first < rows; first += max_rows) {
        args.rows = std::min(max_rows, rows - first);
        for (Index row = 0; row < args.rows; ++row) table[row] = x + (first + row) * x_stride;
        for (Index col = 0; col < cols; col += tile_width) {
          args.cols = std::min(tile_width, cols - col);
          args.b = panel + col;
          args.c = sums + first * stride() + col;
          tiles_.multiply(args);
        }
      }
    }

    /// Signed weights are stored with 128 added.
    TENON_COLD std::shared_ptr<Buffer> pack(const TensorDesc& desc, const std::byte* weights,
                                            MemoryAccount* account) const {
      const Index bytes = panels_.matrix_elements() * element_size(desc.type);
      if (account) account->add_packed(bytes);
      auto packed = std::make_shared<Buffer>(bytes);
      std::fill_n(packed->data(), bytes, std::byte{});
      if (is_floating(desc.type)) {
        for (Index panel = 0; panel < panels_.count(); ++panel)
          pack_panel(cpu_.isa, desc, reinterpret_cast<const float*>(weights), panels_, panel,
                     packed->as<float>() + panel * panels_.panel_elements());
        return packed;
      }
      const Index lanes = kernels_.lanes;
      for (Index col = 0; col < panels_.cols; ++col) {
        const Index lane = col % lanes;
        std::byte* const vector =
            packed->data() + col / panels_.width * panels_.panel_elements() + 2 * (col % panels_.width - lane);
        for (Index k = 0; k < desc.shape[0]; ++k)
          vector[k / 2 * 2 * panels_.width + (kernels_.splits_groups ? k % 2 * lanes + lane : 2 * lane + k % 2)] =
              weights[k * desc.strides[0] + col * desc.strides[1]] ^ (is_signed_ ? std::byte{128} : std::byte{0});
      }
      return packed;
    }

    const Cpu& cpu_;
    PanelKernels kernels_;
    GemmKernels<float> tiles_;
    Panels panels_;
    bool is_signed_ = false;
    int threads_ = 1;
    std::shared_ptr<const Buffer> packed_;
  };

  explicit CpuRecurrentMath(const Cpu& cpu) : cpu_(cpu) {}

  void apply(const UnaryFunction& function, const float* x, float* out, Index count) const {
    TENON_FOR_ISA(cpu_.isa, apply_unary(function, {{x}, {}, out, 0, 1, count}));
  }

  void apply(Binary kind, const float* a, const float* b, const float* addend, float* out, Index count) const {
    TENON_FOR_ISA(cpu_.isa, apply_binary<float>(kind, {{a}, {b}, out, 0, 1, count, {addend}}));
  }

 private:
  const Cpu& cpu_;
};

TENON_LAZY KernelPtr prepare_cpu(const Cpu& cpu, const RecurrentOp& op, const Signature& signature) {
  return make_kernel<Recurrence<CpuRecurrentMath<>>>(CpuRecurrentMath<>(cpu), op, signature);
}

TENON_LAZY KernelPtr prepare_cpu(const Cpu& cpu, const QuantizedLstmOp& op, const Signature& signature) {
  return make_kernel<QuantizedLstm<CpuRecurrentMath<>>>(CpuRecurrentMath<>(cpu), op, signature);
}

}  // namespace tenon::detail

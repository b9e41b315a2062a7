// Recurrent layers on the CPU: the product of the state and packed weights, and the gates in vectors.
#pragma once

#include "tenon/cpu/int8/microkernel.hpp"
#include "tenon/cpu/pointwise/elementwise.hpp"
#include "tenon/cpu/reduce/reduce.hpp"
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
        : cpu_(math.cpu_), kernels_(TENON_FOR_ISA(cpu_.isa, panel_kernels())), has_tiles_(rows >= min_rows_for_tiles) {
      const TensorDesc& desc = signature.inputs[input];
      if (!is_present(desc)) return;
      is_signed_ = desc.type == DataType::int8;
      panels_ = {desc.shape[1], is_floating(desc.type) ? desc.shape[0] : paired(desc.shape[0]),
                 (has_tiles_ ? gemm_kernels<float>(cpu_.isa).nr_vectors : panel_vectors) * kernels_.lanes};
      threads_ = cpu_.threads_for(rows * panels_.matrix_elements() / kernels_.lanes);
      Constant::FormKey key{form_tag, panels_.width, has_tiles_};
      Constant::add_to_key(key, desc);
      const Constant& weights = *signature.constants[input];
      packed_ = weights.packed(key, [&] { return pack(desc, weights.data() + desc.byte_offset(), signature.account); });
    }

    Index stride() const { return panels_.count() * panels_.width; }
    ByteRange bytes() const { return {packed_->data(), packed_->size()}; }

    void multiply(const float* x, Index rows, Index x_stride, float* sums, Index step) const {
      const FloatMode mode(Denormals::flush);
      if (has_tiles_) return multiply_by_tiles(gemm_kernels<float>(cpu_.isa), x, rows, x_stride, sums, step);
      for_each_panel(step, [&](Index panel) {
        for (Index row = 0; row < rows; ++row)
          kernels_.of_floats(x + row * x_stride, packed_->as<float>() + panel * panels_.panel_elements(), panels_.depth,
                             sums + row * stride() + panel * panels_.width);
      });
    }

    void multiply(const std::int16_t* x, Index rows, Index x_stride, std::int32_t* sums, Index step) const {
      if (has_tiles_)
        return multiply_by_tiles(pair_gemm_kernels<std::int32_t>(cpu_.isa).tiles,
                                 reinterpret_cast<const std::int32_t*>(x), rows, x_stride / 2, sums, step);
      for (Index row = 0; row < rows; ++row, x += x_stride, sums += stride()) {
        const std::int32_t start = is_signed_ ? -128 * std::accumulate(x, x + panels_.depth, 0) : 0;
        for_each_panel(step, [&](Index panel) {
          kernels_.of_pairs(x, packed_->as<std::uint8_t>() + panel * panels_.panel_elements(), panels_.depth, start,
                            sums + panel * panels_.width);
        });
      }
    }

   private:
    static constexpr Index form_tag = 0x726E6E;  ///< tells its packed forms from those of other kernels
    /// From here on, a register tile gains more by sharing its loads than it loses by having few rows.
    static constexpr Index min_rows_for_tiles = 3;

    /// Odd steps go backwards, and so start with the panels that the step before left in the caches. In one direction,
    /// weights that are larger than a cache would each be evicted just before their next use.
    template <class Work>
    void for_each_panel(Index step, const Work& work) const {
      cpu_.for_ranges(panels_.count(), threads_, [&](Index begin, Index end, int) {
        for (Index i = 0; i < end - begin; ++i) work(step % 2 == 0 ? begin + i : end - 1 - i);
      });
    }

    /// T is float, or a pair of int16.
    template <class T>
    void multiply_by_tiles(const GemmKernels<T>& tiles, const T* x, Index rows, Index x_stride, T* sums,
                           Index step) const {
      constexpr Index max_rows = 48;
      const T* table[max_rows];
      MicrokernelArgs<T> whole;
      whole.depth = std::is_integral_v<T> ? panels_.depth / 2 : panels_.depth;
      whole.a = table;
      whole.b_stride = panels_.width;
      whole.c_stride = stride();
      whole.upcoming.address = reinterpret_cast<std::uintptr_t>(table);  // already near
      for (Index first = 0; first < rows; first += max_rows) {
        whole.rows = std::min(max_rows, rows - first);
        for (Index row = 0; row < whole.rows; ++row) table[row] = x + (first + row) * x_stride;
        for_each_panel(step, [&](Index panel) {
          MicrokernelArgs<T> args = whole;
          args.cols = panels_.cols_in(panel);
          args.b = packed_->as<T>() + panel * args.depth * panels_.width;
          args.c = sums + first * stride() + panel * panels_.width;
          tiles.multiply(args);
        });
      }
    }

    /// Quantised weights become int16 for tiles. Otherwise they stay bytes, with 128 added if they are signed.
    TENON_COLD std::shared_ptr<Buffer> pack(const TensorDesc& desc, const std::byte* weights,
                                            MemoryAccount* account) const {
      const Index value_bytes = is_floating(desc.type) ? 4 : has_tiles_ ? 2 : 1;
      const Index bytes = panels_.matrix_elements() * value_bytes;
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
      const int flip = is_signed_ ? 128 : 0;
      for (Index col = 0; col < panels_.cols; ++col) {
        const Index lane = col % lanes;
        const Index vector = col / panels_.width * panels_.panel_elements() + 2 * (col % panels_.width - lane);
        for (Index k = 0; k < desc.shape[0]; ++k) {
          const int value = std::to_integer<int>(weights[k * desc.strides[0] + col * desc.strides[1]]) ^ flip;
          const Index in_vector = kernels_.splits_groups ? k % 2 * lanes + lane : 2 * lane + k % 2;
          put_value(packed->as<std::int32_t>(), vector + k / 2 * 2 * panels_.width + in_vector, value_bytes,
                    has_tiles_ ? value - flip : value);
        }
      }
      return packed;
    }

    const Cpu& cpu_;
    PanelKernels kernels_;
    Panels panels_;
    bool has_tiles_, is_signed_ = false;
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

  Quantization span(const float* x, Index count) const {
    return spanning(TENON_FOR_ISA(cpu_.isa, reduce_along<float, Binary::minimum>(x, count)),
                    TENON_FOR_ISA(cpu_.isa, reduce_along<float, Binary::maximum>(x, count)));
  }

  std::int32_t quantize(const float* x, Index count, const Quantization& quantization, std::int16_t* steps) const {
    return TENON_FOR_ISA(cpu_.isa, quantize_state(x, count, quantization, steps));
  }

  void dequantize(const QuantizedColumns& columns, std::int32_t total, float scale, float* gates) const {
    TENON_FOR_ISA(cpu_.isa, dequantize_gates(columns, total, scale, gates));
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

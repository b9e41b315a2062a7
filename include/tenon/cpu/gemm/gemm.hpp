// GEMM on the CPU: picks an orientation, and then the macrokernel or a matrix-vector product.
#pragma once

#include "tenon/cpu/conv/bf16.hpp"
#include "tenon/cpu/conv/fp16.hpp"
#include "tenon/cpu/gemm/macrokernel.hpp"
#include "tenon/cpu/pipeline.hpp"
#include "tenon/cpu/pointwise/elementwise.hpp"
#include "tenon/ops/gemm.hpp"

namespace tenon::detail {

/// A GEMM in plain numbers, perhaps turned into its transpose: c' = b' * a'.
struct GemmLayout {
  struct Matrix {
    std::size_t input;
    Index row_stride, col_stride;
  };
  enum Tensor : std::size_t { in_c, in_a, in_b, in_addend };  ///< positions in `batches`

  TENON_LAZY GemmLayout(const Signature& signature, bool swap)
      : adds(is_present(signature.inputs[GemmOp::addend])),
        a(matrix(signature.inputs[swap ? GemmOp::b : GemmOp::a], swap ? GemmOp::b : GemmOp::a, swap)),
        b(matrix(signature.inputs[swap ? GemmOp::a : GemmOp::b], swap ? GemmOp::a : GemmOp::b, swap)),
        addend(matrix(adds ? signature.inputs[GemmOp::addend] : signature.output, GemmOp::addend, swap)),
        c(matrix(signature.output, 0, swap)),
        batches(batch_loops(signature)) {
    const int last = signature.output.rank() - 1;
    rows = signature.output.shape[swap ? last : last - 1];
    cols = signature.output.shape[swap ? last - 1 : last];
    depth = signature.inputs[GemmOp::a].shape[last];
    // Batches that share b and continue each other's rows are one taller product.
    const auto& inner = batches[0];
    if (batches.depth() == 1 && inner.strides[in_b] == 0 && inner.strides[in_a] == rows * a.row_stride &&
        inner.strides[in_c] == rows * c.row_stride && inner.strides[in_addend] == rows * addend.row_stride) {
      rows *= inner.extent;
      batch_count = 1;
    }
  }

  bool adds;
  Matrix a, b, addend, c;
  LoopNest<4> batches;
  Index batch_count = batches.iterations(0);
  Index rows = 0, cols = 0, depth = 0;

 private:
  TENON_LAZY static Matrix matrix(const TensorDesc& desc, std::size_t input, bool swap) {
    const auto stride = [&](int axis) { return desc.shape[axis] == 1 ? 1 : desc.strides[axis]; };
    const int last = desc.rank() - 1;
    return {input, stride(swap ? last : last - 1), stride(swap ? last - 1 : last)};
  }

  TENON_LAZY LoopNest<4> batch_loops(const Signature& signature) const {
    const int rank = signature.output.rank() - 2;
    if (rank == 0) return {};
    const auto batch_of = [&](const TensorDesc& desc) {
      return TensorDesc{desc.type, sub_shape(desc.shape, 0, rank), sub_shape(desc.strides, 0, rank)};
    };
    const TensorDesc parts[] = {batch_of(signature.output), batch_of(signature.inputs[a.input]),
                                batch_of(signature.inputs[b.input]),
                                batch_of(adds ? signature.inputs[GemmOp::addend] : signature.output)};
    return LoopNest<4>({&parts[in_c], &parts[in_a], &parts[in_b], &parts[in_addend]});
  }
};

/// With the code for its activation, which only a program that may need that brings in.
template <class T>
struct CpuGemmOp : GemmOf<T> {
  ActivationEpilogue<T> epilogue = nullptr;
};

/// Register tiles. The rows of a, c and the addend are contiguous.
template <class T>
class TiledGemm final : public Kernel {
 public:
  TiledGemm(const Cpu& cpu, const CpuGemmOp<T>& op, const Signature& signature, const GemmLayout& layout)
      : Kernel(signature),
        op_(op),
        layout_(layout),
        b_is_constant_(signature.constants[layout.b.input] != nullptr),
        product_(cpu,
                 {layout.batch_count, layout.rows, layout.cols, 1, layout.depth, 1, op.activation, op.epilogue,
                  b_is_constant_, layout.b.col_stride},
                 scratch_) {
    if (!b_is_constant_) return;
    for (std::size_t level = 0; level < layout.batches.depth(); ++level)
      shares_b_ = shares_b_ && layout.batches[level].strides[GemmLayout::in_b] == 0;
    const Panels& panels = product_.panels();
    const auto pack = [this, isa = cpu.isa](const T* b, Index piece, T* target, T*) {
      const Panels& all = product_.panels();
      const TensorDesc matrix{data_type_of<T>(), {all.depth, all.cols}, {layout_.b.row_stride, layout_.b.col_stride}};
      b += layout_.batches.offsets(0, piece / all.count())[GemmLayout::in_b];
      pack_panel(isa, matrix, b, all, piece % all.count(), target);
    };
    // The order of batches follows the output, so it is part of the key.
    Constant::FormKey key{panels.width, to_index(layout.b.input)};
    for (std::size_t level = 0; level < layout.batches.depth(); ++level)
      key.push_back(layout.batches[level].strides[GemmLayout::in_b]);
    const Index pieces = (shares_b_ ? 1 : layout.batch_count) * panels.count();
    b_ = {cpu, signature, layout.b.input, {std::move(key), pieces, panels.panel_elements(), 0, pack}, scratch_};
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  ByteRange weights() const override { return b_.constant_bytes(); }
  bool has_packed(std::size_t input) const override { return input == layout_.b.input; }
  std::string algorithm() const override { return product_.reads_b_in_place() ? "unpacked GEMM" : "packed GEMM"; }

 private:
  void execute(const Arguments& arguments) const override {
    const FloatMode mode(Denormals::flush);
    const T* b = b_is_constant_ ? b_.get(arguments) : arguments.input<T>(layout_.b.input);
    const auto whole = [&](Index batch) {
      const auto at = layout_.batches.offsets(0, batch);
      MicrokernelArgs<T> args;
      args.a_offset = at[GemmLayout::in_a];
      args.b = b + (!b_is_constant_ ? at[GemmLayout::in_b]
                    : shares_b_     ? 0
                                    : batch * product_.panels().matrix_elements());
      args.b_stride = layout_.b.row_stride;
      args.c = static_cast<T*>(arguments.output) + at[GemmLayout::in_c];
      args.c_stride = layout_.c.row_stride;
      if (layout_.adds) args.addend = arguments.input<T>(GemmOp::addend) + at[GemmLayout::in_addend];
      args.addend_stride = layout_.addend.row_stride;
      args.alpha = static_cast<T>(op_.alpha);
      args.beta = static_cast<T>(op_.beta);
      return args;
    };
    product_.run(arguments, whole, [&](Index row, Index rows, const T** table) {
      for (Index r = 0; r < rows; ++r)
        table[r] = arguments.input<T>(layout_.a.input) + (row + r) * layout_.a.row_stride;
    });
  }

  GemmOp op_;
  GemmLayout layout_;
  bool b_is_constant_, shares_b_ = true;
  ScratchLayout scratch_;
  Macrokernel<T> product_;
  PackedInput<T> b_;
};

/// A few contiguous rows of a by a b that is contiguous one way or the other. Reads b once, as it lies.
template <class T>
class VectorGemm final : public Kernel {
 public:
  VectorGemm(const Cpu& cpu, const CpuGemmOp<T>& op, const Signature& signature, const GemmLayout& layout)
      : Kernel(signature),
        cpu_(cpu),
        op_(op),
        layout_(layout),
        kernels_(gemm_kernels<T>(cpu.isa)),
        threads_(cpu.threads_for(layout.batch_count * layout.cols * layout.depth * (layout.rows + 3) / 16)),
        // Several rows meet a few columns while those are in the level-1 cache.
        block_(layout.rows > 1 ? 4 : std::min(max_block, round_up(ceil_div(layout.cols, threads_), 64))) {}

  std::string algorithm() const override { return "matrix-vector"; }

 private:
  static constexpr Index max_block = 1024;  ///< columns, whose sums lie on the stack

  void execute(const Arguments& arguments) const override {
    const FloatMode mode(Denormals::flush);
    const Index blocks = ceil_div(layout_.cols, block_);
    cpu_.for_ranges(layout_.batch_count * blocks, threads_, [&](Index begin, Index end, int) {
      for (Index batch = begin / blocks; batch * blocks < end; ++batch) {
        const auto at = layout_.batches.offsets(0, batch);
        for (Index block = std::max<Index>(begin - batch * blocks, 0); block < std::min(end - batch * blocks, blocks);
             ++block)
          multiply_block(arguments, at, block * block_);
      }
    });
  }

  void multiply_block(const Arguments& arguments, const std::array<Index, 4>& at, Index col) const {
    const GemmLayout& l = layout_;
    const Index cols = std::min(block_, l.cols - col);
    const T low = op_.activation.template lowest<T>(), high = op_.activation.template highest<T>();
    const T alpha = static_cast<T>(op_.alpha), beta = static_cast<T>(op_.beta);
    const T* const b = arguments.input<T>(l.b.input) + at[GemmLayout::in_b] + col * l.b.col_stride;
    for (Index row = 0; row < l.rows; ++row) {
      alignas(memory_alignment) T sums[max_block];
      const T* const x = arguments.input<T>(l.a.input) + at[GemmLayout::in_a] + row * l.a.row_stride;
      l.b.row_stride == 1 ? kernels_.dots(x, b, l.b.col_stride, cols, l.depth, sums)
                          : kernels_.weighted_rows(x, b, l.b.row_stride, cols, l.depth, sums);
      T* const c = static_cast<T*>(arguments.output) + at[GemmLayout::in_c];
      for (Index i = 0; i < cols; ++i) {
        const auto place = [&](const GemmLayout::Matrix& m) { return row * m.row_stride + (col + i) * m.col_stride; };
        T value = alpha * sums[i];
        if (l.adds) value += beta * arguments.input<T>(GemmOp::addend)[at[GemmLayout::in_addend] + place(l.addend)];
        c[place(l.c)] = op_.activation.is_identity() ? value : min_or_nan(max_or_nan(value, low), high);
      }
      if (!op_.activation.only_clamps())
        op_.epilogue(cpu_.isa, op_.activation, c + row * l.c.row_stride + col * l.c.col_stride, l.c.col_stride, cols,
                     1);
    }
  }

  const Cpu& cpu_;
  CpuGemmOp<T> op_;
  GemmLayout layout_;
  GemmKernels<T> kernels_;
  int threads_;
  Index block_;
};

/// As a 1x1 convolution by a 16-bit kernel. Null unless it is one product, with contiguous rows, that repays converting
/// b.
template <class NarrowConv>
KernelPtr prepare_in_16_bits(const Cpu& cpu, const CpuGemmOp<float>& op, Signature signature,
                             const GemmLayout& layout) {
  constexpr Index rows_to_repay_converting = 64;
  if (op.alpha != 1 || (layout.adds && op.beta != 1) || layout.batch_count != 1 || layout.a.input != GemmOp::a ||
      (layout.rows < rows_to_repay_converting && !signature.constants[GemmOp::b]) || layout.c.col_stride != 1 ||
      layout.addend.col_stride != 1)
    return nullptr;
  const auto matrix = [](const TensorDesc& desc, Index rows, Index cols, const GemmLayout::Matrix& place) {
    return TensorDesc{desc.type, {rows, cols}, {place.row_stride, place.col_stride}, desc.offset};
  };
  TensorDesc &a = signature.inputs[GemmOp::a], &b = signature.inputs[GemmOp::b];
  TensorDesc& addend = signature.inputs[GemmOp::addend];
  a = as_pixels(matrix(a, layout.rows, layout.depth, layout.a));
  b = grouped(as_pixel_weights(matrix(b, layout.depth, layout.cols, layout.b)), 1, "");
  if (layout.adds) addend = as_pixels(matrix(addend, layout.rows, layout.cols, layout.addend));
  signature.output = as_pixels(matrix(signature.output, layout.rows, layout.cols, layout.c));
  return make_kernel<NarrowConv>(cpu, ConvOp{{}, op.activation}, signature, op.epilogue, GemmOp::addend);
}

/// Single rows that share their b, as in a sequence with a batch of one, are the rows of one matrix.
TENON_LAZY std::optional<Signature> with_batch_as_rows(Signature signature) {
  const int rows = signature.output.rank() - 2, batch = rows - 1;
  TensorDesc& b = signature.inputs[GemmOp::b];
  if (batch < 0 || signature.output.shape[rows] > 1 || signature.output.shape[batch] == 1 || b.strides[batch] != 0)
    return std::nullopt;
  b = narrowed(b, batch, 0, 1);
  for (TensorDesc* desc : {&signature.inputs[GemmOp::a], &signature.inputs[GemmOp::addend], &signature.output})
    if (is_present(*desc)) *desc = permuted(*desc, spliced(all_axes(rows + 2), batch, 2, {rows, batch}));
  return signature;
}

template <class T>
KernelPtr prepare_cpu(const Cpu& cpu, const CpuGemmOp<T>& op, const Signature& signature) {
  if (!is_present(signature.inputs[GemmOp::a])) return prepare_reference(GemmOf<T>(op), signature);  // sums of nothing
  if (const std::optional<Signature> merged = with_batch_as_rows(signature)) return prepare_cpu(cpu, op, *merged);
  const TensorDesc& output = signature.output;
  const int last = output.rank() - 1;
  const Index lanes = lanes_of<T>(cpu.isa);
  // Vectors run along the rows of c. Columns too few to fill half of one are better treated as rows, if dot products
  // can then run along the depth.
  constexpr Index few = 4;                     // rows or columns, which would leave most of a microkernel idle
  constexpr Index vectors_for_dots = 4;        // a shorter dot product is mostly the sum of its lanes
  constexpr Index vectors_for_wide_dots = 16;  // from here they win for up to half a vector of columns
  const TensorDesc& a = signature.inputs[GemmOp::a];
  const bool deep = a.shape[last] >= vectors_for_dots * lanes;
  const bool very_deep = a.shape[last] >= vectors_for_wide_dots * lanes && a.strides[last] == 1;
  const Index few_columns = very_deep ? std::max(few, lanes / 2) : few;
  const bool thin = output.shape[last] <= few_columns && output.shape[last - 1] > output.shape[last];
  const bool is_column_major = !is_contiguous_along(output, last) && is_contiguous_along(output, last - 1);
  const bool swap = thin || (is_column_major && output.shape[last - 1] > few);
  const GemmLayout layout(signature, swap);
  const bool by_vectors = layout.b.row_stride == 1
                              ? deep && layout.rows <= (thin ? few_columns : few)
                              : layout.rows == 1 && layout.b.col_stride == 1 && !signature.constants[layout.b.input];

  const auto by_rows = [&](const TensorDesc& desc) {
    return dense(desc.type, desc.shape,
                 swap ? spliced(all_axes(last + 1), last - 1, 2, {last, last - 1}) : all_axes(last + 1));
  };
  Staging staging;
  if (layout.a.col_stride != 1) staging.inputs[layout.a.input] = by_rows(signature.inputs[layout.a.input]);
  if (!by_vectors && layout.c.col_stride != 1) staging.output = by_rows(output);
  if (!by_vectors && layout.adds && layout.addend.col_stride != 1) staging.inputs[GemmOp::addend] = by_rows(output);
  if (staging.is_needed()) return prepare_staged(cpu, op, signature, staging);
  if constexpr (std::is_same_v<T, float>) {
#if TENON_BF16
    if (suits_bf16(cpu, layout.depth))
      if (KernelPtr kernel = prepare_in_16_bits<Bf16Conv<T>>(cpu, op, signature, layout)) return kernel;
#endif
#if TENON_ARMV82
    if (cpu.extensions.half_arithmetic)
      if (KernelPtr kernel = prepare_in_16_bits<HalfConv<>>(cpu, op, signature, layout)) return kernel;
#endif
  }
  if (by_vectors) return make_kernel<VectorGemm<T>>(cpu, op, signature, layout);
  return make_kernel<TiledGemm<T>>(cpu, op, signature, layout);
}

template <class T>
KernelPtr prepare_cpu(const Cpu& cpu, const GemmOf<T>& op, const Signature& signature) {
  return prepare_cpu(cpu, CpuGemmOp<T>{op}, signature);
}

TENON_LAZY KernelPtr prepare_cpu(const Cpu& cpu, const GemmOp& op, const Signature& signature) {
  if (signature.output.type == DataType::float32)
    return prepare_cpu(cpu, CpuGemmOp<float>{{op}, activate_rows<float>}, signature);
  if (signature.output.type == DataType::float64) return prepare_cpu(cpu, GemmOf<double>{op}, signature);
  return prepare_other_type(cpu, op, signature);
}

}  // namespace tenon::detail

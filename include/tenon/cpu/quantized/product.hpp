// Any quantised convolution, as the blocked product of product.hpp on words that hold several codes each.
#pragma once

#include "tenon/cpu/quantized/weights.hpp"
#include "tenon/cpu/window_copy.hpp"

namespace tenon::detail {

struct WordKernels {
  ProductKernels<std::int32_t> tiles;
  // These three are those of Words.
  Index depth;
  bool signed_bytes, splits_words;
  /// Flips these bits of each code on the way.
  void (*gather)(const WindowCopy<std::uint8_t>&, int flip);
  /// For words of bytes: totals[i] = the sum of the codes in the `depth` words at rows[i].
  void (*sum_rows)(const std::int32_t* const* rows, Index count, Index depth, std::int32_t* totals);
  /// Adds totals[i] * factor to row i of c.
  void (*add_row_terms)(const Strip<std::int32_t>&, const std::int32_t* totals, std::int32_t factor);
};

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/kernels/quantized_product.inl"
#include "tenon/cpu/simd/for_each_isa.inl"
#define TENON_KERNEL_FILE "tenon/cpu/kernels/quantized_product.inl"
#include "tenon/cpu/simd/integers/for_each_dot.inl"

#if TENON_NEON == 64
namespace tenon::detail::neon_bytes {
#include "tenon/cpu/kernels/product.inl"
#include "tenon/cpu/kernels/quantized_product.inl"
}  // namespace tenon::detail::neon_bytes
#endif

namespace tenon::detail {

/// The output is a matrix of pixels.
///
/// Pairs of 16 bits take any weights, less their zero point. Bytes have no room for that, so a zero point of the
/// weights costs them a sum of each window, and they need all channels to share it.
template <class Word = std::int32_t>
class QuantizedProduct final : public Kernel {
 public:
  QuantizedProduct(const Cpu& cpu, const QuantizedConvOp& op, const Signature& signature)
      : Kernel(signature),
        cpu_(cpu),
        reader_(op, signature.inputs[ConvOp::weights]),
        kernels_(choose_kernels(op, signature)),
        weight_zero_(kernels_.depth == 4 ? reader_.byte_zero(0) : 0),
        source_(kernel_codes(signature.inputs[ConvOp::image].type, op.image_zero, kernels_.signed_bytes)),
        result_(op.result),
        target_(op.result, op.range),
        out_stride_(PixelGrid(signature.output).pixel_stride),
        product_(cpu, kernels_.tiles, kernels_.depth, op.window, signature, static_cast<std::uint8_t>(op.image_zero),
                 scratch_),
        terms_(cpu, op, signature, source_.zero_point, scratch_),
        row_totals_(scratch_.add<Word>(product_.blocks().most_rows(), product_.blocks().threads())) {
    const Panels& panels = product_.blocks().panels();
    const Index groups = signature.inputs[ConvOp::weights].shape[group_axis];
    weights_ = {cpu,
                signature,
                ConvOp::weights,
                {reader_.key({panels.width, kernels_.depth, kernels_.splits_words}), groups * panels.count(),
                 panels.panel_elements(), 0,
                 [this](const std::uint8_t* weights, Index piece, Word* panel, Word*) { pack(weights, piece, panel); }},
                scratch_};
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  ByteRange weights() const override { return weights_.constant_bytes(); }
  std::string algorithm() const override {
    return text("int8 ", product_.algorithm(),
                kernels_.depth < 4      ? ""
                : kernels_.splits_words ? ", by bytes"
                                        : ", by dot products");
  }

 private:
  bool suits_bytes(const QuantizedConvOp& op, const Signature& signature) const {
    return std::count(op.weight_zeros.begin(), op.weight_zeros.end(), op.weight_zeros[0]) ==
               to_index(op.weight_zeros.size()) &&
           (reader_.byte_zero(0) == 0 || signature.inputs[ConvOp::weights].shape[group_axis] == 1);
  }

  WordKernels choose_kernels(const QuantizedConvOp& op, const Signature& signature) const {
    const bool dots = cpu_.extensions.byte_dots && suits_bytes(op, signature);
#if TENON_NEON == 64
    const Constant* weights = signature.constants[ConvOp::weights];
    if (!dots && cpu_.isa == Isa::neon && has_out_of_order_core() && weights && suits_bytes(op, signature)) {
      const DenseStorage& all = weights->elements();
      if (!std::memchr(all.data(), lowest_code(all.type()), to_size(all.bytes())))
        return neon_bytes::word_kernels<Word>();
    }
#endif
    return TENON_FOR_DOTS(cpu_.isa, dots, word_kernels<Word>());
  }

  void pack(const std::uint8_t* weights, Index piece, Word* target) const {
    const Panels& panels = product_.blocks().panels();
    const Index panel = piece % panels.count(), first = piece / panels.count() * panels.cols + panel * panels.width;
    const Index depth = kernels_.depth, lanes = kernels_.tiles.lanes, shift = depth / 2,
                row_values = panels.width * depth;
    const Index part = kernels_.splits_words ? depth / 2 : depth;  // the values of a word that stay together
    const int zero = weight_zero_;
    std::fill_n(target, panels.panel_elements(), 0);
    for (Index col = 0; col < panels.cols_in(panel); ++col) {
      const Index start = col / lanes * lanes * depth + col % lanes * part;
      reader_.for_each(weights, first + col, [=](Index k, int value) {
        const Index in_word = k & (depth - 1);
        put_value(target, (k >> shift) * row_values + start + (in_word < part ? in_word : in_word + (lanes - 1) * part),
                  4 >> shift, value + zero);
      });
    }
  }

  void execute(const Arguments& arguments) const override {
    const auto copy = [&](const WindowCopy<std::uint8_t>& windows, const Word* const* rows, Index count, int worker) {
      kernels_.gather(windows, source_.flip);
      if (weight_zero_ == 0) return;
      for (Index at = reader_.depth(); at < windows.group_bytes; ++at)  // what has spilt into the last word
        for (Index row = 0; row < count; ++row) windows.out[row * windows.group_bytes + at] = 0;
      kernels_.sum_rows(rows, count, windows.group_bytes / 4, row_totals_.in(arguments.scratch, worker));
    };
    const auto finish = [&](const Strip<Word>& strip, const auto& corner, int worker) {
      if (!corner.last) return;
      if (weight_zero_ != 0) kernels_.add_row_terms(strip, row_totals_.in(arguments.scratch, worker), -weight_zero_);
      write({strip.c, strip.c_stride, strip.rows, strip.cols, terms_.multipliers() + corner.col, out_stride_},
            arguments.output, corner.row * out_stride_ + corner.col);
    };
    product_.run(arguments, weights_.get(arguments), terms_.starts(arguments), copy, finish);
  }

  void write(const SumBlock& block, void* output, Index at) const {
    if (is_code(result_))
      return TENON_FOR_ISA(cpu_.isa, write_codes(block, target_, static_cast<std::uint8_t*>(output) + at));
    if (result_ == DataType::float32)
      return TENON_FOR_ISA(cpu_.isa, write_reals(block, static_cast<float*>(output) + at));
    copy_one_by_one<Word>(
        {block.sums, block.stride, 1, static_cast<Word*>(output) + at, out_stride_, 1, block.rows, block.cols});
  }

  const Cpu& cpu_;
  WeightReader reader_;
  WordKernels kernels_;
  int weight_zero_;  ///< that is still in the packed weights
  CodeSource source_;
  DataType result_;
  CodeTarget target_;
  Index out_stride_;
  ScratchLayout scratch_;
  NarrowProduct<Word, std::uint8_t> product_;
  ChannelTerms terms_;
  ScratchLayout::Place<Word> row_totals_;
  PackedInput<Word, std::uint8_t> weights_;
};

}  // namespace tenon::detail

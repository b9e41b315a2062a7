// Convolution on the int8, fp16 and bf16 microkernels. Where they can take an image as it lies, they read it through
// the indirection buffer. Otherwise each task converts its own few windows: im2col.
#pragma once

#include "tenon/cpu/conv/indirection.hpp"
#include "tenon/cpu/gemm/macrokernel.hpp"
#include "tenon/cpu/simd/integers/ints.hpp"

namespace tenon::detail {

/// For each of `rows` windows and each group in turn, `taps` runs are joined into `group_bytes`.
template <class T>
struct Im2colRows {
  const T* const* table;  ///< table[tap * rows + row] starts `run` elements for each group
  Index rows, groups, taps, run;
  const T* image_end;
  std::uint8_t* out;  ///< with room for a vector past the last row
  Index group_bytes;
};

/// Below this, following a tap's pointers takes as long as its products.
constexpr Index min_tap_bytes = 32;

/// How the words of a narrow microkernel relate to an image.
struct WordFormat {
  Index values;       ///< of the image, in each word
  bool is_as_stored;  ///< a word is just the bytes of so many values
};

/// A convolution as a product of words of type T, from an image of Source.
template <class T, class Source>
class Im2colGemm {
 public:
  using Blocks = Macrokernel<T, /*IsNarrow=*/true>;
  using Corner = typename Blocks::Corner;

  Im2colGemm(const Cpu& cpu, const GemmKernels<T>& kernels, WordFormat word, const Window& window,
             const Signature& signature, Source filling, ScratchLayout& scratch)
      : indirection_(window, signature, filling),
        image_span_((span_bytes(signature.inputs[ConvOp::image]) - signature.inputs[ConvOp::image].byte_offset()) /
                    to_index(sizeof(Source))),
        has_whole_words_(indirection_.run() % (word.values * kernels.depth_unit) == 0),
        reads_in_place_(word.is_as_stored && has_whole_words_ &&
                        (indirection_.taps() == 1 || indirection_.run() * to_index(sizeof(Source)) >= min_tap_bytes)),
        depth_(round_up(ceil_div((reads_in_place_ ? 1 : indirection_.taps()) * indirection_.run(), word.values),
                        kernels.depth_unit)),
        is_one_run_(indirection_.is_one_run() && has_whole_words_),
        product_(cpu, kernels,
                 {1, PixelGrid(signature.output).pixels(), signature.inputs[ConvOp::weights].shape[output_axis],
                  reads_in_place_ ? indirection_.taps() : 1, depth_, indirection_.groups()},
                 scratch),
        sums_(scratch.add<T>(product_.max_rows() * product_.panels().width + memory_alignment, product_.threads())) {
    if (reads_in_place_) return;
    sources_ = scratch.add<const Source*>(indirection_.taps() * product_.max_rows(), product_.threads());
    rows_ = scratch.add<T>(product_.max_rows() * row_length() + memory_alignment, product_.threads());
  }

  const Blocks& blocks() const { return product_; }
  const char* algorithm() const { return indirection_.algorithm(); }

  /// `copy(windows, rows, count, worker)` converts the windows, to which `rows` then point. `call` is that of
  /// Macrokernel::run_narrow().
  template <class Copy, class Call>
  void run(const Arguments& arguments, const T* weights, const T* bias, const Copy& copy, const Call& call) const {
    const Source* const image = arguments.input<Source>(ConvOp::image);
    const auto start = [&](const TaskGrid::Task& task, const T** table, int worker) {
      MicrokernelArgs<T> whole;
      whole.b = weights;
      whole.bias = bias;
      whole.c = sums_.in(arguments.scratch, worker);
      whole.c_stride = product_.panels().width;
      if (reads_in_place_) {
        indirection_.fill(image, task.row, task.rows, table);
        return whole;
      }
      const Source** const sources = sources_.in(arguments.scratch, worker);
      T* const rows = rows_.in(arguments.scratch, worker);
      indirection_.fill(image, task.row, is_one_run_ ? 1 : task.rows, sources);
      for (Index row = 0, count = task.rows, length = row_length(); row < count; ++row)
        table[row] = rows + row * length;
      Im2colRows<Source> windows{sources,
                                 task.rows,
                                 indirection_.groups(),
                                 indirection_.taps(),
                                 indirection_.run(),
                                 image + image_span_,
                                 reinterpret_cast<std::uint8_t*>(rows),
                                 depth_ * to_index(sizeof(T))};
      if (is_one_run_) windows.run *= std::exchange(windows.rows, 1);
      copy(windows, table, task.rows, worker);
      return whole;
    };
    product_.run_narrow(arguments, start, call);
  }

 private:
  Index row_length() const { return indirection_.groups() * depth_; }

  IndirectionBuffer<Source> indirection_;
  Index image_span_;
  bool has_whole_words_, reads_in_place_;
  Index depth_;  ///< of a tap, or of a window's copy
  bool is_one_run_;
  Blocks product_;
  ScratchLayout::Place<const Source*> sources_;
  ScratchLayout::Place<T> sums_, rows_;
};

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/conv/im2col.inl"
#include "tenon/cpu/simd/for_each_isa.inl"
#define TENON_KERNEL_FILE "tenon/cpu/conv/im2col.inl"
#include "tenon/cpu/simd/integers/for_each_dot.inl"
#define TENON_KERNEL_FILE "tenon/cpu/gemm/microkernel.inl"
#include "tenon/cpu/simd/integers/for_each_dot.inl"

#if TENON_ARMV86
TENON_TARGET_BEGIN(TENON_ARMV86_FEATURES)
namespace tenon::detail::armv86 {
using namespace neon;  // NOLINT(google-build-using-namespace): it adds a few instructions to that
// clang-format off
#include "tenon/cpu/simd/loops.inl"
#include "tenon/cpu/conv/im2col.inl"
#include "tenon/cpu/gemm/microkernel.inl"
#include "tenon/cpu/gemm/matrix_loop.inl"
// clang-format on
}  // namespace tenon::detail::armv86
TENON_TARGET_END
#endif

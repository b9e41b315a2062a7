// Narrow tiles cannot read an image as it lies, so each task first copies its own few windows, converting them.
#pragma once

#include "tenon/cpu/product.hpp"
#include "tenon/cpu/simd/integers/ints.hpp"
#include "tenon/cpu/window_table.hpp"

namespace tenon::detail {

/// For each of `rows` windows and each group in turn, `taps` runs are joined into `group_bytes`.
template <class T>
struct WindowCopy {
  const T* const* table;  ///< table[tap * rows + row] starts `run` elements for each group
  Index rows, groups, taps, run;
  const T* image_end;
  std::uint8_t* out;  ///< with room for a vector past the last row
  Index group_bytes;
};

/// A convolution as a product of a narrow type T, from an image of Source.
template <class T, class Source>
class NarrowProduct {
 public:
  using Corner = typename BlockedProduct<T>::Corner;

  /// Each T holds `values` of the image.
  NarrowProduct(const Cpu& cpu, const ProductKernels<T>& kernels, Index values, const Window& window,
                const Signature& signature, Source filling, ScratchLayout& scratch)
      : windows_(window, signature, filling),
        image_span_((span_bytes(signature.inputs[ConvOp::image]) - signature.inputs[ConvOp::image].byte_offset()) /
                    to_index(sizeof(Source))),
        depth_(ceil_div(windows_.taps() * windows_.run(), values)),
        is_one_run_(windows_.is_one_run() && windows_.run() % values == 0),
        product_(cpu, kernels,
                 {1, PixelGrid(signature.output).pixels(), signature.inputs[ConvOp::weights].shape[output_axis], 1,
                  depth_, windows_.groups()},
                 scratch),
        sources_(scratch.add<const Source*>(windows_.taps() * product_.most_rows(), product_.threads())),
        rows_(scratch.add<T>(product_.most_rows() * row_length() + memory_alignment, product_.threads())),
        sums_(scratch.add<T>((product_.most_rows() + 4) * product_.panels().width + memory_alignment,
                             product_.threads())) {}

  const BlockedProduct<T>& blocks() const { return product_; }
  const char* algorithm() const { return windows_.algorithm(); }

  /// `copy(windows, rows, count, worker)` converts the windows, to which `rows` then point. `finish` is that of
  /// BlockedProduct::run_narrow().
  template <class Copy, class Finish>
  void run(const Arguments& arguments, const T* weights, const T* bias, const Copy& copy, const Finish& finish) const {
    const Source* const image = arguments.input<Source>(ConvOp::image);
    const auto start = [&](const TaskGrid::Task& task, const T** table, int worker) {
      const Source** const sources = sources_.in(arguments.scratch, worker);
      T* const rows = rows_.in(arguments.scratch, worker);
      windows_.locate(image, task.row, is_one_run_ ? 1 : task.rows, sources);
      for (Index row = 0, count = task.rows, length = row_length(); row < count; ++row)
        table[row] = rows + row * length;
      WindowCopy<Source> windows{sources,
                                 task.rows,
                                 windows_.groups(),
                                 windows_.taps(),
                                 windows_.run(),
                                 image + image_span_,
                                 reinterpret_cast<std::uint8_t*>(rows),
                                 depth_ * to_index(sizeof(T))};
      if (is_one_run_) windows.run *= std::exchange(windows.rows, 1);
      copy(windows, table, task.rows, worker);
      Strip<T> whole;
      whole.b = weights;
      whole.bias = bias;
      whole.c = sums_.in(arguments.scratch, worker);
      whole.c_stride = product_.panels().width;
      return whole;
    };
    product_.run_narrow(arguments, start, finish);
  }

 private:
  Index row_length() const { return windows_.groups() * depth_; }

  WindowTable<Source> windows_;
  Index image_span_, depth_;
  bool is_one_run_;
  BlockedProduct<T> product_;
  ScratchLayout::Place<const Source*> sources_;
  ScratchLayout::Place<T> rows_, sums_;
};

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/kernels/window_copy.inl"
#include "tenon/cpu/simd/for_each_isa.inl"
#define TENON_KERNEL_FILE "tenon/cpu/kernels/window_copy.inl"
#include "tenon/cpu/simd/integers/for_each_dot.inl"
#define TENON_KERNEL_FILE "tenon/cpu/kernels/product.inl"
#include "tenon/cpu/simd/integers/for_each_dot.inl"

// 1x1 convolution with weights that are mostly zeros, after Elsen and others, "Fast sparse ConvNets".
//
// Vectors run along the pixels, so that each weight that is left costs a few whole multiply-adds, wherever it lies. A
// tile of pixels is therefore transposed into planes on its way in, and back on its way out.
#pragma once

#include "tenon/cpu/conv/indirect.hpp"

namespace tenon::detail {

/// The width of a tile.
constexpr int sparse_vectors = 4;

struct SparseWeight {
  float value;
  std::int32_t offset;  ///< of its input's plane
};

/// For each output: sums = clamp(sums + the sum of weight * plane), over one block of the inputs. The first block
/// starts from the bias instead. Planes and sums are both a tile wide.
struct SparseBlock {
  const float* planes;
  const SparseWeight* weights;
  const std::int32_t* starts;  ///< of each output's weights, which are even in number, and then their end
  Index outputs;
  float* sums;
  bool is_first;
  const float* bias;  ///< optional
  float low, high;
};

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/conv/sparse.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

namespace tenon::detail {

/// Constant weights of [outputs, inputs].
struct WeightMatrix {
  TENON_LAZY explicit WeightMatrix(const Signature& signature)
      : desc(signature.inputs[ConvOp::weights]),
        outputs(desc.shape[output_axis]),
        inputs(desc.shape[input_axis]),
        first(reinterpret_cast<const float*>(signature.constants[ConvOp::weights]->data()) + desc.offset) {}

  float operator()(Index output, Index input) const {
    return first[output * desc.strides[output_axis] + input * desc.strides[input_axis]];
  }

  /// Of those that are not zero, among some outputs that are spread evenly.
  TENON_LAZY double density(Index among) const {
    Index count = 0;
    for (Index i = 0; i < among; ++i)
      for (Index input = 0; input < inputs; ++input) count += is_zero((*this)(i * outputs / among, input)) ? 0 : 1;
    return static_cast<double>(count) / static_cast<double>(among * inputs);
  }

  TensorDesc desc;
  Index outputs, inputs;
  const float* first;
};

/// The image, the output and the residual are matrices of pixels.
TENON_LAZY class SparseConv final : public Kernel {
 public:
  static bool suits(const Cpu& cpu, const ConvOp& op, const Signature& signature) {
    const auto is_plain = [](const WindowAxis& axis) {
      return axis.size == 1 && axis.stride == 1 && axis.before == 0 && axis.after == 0;
    };
    const TensorDesc& desc = signature.inputs[ConvOp::weights];
    if (!is_plain(op.window.rows) || !is_plain(op.window.columns) || desc.shape[group_axis] != 1 ||
        desc.elements() > INT32_MAX / 64 || !signature.constants[ConvOp::weights] ||
        !PixelGrid(signature.inputs[ConvOp::image]).is_matrix())
      return false;
    // Costs are for each vector of pixels, in multiply-adds of the GEMM microkernel.
    constexpr double weight_cost = 1.4, transpose_cost = 5;
    const WeightMatrix weights(signature);
    const Index pixels = signature.whole_shape().elements() / weights.outputs;
    const auto all = static_cast<double>(desc.elements());
    const double filled = static_cast<double>(pixels) / static_cast<double>(round_up(pixels, lanes_of<float>(cpu.isa)));
    const double most =
        (all * filled - transpose_cost * static_cast<double>(weights.inputs + weights.outputs)) / weight_cost / all;
    // A sample spares a dense layer the count.
    return weights.density(std::min<Index>(weights.outputs, 8)) < 0.9 && weights.density(weights.outputs) < 0.8 * most;
  }

  SparseConv(const Cpu& cpu, const ConvOp& op, const Signature& signature)
      : Kernel(signature),
        cpu_(cpu),
        activation_(op.activation),
        plain_(signature),
        image_stride_(PixelGrid(signature.inputs[ConvOp::image]).pixel_stride),
        output_(signature.output),
        has_bias_(is_present(signature.inputs[ConvOp::bias])),
        has_residual_(is_present(signature.inputs[ConvOp::residual])),
        residual_stride_(has_residual_ ? PixelGrid(signature.inputs[ConvOp::residual]).pixel_stride : 0),
        tile_(sparse_vectors * lanes_of<float>(cpu.isa)),
        block_(even_part(plain_.inputs, cpu.l1_bytes * 3 / 4 / (tile_ * Index{sizeof(float)}))),
        threads_(cpu.threads_for(macs(op, signature) / tile_)),
        planes_(scratch_.add<float>(plain_.inputs * tile_, threads_)),
        sums_(scratch_.add<float>(outputs_at_once * tile_, threads_)),
        pixels_(scratch_.add<float>(outputs_at_once * tile_, threads_)) {
    Constant::FormKey key{form_tag, tile_, block_};
    Constant::add_to_key(key, plain_.desc);
    packed_ = signature.constants[ConvOp::weights]->packed(key, [&] { return pack(signature.account); });
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  ByteRange weights() const override {
    return {packed_->weights.data(), to_index(packed_->weights.size() * sizeof(SparseWeight))};
  }
  std::string algorithm() const override { return "sparse 1x1"; }

 private:
  static constexpr Index form_tag = 0x737061;  ///< tells its packed forms from those of other kernels
  static constexpr Index outputs_at_once = 64;

  /// Compressed sparse rows, in the order of their use.
  struct Packed {
    std::vector<SparseWeight> weights;
    std::vector<std::int32_t> starts;
  };

  Index blocks() const { return ceil_div(plain_.inputs, block_); }

  TENON_COLD std::shared_ptr<Packed> pack(MemoryAccount* account) const {
    const auto count =
        static_cast<Index>(plain_.density(plain_.outputs) * static_cast<double>(plain_.desc.elements())) + 1;
    if (account) account->add_packed((count + 2 * blocks() * plain_.outputs) * Index{sizeof(SparseWeight)});
    auto packed = std::make_shared<Packed>();
    packed->weights.reserve(to_size(count + blocks() * plain_.outputs));
    packed->starts.push_back(0);
    for (Index first = 0; first < plain_.outputs; first += outputs_at_once) {
      for (Index start = 0; start < plain_.inputs; start += block_) {
        for (Index output = first; output < std::min(first + outputs_at_once, plain_.outputs); ++output) {
          for (Index input = start; input < std::min(start + block_, plain_.inputs); ++input)
            if (!is_zero(plain_(output, input)))
              packed->weights.push_back({plain_(output, input), static_cast<std::int32_t>(input * tile_)});
          if (packed->weights.size() % 2 != 0) packed->weights.push_back({0, packed->weights.back().offset});
          packed->starts.push_back(static_cast<std::int32_t>(packed->weights.size()));
        }
      }
    }
    return packed;
  }

  void execute(const Arguments& arguments) const override {
    const FloatMode mode(Denormals::flush);
    cpu_.for_ranges(ceil_div(output_.pixels(), tile_), threads_, [&](Index begin, Index end, int worker) {
      for (Index first = begin * tile_; first < end * tile_; first += tile_)
        convolve_tile(arguments, first, std::min(tile_, output_.pixels() - first), worker);
    });
  }

  void convolve_tile(const Arguments& arguments, Index first_pixel, Index count, int worker) const {
    const float* const image = arguments.input<float>(ConvOp::image) + first_pixel * image_stride_;
    float* const planes = planes_.in(arguments.scratch, worker);
    if (count < tile_) std::fill_n(planes, plain_.inputs * tile_, 0.0F);
    copy_block<float>(cpu_.isa, {image, 1, image_stride_, planes, tile_, 1, plain_.inputs, count});
    float marks[sparse_vectors * 16];
    TENON_FOR_ISA(cpu_.isa, mark_nonfinite_pixels(planes, plain_.inputs, marks));

    const float* const bias = optional_input(arguments, ConvOp::bias, has_bias_);
    const bool clamps_at_once = !has_residual_ && activation_.only_clamps();
    const UnaryFunction clamp = clamps_at_once ? activation_ : UnaryFunction();
    for (Index first = 0; first < plain_.outputs; first += outputs_at_once) {
      const Index outputs = std::min(outputs_at_once, plain_.outputs - first);
      float* const sums = sums_.in(arguments.scratch, worker);
      for (Index block = 0; block < blocks(); ++block) {
        const UnaryFunction now = block + 1 == blocks() ? clamp : UnaryFunction();
        const SparseBlock some{planes,
                               packed_->weights.data(),
                               packed_->starts.data() + first * blocks() + block * outputs,
                               outputs,
                               sums,
                               block == 0,
                               bias ? bias + first : nullptr,
                               now.lowest<float>(),
                               now.highest<float>()};
        TENON_FOR_ISA(cpu_.isa, multiply_sparse(some, count));
      }
      for (Index pixel = 0; pixel < count; ++pixel)
        if (!is_finite(marks[pixel]))
          multiply_densely(image + pixel * image_stride_, bias, clamp, first, outputs, sums + pixel);

      float* const out = static_cast<float*>(arguments.output) + first_pixel * output_.pixel_stride + first;
      float* const staged = pixels_.in(arguments.scratch, worker);  // since the output may be the residual itself
      copy_block<float>(cpu_.isa, {sums, 1, tile_, has_residual_ ? staged : out,
                                   has_residual_ ? outputs : output_.pixel_stride, 1, count, outputs});
      if (has_residual_) {
        const float* const residual = arguments.input<float>(ConvOp::residual) + first_pixel * residual_stride_ + first;
        apply_elementwise<float>(
            cpu_.isa, {Binary::add, activation_},
            {{staged, outputs}, {residual, residual_stride_}, out, output_.pixel_stride, count, outputs});
      } else if (!clamps_at_once) {
        activate_rows(cpu_.isa, activation_, out, output_.pixel_stride, count, outputs);
      }
    }
  }

  /// An infinity or a NaN times a weight of zero is NaN, so for such a pixel every weight counts.
  TENON_COLD void multiply_densely(const float* pixel, const float* bias, const UnaryFunction& clamp, Index first,
                                   Index outputs, float* sums) const {
    for (Index output = first; output < first + outputs; ++output, sums += tile_) {
      double sum = bias ? bias[output] : 0;
      for (Index input = 0; input < plain_.inputs; ++input) sum += double{pixel[input]} * plain_(output, input);
      *sums = static_cast<float>(clamp(sum));
    }
  }

  const Cpu& cpu_;
  UnaryFunction activation_;
  WeightMatrix plain_;
  Index image_stride_;
  PixelGrid output_;
  bool has_bias_, has_residual_;
  Index residual_stride_;
  Index tile_, block_;  ///< in pixels, and in the inputs whose planes fit the level-1 cache
  int threads_;
  ScratchLayout scratch_;
  ScratchLayout::Place<float> planes_, sums_, pixels_;
  std::shared_ptr<const Packed> packed_;
};

}  // namespace tenon::detail

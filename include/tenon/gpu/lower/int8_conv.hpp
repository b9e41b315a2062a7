// Convolutions and matrix products of quantised values on the GPU. They give the CPU's very bits.
#pragma once

#include "tenon/gpu/lower/depthwise.hpp"
#include "tenon/gpu/lower/int8_layers.hpp"

namespace tenon::detail::gpu {

/// With all values and zero points as the kernels have them, with a sign.
TENON_LAZY class Int8Convolution {
 public:
  Int8Convolution(Task& task, const QuantizedConvOp& op)
      : task_(task),
        op_(op),
        conv_{{op.window, {}},          uploaded(task, task.input(ConvOp::image)),    task.input(ConvOp::weights),
              task.input(ConvOp::bias), uploaded(task, task.input(ConvOp::residual)), task.output()},
        image_zero_(as_signed(op.image_zero, conv_.image.type())) {}

  void launch() {
    const bool is_constant = task_.constant_of(conv_.weights) && (!conv_.bias || task_.constant_of(conv_.bias));
    const bool is_depthwise = conv_.inputs() == 1 && conv_.outputs() == 1 && op_.window.taps() <= longest_loop;
    const bool lies_well = lies_in_quads(conv_.image.desc, channel_axis) && conv_.ends_in_quads();
    if (is_constant && is_depthwise && lies_well && is_quantized_type(op_.result) && !op_.addition)
      return launch_depthwise();
    if (is_constant && (conv_.groups() == 1 || conv_.inputs() >= 4)) return launch_product();
    launch_direct();
  }

 private:
  static constexpr Index quad_depth = 16;

  Index channels() const { return conv_.groups() * conv_.outputs(); }
  std::int32_t weights_zero(Index channel) const {
    return as_signed(op_.weight_zeros[to_size(channel)], conv_.weights.type());
  }

  /// Of a constant, in row-major order.
  std::vector<std::int32_t> values_of(const Operand& x) const {
    std::vector<std::int32_t> values(to_size(x.desc.elements()));
    write_on_host(task_, {x, dense(DataType::int32, x.shape())}, reinterpret_cast<std::byte*>(values.data()),
                  DataType::int32);
    for (std::int32_t& value : values) value = as_signed(value, x.type());
    return values;
  }
  std::vector<std::int32_t> constant_bias() const {
    return task_.constant_of(conv_.bias) ? values_of(conv_.bias) : std::vector<std::int32_t>(to_size(channels()));
  }

  /// `pack` writes so many words, which depend on the weights, the bias and the quantisation.
  Operand packed_words(Index count, Index form, const std::function<void(std::int32_t*)>& pack) const {
    Constant::FormKey key{form, image_zero_};
    key.insert(key.end(), op_.weight_zeros.begin(), op_.weight_zeros.end());
    for (const float multiplier : op_.multipliers) key.push_back(bits_of_float(multiplier));
    std::vector<Piece> pieces{{conv_.weights, {}}};
    if (conv_.bias) pieces.push_back({conv_.bias, {}});
    return packed_constants(task_, pieces, dense(DataType::int32, {count}), key,
                            [&](std::byte* bytes) { pack(reinterpret_cast<std::int32_t*>(bytes)); });
  }
  static Operand words_at(const Operand& memory, Index offset, Index count) {
    return memory.viewed_as({DataType::int32, {count}, {1}, offset});
  }

  /// `table` is the bias, the multipliers and the weights' zero points, each `length` long.
  Epilogue epilogue_for(Index batches, const Operand& table, Index offset, Index length, bool has_row_sums) const {
    Epilogue epilogue{in_groups(conv_.output, batches), in_groups(conv_.residual, batches),
                      words_at(table, offset, length)};
    epilogue.scales = words_at(table, offset + length, length);
    QuantizedEnding& ending = epilogue.int8.emplace().ending;
    if (has_row_sums) epilogue.int8->zeros = words_at(table, offset + 2 * length, length);
    ending.result = is_quantized_type(op_.result) ? 0 : op_.result == DataType::int32 ? 1 : 2;
    ending.range = steps_of(op_.range, op_.result);
    if (op_.addition) ending.addition = arithmetic_of(*op_.addition, op_.result, conv_.residual.type(), op_.result);
    return epilogue;
  }

  void launch_depthwise() const {
    const Index count = channels(), taps = op_.window.taps();
    const Operand memory = packed_words((taps + 2) * count, 1, [&](std::int32_t* words) {
      const std::vector<std::int32_t> weights = values_of(conv_.weights), bias = constant_bias();
      for (Index channel = 0; channel < count; ++channel) {
        for (Index tap = 0; tap < taps; ++tap)
          words[tap * count + channel] = weights[to_size(channel * taps + tap)] - weights_zero(channel);
        words[taps * count + channel] = bias[to_size(channel)];
        words[(taps + 1) * count + channel] = bits_of_float(op_.multipliers[to_size(channel)]);
      }
    });
    const Bindings places{conv_.image, memory, Operand(), conv_.output};
    const Int8DepthwiseParameters p{depthwise_sizes(op_.window, places, words_at(memory, taps * count, count)),
                                    steps_of(op_.range, op_.result),
                                    image_zero_,
                                    flip_of(conv_.image.type()),
                                    0,
                                    0};
    launch_depthwise_loops(task_, conv_, Source::int8_depthwise, 0, p.sizes, Parameters(p), places);
  }

  /// A batch of images, one for each group, with its channels filled up to whole quads of words.
  Operand image_in_words() const {
    constexpr int axis = 1 + channel_axis;
    Operand image = in_groups(conv_.image, conv_.groups());
    if (!lies_in_quads(image.desc, axis, quad_depth))
      image = staged(task_, image,
                     dense(image.type(), spliced(image.shape(), axis, 1, {round_up(conv_.inputs(), quad_depth)}),
                           {1, 3, 4, 0, 2}));
    TensorDesc words{DataType::int32, image.shape(), image.desc.strides, image.desc.offset / 4};
    for (int other = 0; other < words.rank(); ++other) (other == axis ? words.shape : words.strides)[other] /= 4;
    return image.viewed_as(words);
  }

  /// The tiles sum image * weights. Of (image - zero) * (weights - zero), that leaves two terms for the bias, and one
  /// with the sum of each row, which a column of ones gives.
  void pack_for_product(std::int32_t* words, const TensorDesc& place, bool has_row_sums) const {
    const std::vector<std::int32_t> weights = values_of(conv_.weights), bias = constant_bias();
    const Index columns = place.shape[2], length = conv_.groups() * columns, taps = op_.window.taps();
    const Index inputs = conv_.inputs(), tap_depth = round_up(inputs, quad_depth);
    auto* const bytes = reinterpret_cast<std::int8_t*>(words);
    std::int32_t* const table = words + place.elements();
    const std::int32_t* weight = weights.data();
    for (Index channel = 0; channel < channels(); ++channel) {
      const Index group = channel / conv_.outputs(), column = channel % conv_.outputs();
      Index sum = 0;
      for (Index input = 0; input < inputs; ++input) {
        for (Index tap = 0; tap < taps; ++tap, ++weight) {
          const Index k = tap * tap_depth + input;
          std::int8_t* const row = bytes + 4 * (group * place.strides[0] + k / 4 * columns) + k % 4;
          row[4 * column] = static_cast<std::int8_t>(*weight);
          if (has_row_sums) row[4 * conv_.outputs()] = 1;
          sum += *weight - weights_zero(channel);
        }
      }
      std::int32_t* const entry = table + group * columns + column;
      entry[0] = word(bias[to_size(channel)] - image_zero_ * sum);
      entry[length] = bits_of_float(op_.multipliers[to_size(channel)]);
      entry[2 * length] = weights_zero(channel);
    }
  }

  void launch_product() const {
    bool has_row_sums = false;
    for (Index channel = 0; channel < channels(); ++channel) has_row_sums = has_row_sums || weights_zero(channel) != 0;
    const Index groups = conv_.groups(), columns = round_up(conv_.outputs() + (has_row_sums ? 1 : 0), 4);
    const TensorDesc place =
        dense(DataType::int32, {groups, op_.window.taps() * round_up(conv_.inputs(), quad_depth) / 4, columns});
    const Operand memory = packed_words(place.elements() + 3 * groups * columns, 0,
                                        [&](std::int32_t* words) { pack_for_product(words, place, has_row_sums); });
    Product product{image_in_words(), op_.window, memory.viewed_as(place),
                    epilogue_for(groups, memory, place.elements(), groups * columns, has_row_sums)};
    product.padding = word(Index{image_zero_ & 255} * 0x01010101);
    product.flip = flip_of(conv_.image.type());
    gpu::launch_product(task_, product);
  }

  void launch_direct() const {
    const Index length = round_up(channels(), 4), rows = conv_.output.desc.elements() / channels();
    if (op_.window.taps() * (conv_.inputs() + 1) > 3 * longest_loop)
      return task_.refuse("this quantised product is too deep for a GPU: make its weights constant, or use the CPU");
    std::vector<std::int32_t> words = constant_bias();
    words.resize(to_size(3 * length));
    for (Index channel = 0; channel < channels(); ++channel) {
      words[to_size(length + channel)] = bits_of_float(op_.multipliers[to_size(channel)]);
      words[to_size(2 * length + channel)] = weights_zero(channel);
    }
    Operand table = task_.table(words);
    if (conv_.bias && !task_.constant_of(conv_.bias)) {
      const Operand rest = words_at(table, length, 2 * length);
      table = packed(task_, {{conv_.bias, dense(DataType::int32, {length})}, {rest, rest.desc}}, table.desc);
    }

    const Operand weights = uploaded(task_, conv_.weights),
                  sums = task_.temporary(dense(DataType::int32, {rows, length}));
    const Int8DirectParameters p{place_of(conv_.image.desc),
                                 place_of(without_axis(weights.desc, group_axis)),
                                 sliding(op_.window),
                                 word(conv_.output.shape()[row_axis]),
                                 word(conv_.output.shape()[column_axis]),
                                 word(rows),
                                 word(conv_.groups()),
                                 word(conv_.inputs()),
                                 word(conv_.outputs()),
                                 word(stride_of(weights.desc, group_axis)),
                                 word(2 * length),
                                 image_zero_,
                                 flip_of(conv_.image.type()),
                                 flip_of(weights.type()),
                                 word(length / 4)};
    task_.launch({Source::int8_direct}, p, {conv_.image, weights, table, sums}, rows * channels(), 16 * conv_.macs());
    launch_epilogue(task_, epilogue_for(1, table, 0, length, /*has_row_sums=*/false), sums, 1);
    task_.note("int8 direct");
  }

  Task& task_;
  const QuantizedConvOp& op_;
  Convolution conv_;
  std::int32_t image_zero_;
};

TENON_SETUP void lower(Task& task, const QuantizedConvOp& op) { Int8Convolution<>(task, op).launch(); }

}  // namespace tenon::detail::gpu

// Decodes TFLite's tensors.
#pragma once

#include "tenon/formats/borrowing.hpp"
#include "tenon/formats/tflite/schema.hpp"
#include "tenon/formats/tflite/table.hpp"
#include "tenon/graph/ir/graph.hpp"
#include "tenon/graph/lower/quantization.hpp"

namespace tenon::detail::tflite {

/// Spreads out the values of a sparse tensor. Its axes, and then the axes within its blocks, are nested in any order,
/// and each level either has every position or lists its positions for each element of the level outside it.
TENON_LAZY class SparseTensor {
 public:
  SparseTensor(const Table& sparsity, std::string_view values, DenseStorage& target)
      : values_(values), target_(target), size_(to_size(element_size(target.type()))) {
    const std::vector<Index> order = sparsity.list<std::int32_t>(sparsity_field::order);
    const std::vector<Index> blocked_axes = sparsity.list<std::int32_t>(sparsity_field::blocked_axes);
    const std::vector<Table> metadata = sparsity.tables(sparsity_field::levels);
    const int rank = target.shape().rank();
    expect_sound(order.size() == metadata.size() && order.size() == to_size(rank) + blocked_axes.size() &&
                 blocked_axes.size() <= to_size(rank));
    for (std::size_t i = 0; i < order.size(); ++i) {
      expect_sound(order[i] >= 0 && order[i] < to_index(order.size()));
      const Index axis = order[i] < rank ? order[i] : blocked_axes[to_size(order[i] - rank)];
      const Table& level = metadata[i];
      levels_.push_back({resolve_axis(axis, rank), level.scalar<std::int8_t>(level_field::is_listed) != 0,
                         level.scalar<std::int32_t>(level_field::extent), indices(level, level_field::segments),
                         indices(level, level_field::positions)});
      expect_sound(levels_.back().is_listed || levels_.back().extent > 0);
    }
    std::fill_n(target.data(), target.bytes(), std::byte{});
    spread(0, 0, repeated(0, rank));
  }

 private:
  struct Level {
    int axis;
    bool is_listed;
    Index extent;
    std::vector<Index> segments, positions;
  };

  /// A union of vectors, whose type is in `field`.
  static std::vector<Index> indices(const Table& level, int field) {
    const int type = level.scalar<std::uint8_t>(field);
    const Table vector = level.table(field + 1);
    return type == index_type::int32    ? vector.list<std::int32_t>(0)
           : type == index_type::uint16 ? vector.list<std::uint16_t>(0)
                                        : vector.list<std::uint8_t>(0);
  }

  void spread(std::size_t depth, Index element, const Shape& outer) {
    if (depth == levels_.size()) return place_next_value(outer);
    const Level& level = levels_[depth];
    Index begin = element * level.extent, end = begin + level.extent;
    if (level.is_listed) {
      expect_sound(element + 1 < to_index(level.segments.size()));
      begin = level.segments[to_size(element)];
      end = level.segments[to_size(element + 1)];
      expect_sound(begin >= 0 && begin <= end && end <= to_index(level.positions.size()));
    }
    Shape position = outer;
    for (Index i = begin; i < end; ++i) {
      // Until the level within a block is reached, a position counts blocks.
      position[level.axis] =
          outer[level.axis] * level.extent + (level.is_listed ? level.positions[to_size(i)] : i - begin);
      expect_sound(position[level.axis] >= 0 && position[level.axis] < target_.shape()[level.axis] && i < INT32_MAX);
      spread(depth + 1, i, position);
    }
  }

  void place_next_value(const Shape& position) {
    expect_sound(values_.size() >= size_);
    Index flat = 0;
    for (int axis = 0; axis < position.rank(); ++axis) flat = flat * target_.shape()[axis] + position[axis];
    expect_sound(flat < target_.shape().elements());
    std::memcpy(target_.data() + to_size(flat) * size_, values_.data(), size_);
    values_.remove_prefix(size_);
  }

  std::string_view values_;
  DenseStorage& target_;
  std::size_t size_;
  std::vector<Level> levels_;
};

/// A large model has its buffers after the FlatBuffer, at an offset above 1.
TENON_SETUP std::string_view contents_of(const Table& buffer) {
  const auto offset = buffer.scalar<std::uint64_t>(buffer_field::offset),
             size = buffer.scalar<std::uint64_t>(buffer_field::size);
  if (offset <= 1) return buffer.bytes(buffer_field::data);
  expect_sound(offset <= buffer.file().size() && size <= buffer.file().size() - offset);
  return buffer.file().substr(static_cast<std::size_t>(offset), static_cast<std::size_t>(size));
}

TENON_LAZY class StoredTensor {
 public:
  StoredTensor(const Table& tensor, const std::vector<Table>& buffers) : tensor_(tensor) {
    const std::size_t position = tensor.scalar<std::uint32_t>(tensor_field::buffer);
    if (position == 0) return;
    expect_sound(position < buffers.size());
    data_ = contents_of(buffers[position]);
  }

  std::string name() const { return std::string(tensor_.bytes(tensor_field::name)); }
  Shape shape() const { return tensor_.list<std::int32_t>(tensor_field::shape); }
  bool holds_bools() const { return tensor_.scalar<std::int8_t>(tensor_field::type) == tensor_type::boolean; }
  bool holds_complex() const { return tensor_.scalar<std::int8_t>(tensor_field::type) == tensor_type::complex64; }
  /// Whether it names a variable.
  bool is_handle() const { return tensor_.scalar<std::int8_t>(tensor_field::type) == tensor_type::resource; }
  bool has_values() const { return !data_.empty() || tensor_.table(tensor_field::sparsity); }
  bool keeps_state() const { return tensor_.scalar<std::uint8_t>(tensor_field::is_variable) != 0; }
  /// Old converters give shapes and indices a scale too, of 0.
  bool is_quantized() const {
    const std::string_view scales =
        tensor_.table(tensor_field::quantization).bytes(quantization_field::scales, sizeof(float));
    return !is_floating(type()) && !holds_bools() && scales.find_first_not_of('\0') != std::string_view::npos;
  }

  /// Booleans are bytes outside a network. A complex number, which is only ever moved, travels in the bits of a double.
  DataType type() const {
    switch (const int code = tensor_.scalar<std::uint8_t>(tensor_field::type)) {
      case tensor_type::float32: return DataType::float32;
      case tensor_type::float16: return DataType::float16;
      case tensor_type::int32: return DataType::int32;
      case tensor_type::uint8:
      case tensor_type::boolean: return DataType::uint8;
      case tensor_type::int64: return DataType::int64;
      case tensor_type::int8: return DataType::int8;
      case tensor_type::int16: return DataType::int16;
      case tensor_type::uint16: return DataType::uint16;
      case tensor_type::complex64:
      case tensor_type::float64: return DataType::float64;
      default:
        fail("tensor '", name(), "' has TFLite's element type ", code,
             ", which is not supported: convert with float32, float16 or int8");
    }
  }
  DataType type_inside() const { return holds_bools() ? bool_type : working_type(type()); }

  /// The signature marks the extents that can change.
  TensorInfo as_input() const {
    const Shape signature = tensor_.list<std::int32_t>(tensor_field::signature),
                extents = signature.rank() > 0 ? signature : shape();
    expect_sound(std::all_of(extents.begin(), extents.end(), [](Index extent) { return extent >= TensorInfo::open; }));
    return as_port(extents);
  }

  /// Dense, and in float if it is stored in half.
  std::shared_ptr<const Constant> values(const std::shared_ptr<const void>& owner) const {
    const Table sparsity = tensor_.table(tensor_field::sparsity);
    // Nothing vouches for a sparse tensor's shape, but no real one is 99.9% zeros.
    const Index stored_bytes = to_index(data_.size()),
                max_bytes = sparsity ? 1000 * stored_bytes + (1 << 16) : stored_bytes;
    expect_sound(dense(type(), shape()).dense_bytes() <= max_bytes);
    if (!sparsity) return constant_from_bytes(dense(type(), shape()), data_.data(), type_inside(), owner);
    DenseStorage stored(type(), shape());
    const SparseTensor<> expansion(sparsity, data_, stored);  // which fills it
    return make_constant(std::move(stored), type_inside());
  }

  /// What a variable starts with: zeros, as its quantisation has them.
  std::shared_ptr<const Constant> zeros() const {
    const std::vector<Quantization> all = quantizations().each;
    std::int32_t zero = all.empty() ? 0 : all[0].zero_point;
    return make_constant({&zero, broadcast_to(dense(DataType::int32, {}), shape())}, type_inside());
  }

  /// None unless it is quantised.
  Quantizations quantizations() const {
    if (tensor_.table(tensor_field::quantization).scalar<std::uint8_t>(quantization_field::details_type) != 0)
      fail("tensor '", name(), "' has scales for blocks, or of a custom kind: quantise by tensor or by channel");
    if (!is_quantized()) return {};
    const Table table = tensor_.table(tensor_field::quantization);
    const std::vector<Index> zeros = table.list<std::int64_t>(quantization_field::zero_points);
    Quantizations all{{}, shape().rank() == 1 ? 0 : table.scalar<std::int32_t>(quantization_field::axis)};
    for (const float scale : table.list<float, float>(quantization_field::scales))
      all.each.push_back(
          {scale, zeros.empty() ? 0 : static_cast<int>(zeros[all.each.size() < zeros.size() ? all.each.size() : 0])});
    return all;
  }

  TensorInfo as_port(const std::optional<Shape>& extents) const {
    if (holds_complex())
      fail("its input or output '", name(), "' is complex: convert it with the real and imaginary parts apart");
    const std::vector<Quantization> all = quantizations().each;
    return {name(), type(), extents, all.size() == 1 ? std::optional(all[0]) : std::nullopt};
  }

 private:
  Table tensor_;
  std::string_view data_;
};

}  // namespace tenon::detail::tflite

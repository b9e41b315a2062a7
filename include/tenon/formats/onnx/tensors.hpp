// Decodes ONNX's TensorProto.
#pragma once

#include <cstring>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <string>
#include <vector>

#include "tenon/base/file.hpp"
#include "tenon/formats/borrowing.hpp"
#include "tenon/formats/onnx/external_data.hpp"
#include "tenon/formats/onnx/schema.hpp"
#include "tenon/tensor/convert.hpp"

namespace tenon::detail::onnx {

using Message = protozero::pbf_reader;

// Fields are matched by number and wire type together, so one of the wrong type is skipped, not misread.
constexpr std::uint32_t varint(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::varint);
}
constexpr std::uint32_t fixed32(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::fixed32);
}
constexpr std::uint32_t fixed64(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::fixed64);
}
constexpr std::uint32_t delimited(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::length_delimited);
}

TENON_SETUP std::string_view get_bytes(Message& message) {
  const protozero::data_view bytes = message.get_view();
  return {bytes.data(), bytes.size()};
}

template <class T, class Range>
void append(std::vector<T>& list, const Range& range) {
  for (const auto value : range) list.push_back(value);
}

/// A StringStringEntryProto.
TENON_SETUP std::pair<std::string, std::string> read_entry(Message entry) {
  std::string key, value;
  while (entry.next()) {
    switch (entry.tag_and_type()) {
      case delimited(entry_field::key): key = entry.get_string(); break;
      case delimited(entry_field::value): value = entry.get_string(); break;
      default: entry.skip();
    }
  }
  return {key, value};
}

TENON_SETUP void read_external_entry(const Message& entry, ExternalPlace& place) {
  const auto [key, value] = read_entry(entry);
  if (key == "location") place.location = value;
  if (key == "offset") place.offset = value;
  if (key == "length") place.length = value;
}

/// A tensor whose values have not been read yet. It points into the model's bytes.
TENON_LAZY class TensorMessage {
 public:
  explicit TensorMessage(Message message) {
    while (message.next()) {
      switch (message.tag_and_type()) {
        case varint(tensor_field::extents): dims_.push_back(message.get_int64()); break;
        case delimited(tensor_field::extents): append(dims_, message.get_packed_int64()); break;
        case varint(tensor_field::type): type_code_ = message.get_int64(); break;
        case delimited(tensor_field::name): name_ = message.get_string(); break;
        case delimited(tensor_field::raw):
        case delimited(tensor_field::floats):  // packed floats and doubles are laid out like raw data
        case delimited(tensor_field::doubles): pieces_.push_back(get_bytes(message)); break;
        case fixed32(tensor_field::floats): reals_.push_back(message.get_float()); break;
        case fixed64(tensor_field::doubles): reals_.push_back(message.get_double()); break;
        case varint(tensor_field::int32s):
        case varint(tensor_field::int64s): integers_.push_back(message.get_int64()); break;
        case delimited(tensor_field::int32s):
        case delimited(tensor_field::int64s): append(integers_, message.get_packed_int64()); break;
        case delimited(tensor_field::external_data): read_external_entry(message.get_message(), external_); break;
        case varint(tensor_field::is_external): is_external_ = message.get_int64() == 1; break;
        default: message.skip();
      }
    }
  }

  const std::string& name() const { return name_; }
  Index type_code() const { return type_code_; }
  /// Of the file that has its values, if that is another.
  std::string location() const { return is_external_ ? external_.location : ""; }

  /// `owner` keeps the model's bytes alive, or is null. With `is_last_use`, nothing will look at this message's bytes
  /// again.
  std::shared_ptr<const Constant> read(ExternalData<>& external, Allowance& allowance,
                                       const std::shared_ptr<const void>& owner, bool is_last_use) const {
    const auto subject = [&] { return "tensor '" + name_ + "'"; };
    const TensorDesc stored = with_error_context(subject, [&] { return dense(element_type(type_code_), dims_); });
    const DataType inside = type_code_ == bool_code ? bool_type : working_type(stored.type);
    if (is_external_) allowance.check(stored);
    std::shared_ptr<const Constant> constant = with_error_context(subject, [&] {
      if (!reals_.empty()) return make_constant(from_list(stored, reals_), inside);
      if (!integers_.empty()) return make_constant(from_list(stored, integers_), inside);
      if (is_external_) {
        const auto file = std::make_shared<Buffer>(external.read(external_, stored.dense_bytes()));
        return constant_from_bytes(stored, file->as<char>(), inside, file);
      }
      if (pieces_.size() != 1) return make_constant(from_bytes(stored, pieces_), inside);
      expect_count(stored, stored.dense_bytes(), to_index(pieces_[0].size()), " bytes");
      const bool may_move = owner && is_last_use && stored.type == DataType::float32;
      return constant_from_bytes(stored, may_move ? aligned_in_place(pieces_[0]) : pieces_[0].data(), inside, owner);
    });
    allowance.spend(stored.dense_bytes());  // no more than a file really holds, but many tensors may name that one
    return constant;
  }

 private:
  /// Protobuf aligns nothing, and a copy of all the weights would double the memory. But the tag and the length of 128
  /// bytes or more take at least three, so floats can move back over those.
  static const char* aligned_in_place(std::string_view bytes) {
    const std::size_t excess = reinterpret_cast<std::uintptr_t>(bytes.data()) % sizeof(float);
    if (excess == 0 || bytes.size() < 128) return bytes.data();
    return static_cast<char*>(std::memmove(const_cast<char*>(bytes.data()) - excess, bytes.data(), bytes.size()));
  }

  static void expect_count(const TensorDesc& desc, Index needed, Index found, const char* unit) {
    if (found != needed)
      fail(desc.type, ' ', desc.shape, " needs ", needed, unit, ", but has ", found, ": the file is damaged");
  }

  static DenseStorage from_bytes(const TensorDesc& desc, const std::vector<std::string_view>& pieces) {
    Index found = 0;
    for (const std::string_view piece : pieces) found += to_index(piece.size());
    expect_count(desc, desc.dense_bytes(), found, " bytes");
    DenseStorage tensor(desc.type, desc.shape);
    char* next = reinterpret_cast<char*>(tensor.data());
    for (const std::string_view piece : pieces) next = std::copy(piece.begin(), piece.end(), next);
    return tensor;
  }

  template <class Wide>
  static DenseStorage from_list(const TensorDesc& desc, const std::vector<Wide>& values) {
    expect_count(desc, desc.elements(), to_index(values.size()), " values");
    DenseStorage tensor(desc.type, desc.shape);
    if (std::is_integral_v<Wide> && desc.type == DataType::float16) {  // the integers are bit patterns
      std::transform(values.begin(), values.end(), reinterpret_cast<half*>(tensor.data()),
                     [](Wide bits) { return half::from_bits(static_cast<std::uint16_t>(bits)); });
    } else {
      convert_elements(dense(data_type_of<Wide>(), desc.shape), values.data(), desc, tensor.data());
    }
    return tensor;
  }

  std::string name_;
  Index type_code_ = 0;
  std::vector<Index> dims_, integers_;
  std::vector<double> reals_;
  std::vector<std::string_view> pieces_;
  bool is_external_ = false;
  ExternalPlace external_;
};

}  // namespace tenon::detail::onnx

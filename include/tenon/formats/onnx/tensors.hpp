// ONNX's TensorProto. The field numbers here and in messages.hpp are those of onnx.proto.
#pragma once

#include <cstring>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <string>
#include <vector>

#include "tenon/core/convert.hpp"
#include "tenon/core/file.hpp"
#include "tenon/formats/onnx/external_data.hpp"
#include "tenon/graph/graph.hpp"
#include "tenon/graph/logic.hpp"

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

inline std::string_view get_bytes(Message& message) {
  const protozero::data_view bytes = message.get_view();
  return {bytes.data(), bytes.size()};
}

template <class T, class Range>
void append(std::vector<T>& list, const Range& range) {
  for (const auto value : range) list.push_back(value);
}

constexpr Index float_code = 1, bool_code = 9, half_code = 10;

/// Booleans are bytes outside a network.
inline DataType element_type(Index code) {
  switch (code) {
    case float_code: return DataType::float32;
    case 2:
    case bool_code: return DataType::uint8;
    case 3: return DataType::int8;
    case 6: return DataType::int32;
    case 7: return DataType::int64;
    case half_code: return DataType::float16;
    case 11: return DataType::float64;
    default:
      fail("ONNX element type ", code,
           " is not supported: export with float32, float16, float64, int8, uint8, int32 or int64");
  }
}

/// A StringStringEntryProto.
inline std::pair<std::string, std::string> read_entry(Message entry) {
  std::string key, value;
  while (entry.next()) {
    switch (entry.tag_and_type()) {
      case delimited(1): key = entry.get_string(); break;
      case delimited(2): value = entry.get_string(); break;
      default: entry.skip();
    }
  }
  return {key, value};
}

inline void read_external_entry(const Message& entry, ExternalPlace& place) {
  const auto [key, value] = read_entry(entry);
  if (key == "location") place.location = value;
  if (key == "offset") place.offset = value;
  if (key == "length") place.length = value;
}

/// A tensor whose values have not been read yet. It points into the model's bytes.
class TensorMessage {
 public:
  explicit TensorMessage(Message message) {
    while (message.next()) {
      switch (message.tag_and_type()) {
        case varint(1): dims_.push_back(message.get_int64()); break;
        case delimited(1): append(dims_, message.get_packed_int64()); break;
        case varint(2): type_code_ = message.get_int64(); break;
        case delimited(8): name_ = message.get_string(); break;
        case delimited(9):
        case delimited(4):  // packed floats and doubles are laid out like raw data
        case delimited(10): pieces_.push_back(get_bytes(message)); break;
        case fixed32(4): reals_.push_back(message.get_float()); break;
        case fixed64(10): reals_.push_back(message.get_double()); break;
        case varint(5):
        case varint(7): integers_.push_back(message.get_int64()); break;
        case delimited(5):
        case delimited(7): append(integers_, message.get_packed_int64()); break;
        case delimited(13): read_external_entry(message.get_message(), external_); break;
        case varint(14): is_external_ = message.get_int64() == 1; break;
        default: message.skip();
      }
    }
  }

  const std::string& name() const { return name_; }
  Index type_code() const { return type_code_; }
  bool holds_truths() const { return type_code_ == bool_code; }
  /// Of the file that has its values, if that is another.
  std::string location() const { return is_external_ ? external_.location : ""; }

  std::shared_ptr<const Constant> read(ExternalData& external, Allowance& allowance) const {
    if (is_external_) allowance.check(blaming([&] { return "tensor '" + name_ + "'"; }, [&] { return desc(); }));
    DenseStorage values = stored(external);  // no more than a file really holds, but many tensors may name that one
    allowance.spend(values.bytes());
    return make_constant(std::move(values), holds_truths() ? std::optional(lower::truth_type) : std::nullopt);
  }

  /// In the type that the file has.
  DenseStorage stored(ExternalData& external) const {
    return blaming([&] { return "tensor '" + name_ + "'"; },
                   [&] {
                     const TensorDesc desc = this->desc();
                     if (!reals_.empty()) return from_list(desc, reals_);
                     if (!integers_.empty()) return from_list(desc, integers_);
                     if (!is_external_) return from_bytes(desc, pieces_);
                     const Buffer file = external.read(external_, desc.dense_bytes());
                     return from_bytes(desc, {as_bytes(file.data(), file.size())});
                   });
  }

 private:
  TensorDesc desc() const { return dense(element_type(type_code_), dims_); }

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

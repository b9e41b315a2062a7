// The options of a custom operator, if they are a FlexBuffers map, as a layer's attributes.
//
// FlatBuffers' own reader of these needs its compiled library, and checks no bounds.
#pragma once

#include <cstring>

#include "tenon/graph/ir/layer.hpp"
#include "tenon/graph/ir/model_limits.hpp"

namespace tenon::detail::tflite {

TENON_LAZY class FlexMap {
 public:
  /// Other bytes, such as a C struct, give none.
  static std::vector<Attribute> attributes_in(std::string_view bytes, Allowance& allowance) {
    FlexMap map(bytes, allowance);
    const std::vector<Attribute> all = map.read();
    return map.is_sound_ ? all : std::vector<Attribute>();
  }

 private:
  enum Type : std::size_t {
    signed_integer = 1,
    unsigned_integer,
    real,
    string = 5,
    map = 9,
    vector,
    signed_integers,
    unsigned_integers,
    reals,
    boolean = 26
  };

  /// Where a value, or the offset back to it, lies.
  struct Slot {
    std::size_t at, width;
    std::size_t type, inner_width;  ///< of what the offset leads to
  };

  FlexMap(std::string_view bytes, Allowance& allowance) : bytes_(bytes), allowance_(allowance) {}

  std::uint64_t number(std::size_t at, std::size_t width) {
    is_sound_ = is_sound_ && width >= 1 && width <= 8 && at <= bytes_.size() && width <= bytes_.size() - at;
    std::uint64_t value = 0;
    if (is_sound_) std::memcpy(&value, bytes_.data() + at, width);
    return value;
  }

  /// An offset or a length.
  std::size_t extent(std::size_t at, std::size_t width) {
    const std::uint64_t value = number(at, width);
    is_sound_ = is_sound_ && value <= bytes_.size();
    return is_sound_ ? static_cast<std::size_t>(value) : 0;
  }

  std::size_t follow(std::size_t at, std::size_t width) { return at - extent(at, width); }

  Slot slot(std::size_t at, std::size_t width, std::size_t type_at) {
    const auto packed = static_cast<std::size_t>(number(type_at, 1));
    return {at, width, packed >> 2, std::size_t{1} << (packed & 3)};
  }

  std::string text_at(std::size_t at, std::size_t size) {
    is_sound_ = is_sound_ && at <= bytes_.size();
    const std::string_view found = is_sound_ ? bytes_.substr(at, size) : std::string_view();
    allowance_.spend(to_index(found.size()));  // any number of entries may share one long text
    return std::string(found);
  }

  void add_number(const Slot& one, Attribute& attribute) {
    const std::uint64_t bits = number(one.at, one.width), sign = std::uint64_t{1} << ((8 * one.width - 1) % 64);
    allowance_.spend(sizeof bits);
    if (one.type == signed_integer) attribute.integers.push_back(static_cast<Index>((bits ^ sign) - sign));
    if (one.type == unsigned_integer || one.type == boolean) attribute.integers.push_back(static_cast<Index>(bits));
    if (one.type == real)
      attribute.reals.push_back(one.width == 4 ? double{bit_cast<float>(static_cast<std::uint32_t>(bits))}
                                               : bit_cast<double>(bits));
  }

  void read_value(const Slot& value, Attribute& attribute) {
    if (value.type != string && (value.type < vector || value.type > reals)) return add_number(value, attribute);
    const std::size_t first = follow(value.at, value.width), width = value.inner_width,
                      count = extent(first - width, width);
    if (value.type == string) attribute.text = text_at(first, count);
    for (std::size_t i = 0; value.type != string && is_sound_ && i < count; ++i) {
      // The elements of a typed vector have no types of their own.
      const std::size_t at = first + i * width;
      add_number(
          value.type == vector ? slot(at, width, first + count * width + i) : Slot{at, width, value.type - vector, 0},
          attribute);
    }
  }

  /// The root lies at the end. A map's keys and its length lie before its values, and their types after them.
  std::vector<Attribute> read() {
    const std::size_t end = bytes_.size(), root_width = extent(end - 1, 1);
    const Slot root = slot(end - 2 - root_width, root_width, end - 2);
    if (root.type != map) return {};
    const std::size_t values = follow(root.at, root.width), width = root.inner_width,
                      count = extent(values - width, width);
    const std::size_t keys = follow(values - 3 * width, width), key_width = extent(values - 2 * width, width);
    std::vector<Attribute> all;
    for (std::size_t i = 0; is_sound_ && i < count; ++i) {
      const std::size_t key = follow(keys + i * key_width, key_width);
      allowance_.spend(sizeof(Attribute));
      all.emplace_back().name = text_at(key, bytes_.find('\0', key) - key);
      read_value(slot(values + i * width, width, values + count * width + i), all.back());
    }
    return all;
  }

  std::string_view bytes_;
  Allowance& allowance_;
  bool is_sound_ = true;
};

}  // namespace tenon::detail::tflite

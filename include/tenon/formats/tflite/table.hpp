// FlatBuffers tables, read by field number with no generated code. Every access is checked against the file's bounds.
#pragma once

#include <flatbuffers/table.h>
#include <flatbuffers/verifier.h>

#include <string_view>
#include <vector>

#include "tenon/base/error.hpp"
#include "tenon/base/numeric.hpp"

namespace tenon::detail::tflite {

TENON_SETUP void expect_sound(bool holds) {
  if (!holds) fail("it is a TFLite file, but it is cut off or damaged: download or convert it again");
}

/// The default is a table that the file leaves out, whose fields all have their defaults.
class Table {
 public:
  Table() = default;
  /// `file` must be aligned to four bytes.
  static Table root_of(std::string_view file) { return {file, 0}; }

  explicit operator bool() const { return start_ != 0; }
  std::string_view file() const { return file_; }

  template <class T>
  T scalar(int field, T otherwise = 0) const {
    const std::size_t at = position_of(field);
    return at == 0 ? otherwise : read<T>(at);
  }
  bool has(int field) const { return position_of(field) != 0; }

  /// The first that is present, or -1.
  TENON_SETUP int first_field_from(int field) const {
    for (const int count = start_ == 0 ? 0 : read<std::uint16_t>(vtable()) / 2 - 2; field < count; ++field)
      if (position_of(field) != 0) return field;
    return -1;
  }

  TENON_SETUP Table table(int field) const {
    const std::size_t at = position_of(field);
    return at == 0 ? Table() : Table(file_, at);
  }

  /// The contents of a string, or of a vector with elements of this size.
  TENON_SETUP std::string_view bytes(int field, std::size_t element_size = 1) const {
    const std::size_t at = position_of(field);
    if (at == 0) return {};
    const std::size_t vector = follow(at);
    expect_sound(verifier().VerifyVectorOrString(memory() + vector, element_size));
    return file_.substr(vector + 4, read<std::uint32_t>(vector) * element_size);
  }

  template <class Stored, class Wide = Index>
  std::vector<Wide> list(int field) const {
    const std::string_view stored = bytes(field, sizeof(Stored));
    std::vector<Wide> values(stored.size() / sizeof(Stored));
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = read<Stored>(position_of(stored) + i * sizeof(Stored));
    return values;
  }

  TENON_SETUP std::vector<Table> tables(int field) const {
    const std::string_view offsets = bytes(field, 4);
    std::vector<Table> found;
    for (std::size_t i = 0; i < offsets.size(); i += 4) found.push_back({file_, position_of(offsets) + i});
    return found;
  }

 private:
  /// The table that the offset at `link` leads to.
  TENON_SETUP Table(std::string_view file, std::size_t link) : file_(file), start_(follow(link)) {
    expect_sound(verifier().VerifyTableStart(memory() + start_) && read<std::uint16_t>(vtable()) >= 4);
  }

  const std::uint8_t* memory() const { return reinterpret_cast<const std::uint8_t*>(file_.data()); }
  /// Large models keep their weights after the 2 GB that offsets can reach.
  flatbuffers::Verifier verifier() const { return {memory(), std::min<std::size_t>(file_.size(), INT32_MAX - 1)}; }
  const flatbuffers::Table& raw() const { return *reinterpret_cast<const flatbuffers::Table*>(memory() + start_); }
  std::size_t vtable() const { return to_size(raw().GetVTable() - memory()); }

  TENON_SETUP std::size_t follow(std::size_t link) const {
    const std::size_t offset = verifier().VerifyOffset(link);
    expect_sound(offset != 0);
    return link + offset;
  }

  /// 0 if the field is left out.
  TENON_SETUP std::size_t position_of(int field) const {
    const std::size_t offset =
        start_ == 0 ? 0 : raw().GetOptionalFieldOffset(static_cast<flatbuffers::voffset_t>(4 + 2 * field));
    expect_sound(offset == 0 || start_ + offset < file_.size());
    return offset == 0 ? 0 : start_ + offset;
  }
  std::size_t position_of(std::string_view part) const { return to_size(part.data() - file_.data()); }

  template <class T>
  T read(std::size_t at) const {
    expect_sound(at + sizeof(T) <= file_.size());
    T value;
    std::memcpy(&value, file_.data() + at, sizeof value);
    return value;
  }

  std::string_view file_;
  std::size_t start_ = 0;
};

}  // namespace tenon::detail::tflite

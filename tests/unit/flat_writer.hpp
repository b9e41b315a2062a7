// Writes small TFLite files, table by table.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <string>
#include <vector>

namespace test {

/// Writes tables by field number. Each value is a scalar, or what an earlier call returned.
class FlatWriter {
 public:
  using Link = flatbuffers::Offset<void>;
  struct Field {
    Field(int field, int scalar) : number(field), value(scalar) {}
    Field(int field, Link child) : number(field), link(child) {}
    int number, value = 0;
    Link link;
  };

  template <class T = int>
  Link list(const std::vector<T>& values) {
    return builder_.CreateVector(values).Union();
  }
  Link table(const std::vector<Field>& fields) {
    const flatbuffers::uoffset_t start = builder_.StartTable();
    for (const Field& field : fields) {
      const auto slot = static_cast<flatbuffers::voffset_t>(4 + 2 * field.number);
      field.link.IsNull() ? builder_.AddElement(slot, field.value, 0) : builder_.AddOffset(slot, field.link);
    }
    return builder_.EndTable(start);
  }
  Link tables(const std::vector<std::vector<Field>>& all) {
    std::vector<Link> links;
    links.reserve(all.size());
    for (const std::vector<Field>& fields : all) links.push_back(table(fields));
    return list(links);
  }
  std::string finish(Link root) {
    builder_.Finish(root, "TFL3");
    return {reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()};
  }

 private:
  flatbuffers::FlatBufferBuilder builder_;
};

}  // namespace test

// Reads the options of a TFLite operator into a layer's attributes.
#pragma once

#include "tenon/formats/tflite/flexbuffers.hpp"
#include "tenon/formats/tflite/schema.hpp"
#include "tenon/formats/tflite/table.hpp"
#include "tenon/graph/ir/graph.hpp"

namespace tenon::detail::tflite {

/// `fields` is that of Operator::options. A field that the file leaves out gets no attribute. A custom operator's
/// options are a C struct of these fields or, if it lists none, a FlexBuffers map.
TENON_SETUP void read_options(const Table& op, std::string_view fields, Allowance& allowance, Layer& layer) {
  const Table options = op.table(operator_field::options);
  const std::string_view custom = op.bytes(operator_field::custom_options);
  if (fields.empty() && !custom.empty()) layer.attributes = FlexMap<>::attributes_in(custom, allowance);
  int field = 0;
  for (; !fields.empty(); ++field) {
    const std::string_view entry = fields.substr(0, fields.find(' '));
    fields.remove_prefix(std::min(entry.size() + 1, fields.size()));
    const std::string name(entry.substr(0, entry.find(':')));
    const char type = name.size() < entry.size() ? entry.back() : 'i';

    if (std::int32_t word = 0; !options && to_size(field + 1) * sizeof word <= custom.size()) {
      std::memcpy(&word, custom.data() + to_size(field) * sizeof word, sizeof word);
      layer.set_integer(name.c_str(), word);
    }
    if (!options.has(field)) continue;
    if (type == 'i') layer.set_integer(name.c_str(), options.scalar<std::int32_t>(field));
    if (type == 'b') layer.set_integer(name.c_str(), options.scalar<std::uint8_t>(field));
    if (type == 'f') layer.set_real(name.c_str(), options.scalar<float>(field));
    if (type == 's') {
      allowance.spend(to_index(options.bytes(field).size()));
      layer.set_word(name.c_str(), options.bytes(field));
    }
    if (type == 'l') {
      allowance.spend(to_index(2 * options.bytes(field, 4).size()));  // any number of operators may share one long list
      layer.add(name, Attribute::Kind::integers).integers = options.list<std::int32_t>(field);
    }
  }
  if (const int unknown = options.first_field_from(field); unknown >= 0)
    fail("its option number ", unknown, " is unknown: convert the model with an earlier converter");
}

}  // namespace tenon::detail::tflite

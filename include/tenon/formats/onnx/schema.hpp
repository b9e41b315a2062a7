// The numbers of onnx.proto: the fields of its messages, and its enumerations.
#pragma once

#include <protozero/pbf_reader.hpp>

#include "tenon/graph/ir/layer.hpp"

namespace tenon::detail::onnx {

// clang-format off
namespace model_field { enum : std::uint32_t { ir_version = 1, producer = 2, graph = 7, opsets = 8, properties = 14, functions = 25 }; }
namespace function_field {
enum : std::uint32_t { name = 1, inputs = 4, outputs = 5, nodes = 7, opsets = 9, domain = 10, defaults = 11, overload = 13 };
}
namespace opset_field { enum : std::uint32_t { domain = 1, version = 2 }; }
namespace entry_field { enum : std::uint32_t { key = 1, value = 2 }; }
namespace graph_field {
enum : std::uint32_t { nodes = 1, name = 2, initializers = 5, inputs = 11, outputs = 12, inner_tensors = 13, sparse_initializers = 15 };
}
namespace node_field { enum : std::uint32_t { inputs = 1, outputs = 2, name = 3, type = 4, attributes = 5, domain = 7, overload = 8 }; }
namespace attribute_field {
enum : std::uint32_t { name = 1, real = 2, integer = 3, text = 4, tensor = 5, graph = 6, reals = 7, integers = 8, texts = 9,
                       kind = 20, reference = 21 };
}
namespace tensor_field {
enum : std::uint32_t { extents = 1, type = 2, floats = 4, int32s = 5, int64s = 7, name = 8, raw = 9, doubles = 10,
                       external_data = 13, is_external = 14 };
}
// The type of an input or output is nested: ValueInfoProto, TypeProto, its Tensor, TensorShapeProto and its Dimension.
namespace port_field { enum : std::uint32_t { name = 1, type = 2 }; }
namespace type_field { enum : std::uint32_t { tensor = 1 }; }
namespace tensor_type_field { enum : std::uint32_t { element_type = 1, shape = 2 }; }
namespace shape_field { enum : std::uint32_t { axes = 1 }; }
namespace axis_field { enum : std::uint32_t { extent = 1, name = 2 }; }
// clang-format on

constexpr std::pair<Index, Attribute::Kind> attribute_kinds[] = {
    {1, Attribute::Kind::real},     {2, Attribute::Kind::integer},  {3, Attribute::Kind::text},
    {4, Attribute::Kind::tensor},   {5, Attribute::Kind::subgraph}, {6, Attribute::Kind::reals},
    {7, Attribute::Kind::integers}, {8, Attribute::Kind::texts}};

constexpr Index float_code = 1, uint8_code = 2, int64_code = 7, bool_code = 9, half_code = 10;

/// Booleans are bytes outside a network.
constexpr std::pair<Index, DataType> element_types[] = {
    {float_code, DataType::float32}, {uint8_code, DataType::uint8},  {3, DataType::int8},
    {4, DataType::uint16},           {5, DataType::int16},           {6, DataType::int32},
    {int64_code, DataType::int64},   {half_code, DataType::float16}, {11, DataType::float64},
    {bool_code, DataType::uint8}};

TENON_SETUP DataType element_type(Index code) {
  for (const auto& known : element_types)
    if (known.first == code) return known.second;
  fail("ONNX element type ", code,
       " is not supported: export with float32, float16, float64, int8, uint8, int16, uint16, int32 or int64");
}

constexpr std::string_view runtime_domain = "com.microsoft";

TENON_SETUP bool is_standard_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

}  // namespace tenon::detail::onnx

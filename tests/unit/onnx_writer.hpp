// Writes small ONNX files, field by field.
#pragma once

#include <protozero/pbf_writer.hpp>
#include <string>
#include <tenon/tenon.hpp>
#include <tenon/tensor.hpp>
#include <vector>

namespace test::onnx {

/// Encoded fields. Joining them with + makes a message.
using Fields = std::string;

inline Fields field(std::uint32_t number, std::int64_t value) {
  Fields encoded;
  protozero::pbf_writer(encoded).add_int64(number, value);
  return encoded;
}
inline Fields field(std::uint32_t number, const std::string& bytes) {
  Fields encoded;
  protozero::pbf_writer(encoded).add_bytes(number, bytes);
  return encoded;
}

enum Type { float32 = 1, int8 = 3, int64 = 7, float16 = 10 };

inline Fields tensor_header(const std::string& name, Type type, const tenon::Shape& shape) {
  Fields fields = field(8, name) + field(2, type);
  for (const tenon::Index extent : shape) fields += field(1, extent);
  return fields;
}

// These go into a graph.

template <class T>
Fields weights(const std::string& name, const tenon::Tensor<T>& tensor) {
  const Type type = sizeof(T) == 8 ? int64 : sizeof(T) == 4 ? float32 : float16;
  return field(5, tensor_header(name, type, tensor.shape()) +
                      field(9, std::string(reinterpret_cast<const char*>(tensor.data()), tensor.size() * sizeof(T))));
}

inline Fields port(const std::string& name, Type type, const tenon::Shape& shape) {
  Fields dimensions;
  for (const tenon::Index extent : shape) dimensions += field(1, extent < 0 ? field(2, "open") : field(1, extent));
  return field(1, name) + field(2, field(1, field(1, type) + field(2, dimensions)));
}
inline Fields input(const std::string& name, const tenon::Shape& shape, Type type = float32) {
  return field(11, port(name, type, shape));
}
inline Fields output(const std::string& name, Type type = float32) {
  return field(12, field(1, name) + field(2, field(1, field(1, type))));
}

inline Fields attribute(const std::string& name, const tenon::Shape& integers) {
  Fields fields = field(1, name);
  for (const tenon::Index value : integers) fields += field(8, value);
  return field(5, fields);
}

inline Fields node(const std::string& type, const std::vector<std::string>& inputs, const std::string& result,
                   const Fields& rest = {}) {
  Fields fields = field(4, type) + field(2, result) + rest;
  for (const std::string& name : inputs) fields += field(1, name);
  return field(1, fields);
}

inline std::string file(const Fields& graph, int opset = 17) {
  return field(1, 8) + field(7, graph) + field(8, field(2, opset));
}

inline tenon::Model load(const std::string& bytes, const tenon::LoadOptions& options = {}) {
  return tenon::load_model(bytes.data(), bytes.size(), options);
}

inline tenon::Tensor<tenon::Index> integers(std::initializer_list<tenon::Index> values) {
  return {{values.size()}, values};
}

}  // namespace test::onnx

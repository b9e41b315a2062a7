// NumPy's .npy format: a magic string, a version, a Python dict literal, then the elements.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "tenon/base/file.hpp"
#include "tenon/base/file_writer.hpp"
#include "tenon/tensor/any_tensor.hpp"

namespace tenon {
namespace detail::npy {

constexpr std::string_view magic("\x93NUMPY", 6);

/// Type codes without their byte-order mark, in the order of DataType.
TENON_LAZY const char* type_code(DataType type) {
  constexpr const char* codes[] = {"f4", "f8", "f2", "i1", "u1", "i4", "i8", "i2", "u2"};
  return codes[static_cast<int>(type)];
}

TENON_LAZY DataType type_from_code(std::string_view code) {
  if (code == "b1") return DataType::uint8;  // as a model's boolean inputs are
  for (int i = 0; i <= static_cast<int>(DataType::uint16); ++i)
    if (code == type_code(static_cast<DataType>(i))) return static_cast<DataType>(i);
  fail("its element type '", code, "' is not one of float16, float32, float64, int8, uint8, int16, uint16, ",
       "int32 and int64: ", "convert it with astype() before saving");
}

/// What follows `'key':` in the header.
TENON_LAZY std::string_view field(std::string_view header, std::string_view key) {
  const auto start = header.find_first_not_of(" :'\"", std::min(header.find(key), header.size()) + key.size());
  if (start == std::string_view::npos) fail("its header has no '", key, "': the file is damaged");
  return header.substr(start);
}

TENON_LAZY Shape parse_shape(std::string_view tuple) {
  Shape shape;
  bool in_number = false;
  for (const char c : tuple.substr(0, tuple.find(')'))) {
    const bool digit = c >= '0' && c <= '9';
    if (digit && !in_number) shape.push_back(0);
    in_number = digit;
    if (digit && shape[shape.rank() - 1] < Index{1} << 56) {
      shape[shape.rank() - 1] = shape[shape.rank() - 1] * 10 + (c - '0');
    } else if (std::string_view("(, L").find(c) == std::string_view::npos) {  // Python 2 wrote 3L
      fail("its shape is not a tuple of sizes: the file is damaged");
    }
  }
  return shape;
}

TENON_LAZY DenseStorage parse(std::string_view bytes) {
  if (bytes.substr(0, 2) == "PK")
    fail("it is a .npz archive: read it with load_npz, or save one array with numpy.save");
  if (bytes.size() < 12 || bytes.substr(0, magic.size()) != magic)
    fail("it is not a .npy file: save the array with numpy.save");
  const std::size_t header_start = bytes[6] == 1 ? 10 : 12;
  std::size_t header_size = 0;
  for (std::size_t i = header_start; i-- > 8;) header_size = header_size << 8 | static_cast<unsigned char>(bytes[i]);
  if (header_size > bytes.size() - header_start) fail("it is cut off inside its header");
  const std::string_view header = bytes.substr(header_start, header_size);
  const std::string_view elements = bytes.substr(header_start + header_size);

  const std::string_view descr = field(header, "descr");
  const DataType type = type_from_code(descr.substr(1, descr.find_first_of("'\"", 1) - 1));
  const Shape shape = parse_shape(field(header, "shape"));
  const Index size = element_size(type), needed = shape.elements() * size;
  if (to_index(elements.size()) < needed)
    fail("it is cut off: ", type, shape, " needs ", needed, " bytes, and it has ", elements.size());

  DenseStorage stored(type, shape);
  std::copy_n(reinterpret_cast<const std::byte*>(elements.data()), needed, stored.data());
  if (descr[0] == '>')
    for (Index at = 0; at < needed; at += size) std::reverse(stored.data() + at, stored.data() + at + size);
  if (field(header, "fortran_order")[0] != 'T') return stored;
  Axes reversed;
  for (int axis = shape.rank(); axis-- > 0;) reversed.push_back(axis);
  return DenseStorage(RawView{stored.data(), dense(type, shape, reversed)});
}

TENON_LAZY std::string header_for(DataType type, const Shape& shape) {
  std::string dict =
      text("{'descr': '", element_size(type) == 1 ? '|' : '<', type_code(type), "', 'fortran_order': False, 'shape': (",
           comma_separated(shape), shape.rank() == 1 ? "," : "", "), }");
  constexpr Index preamble = 10;
  dict.resize(to_size(round_up(preamble + to_index(dict.size()) + 1, 64) - preamble), ' ');
  dict.back() = '\n';
  return text(magic, '\1', '\0', static_cast<char>(dict.size() & 0xFF), static_cast<char>(dict.size() >> 8), dict);
}

TENON_LAZY void add_file(FileWriter<>& writer, const std::string& path, const AnyView& tensor) {
  const std::string header = header_for(tensor.type(), tensor.shape());
  const auto add = [&](const void* elements) {
    writer.add(path, {header, as_bytes(elements, raw_of(tensor).desc.dense_bytes())});
  };
  add(is_dense(raw_of(tensor).desc) ? tensor.data() : DenseStorage(raw_of(tensor)).data());
}

}  // namespace detail::npy

/// Reads a .npy file of any supported element type, byte order and memory order.
TENON_LAZY AnyTensor load_npy(const std::string& path) {
  const detail::Buffer file = detail::read_file(path);
  return detail::with_error_context(
      [&] { return "cannot load '" + path + "'"; },
      [&] { return detail::make<AnyTensor>(detail::npy::parse(detail::as_bytes(file.data(), file.size()))); });
}

/// The same, for a file that must hold T.
template <class T>
Tensor<T> load_npy(const std::string& path) {
  AnyTensor stored = load_npy(path);
  return detail::with_error_context([&] { return "cannot load '" + path + "'"; },
                                    [&] { return std::move(stored).as<T>(); });
}

/// Writes a .npy file. An existing file is replaced whole or not at all, and keeps its rights.
TENON_LAZY void save_npy(const std::string& path, const AnyView& tensor) {
  detail::FileWriter<> writer;
  detail::npy::add_file(writer, path, tensor);
  writer.commit();
}

/// The same for several files, which appear together or not at all.
TENON_LAZY void save_npy_files(const std::vector<std::string>& paths, const std::vector<AnyView>& tensors) {
  if (paths.size() != tensors.size())
    detail::fail("cannot save ", tensors.size(), " tensors to ", paths.size(), " paths: give one for each");
  detail::FileWriter<> writer;
  for (std::size_t i = 0; i < paths.size(); ++i) detail::npy::add_file(writer, paths[i], tensors[i]);
  writer.commit();
}

}  // namespace tenon

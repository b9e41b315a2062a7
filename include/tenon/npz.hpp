// NumPy's .npz archives. They may be compressed, so this header includes <zlib.h>, and a program links with -lz.
#pragma once

#include <zlib.h>

#include "tenon/base/hide_macros.inl"

#include "tenon/base/zip.hpp"
#include "tenon/tensor.hpp"

#include "tenon/base/restore_macros.inl"

namespace tenon {
namespace detail::npz {

TENON_LAZY Buffer inflated(std::string_view packed, std::size_t size) {
  constexpr std::size_t best_ratio = 1032, longest_step = 1 << 30;  // zlib counts in 32 bits
  if (size / best_ratio > packed.size())
    fail("its size is more than its compressed data can hold: the file is damaged");
  Buffer result(to_index(size));
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) fail("out of memory");
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
  stream.next_out = result.as<Bytef>();
  std::size_t unread = packed.size(), unwritten = size;
  int status = Z_OK;
  while (status == Z_OK) {
    const auto offered = stream.avail_in = static_cast<uInt>((std::min)(unread, longest_step));
    const auto room = stream.avail_out = static_cast<uInt>((std::min)(unwritten, longest_step));
    status = inflate(&stream, Z_NO_FLUSH);
    unread -= offered - stream.avail_in;
    unwritten -= room - stream.avail_out;
  }
  inflateEnd(&stream);
  if (status != Z_STREAM_END || unwritten > 0) fail("its compressed data is damaged");
  return result;
}

TENON_LAZY AnyTensor parse_member(const AppendedZip<>& zip, const AppendedZip<>::Entry& entry) {
  std::string_view bytes = zip.packed(entry);
  const Buffer unpacked = entry.is_deflated() ? inflated(bytes, entry.size) : Buffer();
  if (entry.is_deflated()) bytes = as_bytes(unpacked.data(), unpacked.size());
  if (crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) != entry.checksum)
    fail("its checksum is wrong: the file is damaged");
  return make<AnyTensor>(npy::parse(bytes));
}

TENON_LAZY NamedTensors parse(std::string_view bytes) {
  if (bytes.substr(0, npy::magic.size()) == npy::magic) fail("it holds one array: read it with load_npy");
  if (bytes.substr(0, 2) != "PK") fail("it is not a .npz file: save the arrays with numpy.savez");
  const AppendedZip<> zip(bytes);
  if (!zip.is_archive()) fail("it is cut off: download or save it again");
  constexpr std::string_view ending = ".npy";
  std::map<std::string, AnyTensor> tensors;
  std::size_t claimed = 0;
  for (const AppendedZip<>::Entry& entry : zip.entries()) {
    const std::size_t stem = entry.name.size() - (std::min)(entry.name.size(), ending.size());
    if (entry.name.substr(stem) != ending)
      fail("its member '", entry.name, "' is no array: save the arrays with numpy.savez");
    if ((claimed += zip.packed(entry).size()) > bytes.size()) fail("its members overlap: the file is damaged");
    const std::string name(entry.name.substr(0, stem));
    tensors[name] =
        with_error_context([&] { return "array '" + name + "'"; }, [&] { return parse_member(zip, entry); });
  }
  return NamedTensors(std::move(tensors));
}

}  // namespace detail::npz

/// Reads all arrays of a file that numpy.savez or numpy.savez_compressed has written, each as load_npy() would.
TENON_LAZY NamedTensors load_npz(const std::string& path) {
  const detail::Buffer file = detail::read_file(path);
  return detail::with_error_context([&] { return "cannot load '" + path + "'"; },
                                    [&] { return detail::npz::parse(detail::as_bytes(file.data(), file.size())); });
}

}  // namespace tenon

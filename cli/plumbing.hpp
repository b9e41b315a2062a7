// What the command borrows from the library's base layer: messages, and reading and writing files safely.
// For everything else it uses the public API, which tools/check_includes.py enforces.
#pragma once

#include <tenon/base/error.hpp>
#include <tenon/base/file.hpp>
#include <tenon/base/file_writer.hpp>
#include <tenon/base/plain_text.hpp>

namespace cli {

using tenon::detail::as_bytes;
using tenon::detail::Buffer;
using tenon::detail::comma_separated;
using tenon::detail::core_list;
using tenon::detail::counted;
using tenon::detail::fail;
using tenon::detail::is_utf8;
using tenon::detail::plain_text;
using tenon::detail::read_file;
using tenon::detail::text;
using tenon::detail::with_error_context;
using tenon::detail::write_file;

}  // namespace cli

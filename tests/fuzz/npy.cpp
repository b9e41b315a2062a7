// A .npy file is refused, or gives a tensor that survives being written and read again.
#include <tenon/tensor.hpp>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {  // NOLINT(*-identifier-naming)
  namespace npy = tenon::detail::npy;
  const auto file_of = [](const tenon::detail::DenseStorage& tensor) {
    return npy::header_for(tensor.type(), tensor.shape())
        .append(tenon::detail::as_bytes(tensor.data(), tensor.bytes()));
  };
  std::string written;
  try {
    written = file_of(npy::parse({reinterpret_cast<const char*>(data), size}));
  } catch (const tenon::Error&) {
    return 0;
  }
  if (file_of(npy::parse(written)) != written) std::abort();
  return 0;
}

// Whatever is written over a cache entry, the cache gives a value only if the entry is whole.
#include <tenon/gpu/disk_cache.hpp>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {  // NOLINT(*-identifier-naming)
  namespace gpu = tenon::detail::gpu;
  const std::string folder = gpu::default_cache_folder(), key = "a kernel";
  const std::string path = folder + '/' + gpu::fingerprint(key) + ".tenon";
  const std::string bytes(reinterpret_cast<const char*>(data), size), value = "its binary" + bytes;
  const gpu::DiskCache<> cache(folder);
  cache.store(key, value);
  if (cache.load(key) != value) std::abort();

  // The first byte says where the rest goes, and whether the file then ends.
  if (size == 0) return 0;
  const auto read_entry = [&] {
    const tenon::detail::Buffer file = tenon::detail::read_file(path);
    return std::string(tenon::detail::as_bytes(file.data(), file.size()));
  };
  std::string entry = read_entry();
  entry.replace(data[0] / 2 % entry.size(), data[0] % 2 == 0 ? size - 1 : entry.size(), bytes.substr(1));
  tenon::detail::write_file(path, {entry});
  const std::string found = cache.load(key);
  if (found.empty()) return 0;

  // The fuzzer sees comparisons, so it can learn the checksum of another value, and write a whole entry for that.
  cache.store(key, found);
  if (read_entry() != entry) std::abort();
  return 0;
}

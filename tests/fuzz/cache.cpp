// Whatever is written over a cache entry, the cache gives its true value or nothing.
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
  const tenon::detail::Buffer file = tenon::detail::read_file(path);
  std::string entry(tenon::detail::as_bytes(file.data(), file.size()));
  entry.replace(data[0] / 2 % entry.size(), data[0] % 2 == 0 ? size - 1 : entry.size(), bytes.substr(1));
  tenon::detail::write_file(path, {entry});
  if (const std::string found = cache.load(key); !found.empty() && found != value) std::abort();
  return 0;
}

// Writing keeps what is at a path, and a cache that others could change is not used.
#include <fstream>
#include <iterator>
#include <tenon/gpu/disk_cache.hpp>

#include "support.hpp"

namespace test {
namespace {

std::string contents_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST_CASE("files appear together, or not at all") {
  const TemporaryFolder folder;
  const std::string old = folder.write("old", "before"), fresh = folder.path() + "/fresh",
                    last = folder.path() + "/last";
  const auto write_all = [&](const std::function<void()>& meanwhile) {
    detail::FileWriter<> writer;
    for (const std::string& path : {old, fresh, last}) writer.add(path, {"af", "ter"});
    CHECK(contents_of(old) == "before");
    meanwhile();
    writer.commit();
  };
  CHECK_ERROR(write_all([&] { folder.write("last/in the way", "x"); }), "cannot write '" + last);
  CHECK(contents_of(old) == "before");
  CHECK(!detail::is_regular_file(fresh));

  detail::FileWriter<> writer;
  for (int i = 0; i < 1500; ++i) writer.add(text(folder.path(), '/', i), {text(i)});  // more than may be open at once
  writer.add(old, {"after"});
  writer.commit();
  CHECK(contents_of(folder.path() + "/1499") + contents_of(old) == "1499after");
}

#ifndef _WIN32
unsigned mode_of(const std::string& path) {
  struct stat status {};
  lstat(path.c_str(), &status);
  return status.st_mode;
}

TEST_CASE("writing keeps a file's mode, a link and a pipe") {
  const TemporaryFolder folder;
  const Tensor<float> x({1}, {3});
  const std::string file = folder.write("file", "old"), link = folder.path() + "/link", pipe = folder.path() + "/pipe";
  REQUIRE(chmod(file.c_str(), 0640) == 0);
  REQUIRE(symlink("file", link.c_str()) == 0);
  save_npy(link, x);
  CHECK(S_ISLNK(mode_of(link)));
  CHECK((mode_of(file) & 0777) == 0640);
  CHECK(load_npy<float>(file) == x);

  std::remove(file.c_str());
  save_npy(link, x);  // which now dangles
  CHECK(load_npy<float>(file) == x);

  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  const int reader = open(pipe.c_str(), O_RDONLY | O_NONBLOCK);
  save_npy(pipe, x);
  std::string received(1000, '\0');
  received.resize(static_cast<std::size_t>(std::max<Index>(read(reader, received.data(), received.size()), 0)));
  close(reader);
  CHECK(received == contents_of(file));
  CHECK(S_ISFIFO(mode_of(pipe)));

  save_npy(folder.path() + '/' + std::string(255, 'n'), x);
  CHECK_ERROR(save_npy(folder.path(), x), "directory");
}

TEST_CASE("a cache that others can write to is neither read nor written") {
  const TemporaryFolder folder;
  const std::string path = folder.path() + "/cache", entry = path + '/' + detail::gpu::fingerprint("key") + ".tenon";
  const detail::gpu::DiskCache<> cache(path);
  cache.store("key", "code");
  CHECK((mode_of(entry) & 0077) == 0);
  for (const auto& [open, mode] :
       {std::pair(path, 0777U), std::pair(path, 01777U), std::pair(path, 0770U), std::pair(entry, 0606U)}) {
    REQUIRE(cache.load("key") == "code");
    chmod(open.c_str(), mode);
    CHECK(cache.load("key").empty());
    chmod(open.c_str(), 0700);
  }
  chmod(path.c_str(), 0777);
  cache.store("key", "other code");
  chmod(path.c_str(), 0700);
  CHECK(cache.load("key") == "code");
}
#endif

}  // namespace
}  // namespace test

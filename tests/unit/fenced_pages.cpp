#include "fenced_pages.hpp"

#include <new>

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

test::FencedPages::FencedPages(std::size_t min_bytes) {
#ifdef _WIN32
  const std::size_t page = 4096;
#else
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
#endif
  bytes = (min_bytes / page + 1) * page;
  const std::size_t total = bytes + 2 * page;
#ifdef _WIN32
  auto* const all = static_cast<std::byte*>(VirtualAlloc(nullptr, total, MEM_RESERVE, PAGE_NOACCESS));
  if (!all || !VirtualAlloc(all + page, bytes, MEM_COMMIT, PAGE_READWRITE)) throw std::bad_alloc();
  first.reset(all + page, [all](std::byte*) { VirtualFree(all, 0, MEM_RELEASE); });
#else
  auto* const all = static_cast<std::byte*>(mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (all == MAP_FAILED || mprotect(all + page, bytes, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  first.reset(all + page, [all, total](std::byte*) { munmap(all, total); });
#endif
}

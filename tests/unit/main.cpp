// The runner, and a count of allocations.
#if !__has_include(<catch2/catch_all.hpp>)
#define CATCH_CONFIG_MAIN  // Catch2 3 links its own
#include <catch2/catch.hpp>
#endif

#include <atomic>
#include <cstdlib>
#include <functional>
#include <new>

namespace {
std::atomic<long> allocations{0}, releases{0}, doomed{-1};
}

void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  if (allocations++ == doomed) return ++releases, nullptr;
  return std::malloc(size > 0 ? size : 1);
}
void* operator new(std::size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}
void* operator new[](std::size_t size, const std::nothrow_t&) noexcept { return operator new(size, std::nothrow); }
void* operator new[](std::size_t size) { return operator new(size); }
// Out of line, or GCC takes the free() for a mismatch with new.
[[gnu::noinline]] void operator delete(void* memory) noexcept {
  releases += memory != nullptr;
  std::free(memory);
}
void operator delete(void* memory, std::size_t) noexcept { operator delete(memory); }
void operator delete[](void* memory) noexcept { operator delete(memory); }
void operator delete[](void* memory, std::size_t) noexcept { operator delete(memory); }

namespace test {

long allocations_in(const std::function<void()>& work) {
  const long before = allocations;
  work();
  return allocations - before;
}

long live_allocations() { return allocations - releases; }

bool with_failed_allocation(long position, const std::function<void()>& work) {
  doomed = allocations + position;
  work();
  return allocations > doomed.exchange(-1);
}

}  // namespace test

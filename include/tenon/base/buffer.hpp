// Aligned memory with one owner.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

#include "tenon/base/error.hpp"
#include "tenon/base/numeric.hpp"

namespace tenon::detail {

/// A cache line, and the widest vector. Fixed, so that no compiler flag changes a layout.
constexpr Index memory_alignment = 64;

/// Gives the whole pages of a range back to the system, where that can be done, and returns their size. The range stays
/// allocated, with any contents.
TENON_LAZY Index discard_pages([[maybe_unused]] std::byte* first, [[maybe_unused]] Index bytes) {
#ifdef __linux__
  const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  const auto head = static_cast<Index>((0 - reinterpret_cast<std::uintptr_t>(first)) % page);
  const std::size_t whole = to_size(std::max<Index>(bytes - head, 0)) / page * page;
  if (whole == 0) return 0;
#ifdef MADV_NOHUGEPAGE
  madvise(first + head, whole, MADV_NOHUGEPAGE);  // or the system would fill them in again, to make a huge page
#endif
  if (madvise(first + head, whole, MADV_DONTNEED) == 0) return to_index(whole);
#endif
  return 0;
}

/// Aligned, uninitialised bytes with one owner.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index bytes) : size_(bytes) {
    if (bytes == 0) return;
    // Aligned by hand: older Apple and Android runtimes lack aligned operator new.
    if (bytes < PTRDIFF_MAX - memory_alignment)
      block_.reset(new (std::nothrow) std::byte[to_size(bytes + memory_alignment - 1)]);
    if (!block_) fail("out of memory: could not allocate ", bytes, " bytes");
    if (bytes >= 2 * huge_page) ask_for_huge_pages();
  }
  Buffer(Buffer&& other) noexcept : block_(std::move(other.block_)), size_(std::exchange(other.size_, 0)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    block_ = std::move(other.block_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  Index size() const { return size_; }
  std::byte* data() const {
    return block_.get() + (0 - reinterpret_cast<std::uintptr_t>(block_.get())) % to_size(memory_alignment);
  }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data());
  }

  /// Makes room for `bytes`. Growing drops the contents.
  void reserve(Index bytes) {
    if (bytes <= size_) return;
    *this = Buffer();  // first, so that old and new never add up
    *this = Buffer(bytes);
  }

 private:
  static constexpr Index huge_page = 2 << 20;

  /// Touching fresh memory in pages of 4 KB takes longer than filling it.
  TENON_NOINLINE void ask_for_huge_pages() const {
#ifdef MADV_HUGEPAGE
    const auto head = to_index((0 - reinterpret_cast<std::uintptr_t>(data())) % to_size(huge_page));
    madvise(data() + head, to_size((size_ - head) / huge_page * huge_page), MADV_HUGEPAGE);
#endif
  }

  std::unique_ptr<std::byte[]> block_;
  Index size_ = 0;
};

}  // namespace tenon::detail

#pragma once

#include <cstddef>
#include <memory>

namespace test {

/// Whole pages, between two that fault when they are touched.
struct FencedPages {
  explicit FencedPages(std::size_t min_bytes);

  std::shared_ptr<std::byte> first;
  std::size_t bytes;
};

}  // namespace test

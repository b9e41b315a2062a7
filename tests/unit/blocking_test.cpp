// The decisions of the GEMM macrokernel, as pure functions.
#include <tenon/cpu/gemm/blocking.hpp>

#include "support.hpp"

namespace test {
namespace {

constexpr detail::Caches caches{32 << 10, 1 << 20};

detail::GemmProblem float_problem(Index rows, Index depth, Index columns, bool b_is_packed) {
  detail::GemmProblem problem{rows, 1, depth, 1, 6, 16, 4, depth * columns * 4};
  problem.b_is_packed = b_is_packed;
  return problem;
}

TEST_CASE("B is packed only where that pays") {
  CHECK(choose_blocking(float_problem(1000, 64, 64, false), caches).reads_b_in_place);    // it fits the level-1 cache
  CHECK(choose_blocking(float_problem(12, 1024, 1024, false), caches).reads_b_in_place);  // few rows use it
  CHECK(choose_blocking(float_problem(13, 1024, 1024, false), caches).tasks.packs_panels);

  detail::GemmProblem transposed = float_problem(1000, 64, 64, false);
  transposed.b_has_contiguous_rows = false;
  CHECK_FALSE(choose_blocking(transposed, caches).reads_b_in_place);
}

TEST_CASE("the operand that fits the level-2 cache stays there") {
  CHECK(choose_blocking(float_problem(1000, 256, 256, true), caches).b_stays);
  const detail::Blocking large = choose_blocking(float_problem(1000, 2048, 2048, true), caches);
  CHECK_FALSE(large.b_stays);
  CHECK(large.mc * large.kc * 4 <= caches.l2_bytes / 2);
}

TEST_CASE("the depth is cut into equal blocks") {
  CHECK(choose_blocking(float_problem(100, 512, 64, true), caches).kc == 512);
  CHECK(choose_blocking(float_problem(100, 520, 64, true), caches).kc == 260);
  for (Index depth = 1; depth < 3000; depth += 7) {
    detail::GemmProblem problem = float_problem(100, depth, 64, true);
    problem.element_bytes = 2, problem.taps = 9;
    const detail::Blocking blocking = choose_blocking(problem, caches);
    REQUIRE(blocking.kc * blocking.taps_per_block <= detail::max_half_depth);
    REQUIRE(blocking.mc >= problem.mr);
  }
}

TEST_CASE("prefetching follows the order in which blocks are used") {
  const auto next = [](const detail::PanelWalk& walk, Index panel, Index start) {
    const auto block = block_to_prefetch(walk, panel, start, start + 100);
    return block ? Shape{block->panel, block->depth} : Shape{};
  };
  const detail::PanelWalk middle{2, 4, 6, 200}, last{4, 6, 6, 200};
  CHECK(next(middle, 2, 0) == Shape{3, 0});
  CHECK(next(middle, 3, 0) == Shape{2, 100});
  CHECK(next(middle, 3, 100) == Shape{4, 0});
  CHECK(next(last, 5, 100).rank() == 0);
}

}  // namespace
}  // namespace test

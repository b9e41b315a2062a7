#pragma once

#include <cstdint>

#include "tenon/cpu/isa.hpp"

#if TENON_X86
#include <xmmintrin.h>
#endif

namespace tenon::detail {

/// While it lives, this thread treats denormal numbers as zero. On many processors each one costs over a
/// hundred cycles, and trained weights are full of them.
class FlushDenormals {
 public:
  FlushDenormals() : saved_(mode()) {
    if ((saved_ & flush) != flush) set_mode(saved_ | flush);
  }
  ~FlushDenormals() {
    if ((saved_ & flush) != flush) set_mode(saved_);
  }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
#if TENON_X86
  using Mode = unsigned;
  static constexpr Mode flush = 0x8040;  // results and operands
  static Mode mode() { return _mm_getcsr(); }
  static void set_mode(Mode value) { _mm_setcsr(value); }
#elif defined(__aarch64__) && defined(__GNUC__)
  using Mode = std::uint64_t;
  static constexpr Mode flush = 1U << 24;
  static Mode mode() {
    Mode value = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(value));
    return value;
  }
  static void set_mode(Mode value) { __asm__ volatile("msr fpcr, %0" : : "r"(value) : "memory"); }
#elif defined(__arm__) && defined(__ARM_FP)
  using Mode = std::uint32_t;
  static constexpr Mode flush = 1U << 24;
  static Mode mode() {
    Mode value = 0;
    __asm__ volatile("vmrs %0, fpscr" : "=r"(value));
    return value;
  }
  static void set_mode(Mode value) { __asm__ volatile("vmsr fpscr, %0" : : "r"(value) : "memory"); }
#else
  using Mode = unsigned;
  static constexpr Mode flush = 0;
  static Mode mode() { return 0; }
  static void set_mode(Mode) {}
#endif

  Mode saved_;
};

}  // namespace tenon::detail

// The floating-point environment that Tenon computes in, whatever its caller has chosen.
#pragma once

#include <atomic>
#include <cfenv>
#include <cstdint>

#include "tenon/base/config.hpp"

#if defined(__SSE2__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace tenon::detail {

/// On many processors, each denormal costs over a hundred cycles, and trained weights are full of them. So products
/// and convolutions flush them to zero. Nothing else may: log(x + 1e-40) must stay finite.
enum class Denormals { keep, flush };

/// This thread's control register. Reading it takes a few cycles, where fegetenv() takes a hundred.
struct FloatControl {
#if defined(__SSE2__) || defined(_M_X64)
  using Bits = unsigned;
  static constexpr Bits flush = 0x8040, rounding_and_traps = 0x7F80, standard = 0x1F80;
  static Bits read() { return _mm_getcsr(); }
  static void write(Bits value) { _mm_setcsr(value); }
#elif defined(__aarch64__) && defined(__GNUC__)
  using Bits = std::uint64_t;
  static constexpr Bits flush = 1U << 24, rounding_and_traps = 0xC09F00, standard = 0;
  static Bits read() {
    Bits value = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(value));
    return value;
  }
  static void write(Bits value) { __asm__ volatile("msr fpcr, %0" : : "r"(value)); }
#elif defined(__arm__) && defined(__ARM_FP)
  using Bits = std::uint32_t;
  static constexpr Bits flush = 1U << 24, rounding_and_traps = 0xC09F00, standard = 0;
  static Bits read() {
    Bits value = 0;
    __asm__ volatile("vmrs %0, fpscr" : "=r"(value));
    return value;
  }
  static void write(Bits value) { __asm__ volatile("vmsr fpscr, %0" : : "r"(value)); }
#else
  // Portable C++ can neither flush nor ask about traps, so the environment always counts as unusual.
  using Bits = unsigned;
  static constexpr Bits flush = 0, rounding_and_traps = 1, standard = 0;
  static Bits read() { return 1; }
  static void write(Bits) {}
#endif

  static Denormals denormals() { return (read() & flush) != 0 ? Denormals::flush : Denormals::keep; }
};

/// While it lives, this thread rounds to nearest and takes no traps. Every public function that computes has one, since
/// kernels round by the current mode, and divide by zero in lanes that they never store.
class FloatMode {
 public:
  explicit FloatMode(Denormals denormals = Denormals::keep) : callers_(FloatControl::read()) {
    const Bits flush = denormals == Denormals::flush ? FloatControl::flush : 0;
    changes_ =
        (callers_ & (FloatControl::rounding_and_traps | FloatControl::flush)) != (FloatControl::standard | flush);
    if (changes_) enter(flush);
    std::atomic_signal_fence(std::memory_order_seq_cst);  // keeps the compiler from moving the work out of the scope
  }
  ~FloatMode() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (changes_) leave();
  }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;

 private:
  using Bits = FloatControl::Bits;

  /// Then the C library must hear of the change too: on x86, it has the x87's mode to see to.
  bool is_unusual() const { return (callers_ & FloatControl::rounding_and_traps) != FloatControl::standard; }

  TENON_NOINLINE void enter(Bits flush) {
    if (is_unusual()) {
      std::feholdexcept(&environment_);
      std::fesetround(FE_TONEAREST);
    }
    FloatControl::write((callers_ & ~(FloatControl::rounding_and_traps | FloatControl::flush)) |
                        FloatControl::standard | flush);
  }
  TENON_NOINLINE void leave() const {
    if (is_unusual()) std::fesetenv(&environment_);
    FloatControl::write(callers_);
  }

  Bits callers_;
  bool changes_;
  std::fenv_t environment_;  // NOLINT(cppcoreguidelines-pro-type-member-init): set only if it is unusual
};

}  // namespace tenon::detail

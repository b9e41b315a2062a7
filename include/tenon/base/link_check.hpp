// Makes a program fail to link if its files disagree on a setting that changes Tenon's code.
//
// They would break the one-definition rule, and the linker would silently keep one version of each function. So each
// value of a setting has an inline function that defines the same strong symbol. Equal values are merged into one
// function, and unequal ones give "multiple definition of tenon_files_disagree_on_...". Mach-O and MinGW have no such
// check.
#pragma once

#include <type_traits>

#include "tenon/base/config.hpp"

// clang-format off
#if defined(__ELF__)
#define TENON_MUST_AGREE(setting, value)                                                  \
  __attribute__((used)) inline void setting_##setting(std::integral_constant<int, value>) { \
    __asm__(".globl tenon_files_disagree_on_" #setting "\n"                               \
            ".hidden tenon_files_disagree_on_" #setting "\n"                              \
            "tenon_files_disagree_on_" #setting ":");                                     \
  }
#elif defined(_MSC_VER)
#define TENON_QUOTE(words) #words
#define TENON_MUST_AGREE(setting, value) __pragma(detect_mismatch("tenon_" #setting, TENON_QUOTE(value)))
#else
#define TENON_MUST_AGREE(setting, value)
#endif
// clang-format on

// NOLINTBEGIN(readability-identifier-naming): the linker's message names the macro.
namespace tenon::detail {

TENON_MUST_AGREE(TENON_MAX_RANK, TENON_MAX_RANK)

#ifdef TENON_COMPILED
TENON_MUST_AGREE(TENON_COMPILED, 1)
#else
TENON_MUST_AGREE(TENON_COMPILED, 0)
#endif

#ifdef TENON_NO_GPU
TENON_MUST_AGREE(TENON_NO_GPU, 1)
#else
TENON_MUST_AGREE(TENON_NO_GPU, 0)
#endif

#ifdef TENON_LINK_GPU_LOADERS
TENON_MUST_AGREE(TENON_LINK_GPU_LOADERS, 1)
#else
TENON_MUST_AGREE(TENON_LINK_GPU_LOADERS, 0)
#endif

}  // namespace tenon::detail
// NOLINTEND(readability-identifier-naming)

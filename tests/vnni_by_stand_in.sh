#!/usr/bin/env bash
# Runs the tests of the VNNI and AVX-VNNI kernels on a processor that has neither.
# In a copy of the headers, their one instruction becomes its definition. Needs the build of .ci/run.
set -euo pipefail
cd "$(dirname "$0")/.."
copy=build/vnni
rm -rf "$copy"
mkdir -p "$copy"
cp -r include "$copy"

for pair in avx2:256 avx512:512; do
  m=_mm${pair#*:}
  even="${m}_madd_epi16(${m}_srli_epi16(${m}_slli_epi16(a.value, 8), 8), ${m}_srai_epi16(${m}_slli_epi16(b.value, 8), 8))"
  odd="${m}_madd_epi16(${m}_srli_epi16(a.value, 8), ${m}_srai_epi16(b.value, 8))"
  sed -i "s/__asm__(\".*vpdpbusd.*/sum = plus(sum, plus({$even}, {$odd}));/" "$copy/include/tenon/cpu/simd/integers/${pair%:*}.hpp"
done
sed -i 's/\(cpu_\?\)\.extensions\.byte_dots/(\1.isa >= Isa::avx2)/' "$copy"/include/tenon/cpu/int8/*.hpp

# The object comes before the library, and so takes the place of its own.
g++ -std=c++17 -O2 -DTENON_COMPILED -DTENON_TEST_VNNI_STAND_IN -I"$copy/include" -o "$copy/tests" src/quantized.cpp \
  tests/unit/{main,support,fenced_pages,quantized_test}.cpp build/libtenon.a -pthread -ldl
"$copy/tests"

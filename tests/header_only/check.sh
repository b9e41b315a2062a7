#!/usr/bin/env bash
# Builds the header-only programs with no build system, as a user would, and runs them.
# Usage: check.sh O0|O2|Ofast|mixed|linked-loaders|xsimd-only|no-exceptions|alone|size|costs. CXX names the compiler.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
read -ra compile <<<"${CXX:-g++} -std=c++17 -I../../include -pthread ${CXXFLAGS:--Wall -Wextra -Werror}"

build_and_run() {
  "${compile[@]}" "$@" main.cpp second.cpp -o "$work/program" -ldl
  "$work/program" ../../examples/digits/digits.onnx
}

# Takes a name for the build, the most bytes that it may have, and the compiler's arguments. Only the size is checked,
# since the rest depends on the machine.
measure() {
  local cost bytes
  command time -o "$work/cost" -f '%e s, %M KB of memory' "${compile[@]}" -O2 "${@:3}" -o "$work/program"
  cost=$(cat "$work/cost") bytes=$(stat -c %s "$work/program")
  echo "$1: $cost, $bytes bytes"
  ((bytes < $2))
}

case $1 in
  O0)
    build_and_run -O0 -DTENON_ALLOW_UNOPTIMIZED
    "${compile[@]}" -fsyntax-only -x c++ - <<<'#include <tenon/tensor.hpp>' 2>"$work/notes" || true
    grep -q 'tenon::compiled' "$work/notes"
    ;;
  O2 | Ofast) build_and_run "-$1" ;;
  mixed)
    "${compile[@]}" -O2 -c main.cpp -o "$work/plain.o"
    "${compile[@]}" -O2 -mavx2 -mfma -c second.cpp -o "$work/wide.o"
    "${compile[@]}" "$work/plain.o" "$work/wide.o" -o "$work/program"
    "$work/program"
    "${compile[@]}" "$work/wide.o" "$work/plain.o" -o "$work/program"
    "$work/program"
    ;;
  linked-loaders)
    "${compile[@]}" -DTENON_ALLOW_UNOPTIMIZED -DTENON_LINK_GPU_LOADERS -DCL_USE_DEPRECATED_OPENCL_1_2_APIS main.cpp second.cpp \
      -o "$work/program" -lOpenCL -lvulkan
    "$work/program" | grep -c "through the program's own loader" | grep -x 2
    ;;
  xsimd-only)
    # The compiler's own search path, with every other dependency taken out of it.
    flags=(-nostdinc)
    while read -r folder; do
      if [[ -d $folder/protozero ]]; then
        mkdir "$work/include"
        find "$folder" -mindepth 1 -maxdepth 1 ! -name protozero ! -name CL ! -name vulkan ! -name flatbuffers \
          -exec ln -s -t "$work/include" {} +
        folder=$work/include
      fi
      flags+=(-isystem "$folder")
    done < <("${compile[@]}" -E -v -x c++ /dev/null 2>&1 | sed -n '/^#include <...>/,/^End of search/s/^ //p')
    build_and_run -O0 -DTENON_ALLOW_UNOPTIMIZED -DTENON_MAX_RANK=12 "${flags[@]}" | tee "$work/said"
    grep -q 'without ONNX' "$work/said"
    grep -q 'vulkan: this build leaves it out' "$work/said"
    ;;
  no-exceptions)
    "${compile[@]}" -DTENON_ALLOW_UNOPTIMIZED -fno-exceptions -fno-rtti no_exceptions.cpp -o "$work/program"
    "$work/program"
    ("$work/program" mistake || true) 2>&1 | grep '^tenon: .*channels'
    ;;
  alone)
    for header in ../../include/tenon/*.hpp; do
      for standard in 17 20; do
        "${compile[@]}" -std=c++$standard -O2 -Wpedantic -Wshadow -Wconversion -fsyntax-only -x c++ - <<<"#include \"$header\""
      done
    done
    ;;
  size)
    measure "a matrix product" 600000 multiply.cpp -s -ldl
    "$work/program"
    ;;
  costs)
    ./check.sh size
    measure "a matrix product, no GPU" 600000 multiply.cpp -s -ldl -DTENON_NO_GPU
    measure "any model" 3000000 run_model.cpp -s -ldl
    "$work/program" ../../examples/digits/digits.onnx cpu | grep -Fqx '[1, 10]'
    measure "any model, no GPU" 3000000 run_model.cpp -s -ldl -DTENON_NO_GPU
    measure "any model, the user's file against tenon::compiled" 100000 run_model.cpp -c -DTENON_COMPILED
    ;;
  *)
    echo "unknown check '$1'" >&2
    exit 2
    ;;
esac

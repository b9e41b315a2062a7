#!/usr/bin/env bash
# Builds the header-only programs with no build system, as a user would, and runs them.
# Usage: check.sh CASE, where the cases are below. CXX names the compiler.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
read -ra compile <<<"${CXX:-g++} -std=c++17 -I../../include -pthread ${CXXFLAGS:--Wall -Wextra -Werror}"

build_and_run() {
  "${compile[@]}" "$@" main.cpp second.cpp -o "$work/program" -ldl
  "$work/program" ../../examples/digits/digits.onnx
}

# Takes a name for the build, the most MB of the compiler's memory and the most kB of the program, and the compiler's
# arguments. Time is shown but not checked, since it depends on the machine. Peak memory follows it, and does not.
measure() {
  local seconds memory bytes
  command time -o "$work/cost" -f '%e %M' "${compile[@]}" -O2 "${@:4}" -o "$work/program"
  read -r seconds memory <"$work/cost"
  bytes=$(stat -c %s "$work/program")
  echo "$1: $seconds s, $((memory / 1024)) MB of at most $2 to compile, $((bytes / 1000)) kB of at most $3"
  ((memory / 1024 <= $2 && bytes / 1000 <= $3))
}

# Takes a setting, and the compiler's arguments that change it for one of two files.
must_not_link() {
  "${compile[@]}" -DTENON_ALLOW_UNOPTIMIZED "${@:2}" -c include_only.cpp -o "$work/changed.o"
  if "${compile[@]}" -shared "$work/plain.o" "$work/changed.o" -o "$work/library" 2>"$work/said"; then return 1; fi
  grep -q "tenon_files_disagree_on_$1" "$work/said"
}

# Prints the compiler's own search path, with every dependency but xsimd taken out of it.
without_optional_dependencies() {
  local folder flags=(-nostdinc)
  while read -r folder; do
    if [[ -d $folder/protozero ]]; then
      mkdir "$work/include"
      find "$folder" -mindepth 1 -maxdepth 1 ! -name protozero ! -name CL ! -name vulkan ! -name flatbuffers \
        -exec ln -s -t "$work/include" {} +
      folder=$work/include
    fi
    flags+=(-isystem "$folder")
  done < <("${compile[@]}" -E -v -x c++ /dev/null 2>&1 | sed -n '/^#include <...>/,/^End of search/s/^ //p')
  echo "${flags[@]}"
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
    read -ra flags < <(without_optional_dependencies)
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
      flags=(-O2 -Wpedantic -Wshadow -Wconversion)
      if [[ $header == */implementation.hpp ]]; then flags+=(-DTENON_COMPILED); fi
      for standard in 17 20; do
        "${compile[@]}" -std=c++$standard "${flags[@]}" -fsyntax-only -x c++ - <<<"#include \"$header\""
      done
    done
    ;;
  c++20) "${compile[@]}" -std=c++20 -O2 -fsyntax-only run_model.cpp ;;
  implementation)
    "${compile[@]}" -O2 -DTENON_COMPILED -c -x c++ - -o "$work/tenon.o" <<<'#include <tenon/implementation.hpp>'
    build_and_run -O0 -DTENON_COMPILED "$work/tenon.o"
    ;;
  one-reader)
    "${compile[@]}" -DTENON_ALLOW_UNOPTIMIZED run_onnx.cpp -o "$work/program" -ldl
    "$work/program" ../../examples/digits/digits.onnx | grep -Fqx '[1, 10]'
    nm -C "$work/program" >"$work/symbols"
    grep -q 'detail::onnx::' "$work/symbols"
    # What only recognises another format stays, so that a refusal can name it. So do unused constants, at -O0.
    recognisers='darknet::(looks_like_|is_text|is_utf16|Version::Version)'
    if grep -E ' [TtW] .*detail::(tflite|darknet)::' "$work/symbols" | grep -vE "$recognisers"; then exit 1; fi
    ;;
  disagreeing)
    "${compile[@]}" -DTENON_ALLOW_UNOPTIMIZED -c include_only.cpp -o "$work/plain.o"
    cp "$work/plain.o" "$work/same.o"
    "${compile[@]}" -shared "$work/plain.o" "$work/same.o" -o "$work/library"
    must_not_link TENON_COMPILED -DTENON_COMPILED
    must_not_link TENON_MAX_RANK -DTENON_MAX_RANK=12
    must_not_link TENON_NO_GPU -DTENON_NO_GPU
    read -ra flags < <(without_optional_dependencies)
    must_not_link having_protozero "${flags[@]}"
    ;;
  budgets) # The figures are for Debian 12's GCC, with at most a twentieth to spare.
    measure "no call" 545 100 include_only.cpp -c
    measure "a matrix product" 790 600 multiply.cpp -s -ldl
    "$work/program"
    measure "any model" 2400 3500 run_model.cpp -s -ldl
    "$work/program" ../../examples/digits/digits.onnx cpu | grep -Fqx '[1, 10]'
    ;;
  costs)
    measure "a matrix product, no GPU" 790 600 multiply.cpp -s -ldl -DTENON_NO_GPU
    measure "any model, no GPU" 2400 3500 run_model.cpp -s -ldl -DTENON_NO_GPU
    measure "any ONNX model" 2400 3500 run_onnx.cpp -s -ldl
    measure "any model, the user's file with TENON_COMPILED" 400 100 run_model.cpp -c -DTENON_COMPILED
    ;;
  *)
    echo "unknown check '$1'" >&2
    exit 2
    ;;
esac

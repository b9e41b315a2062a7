#!/usr/bin/env bash
# Installs the peers, builds Tenon, and prints every CPU comparison in docs/performance.md. Close other programs first.
# Usage: bench/peers/compare.sh MODEL.onnx... [QUANTISED.tflite...]      The charts go to build/bench.
set -euo pipefail
(($# > 0)) || { echo "usage: $0 MODEL.onnx..." >&2 && exit 2; }
mapfile -t given < <(realpath "$@")
mapfile -t models < <(realpath "$@" | grep -v '\.tflite$')
cd "$(dirname "$0")/../.."
source tools/setup.sh

install_packages "${build_packages[@]}" python3-venv python3-dev libbenchmark-dev libopenblas-dev libeigen3-dev
use_python -r bench/peers/requirements.txt
use_python --no-deps ncnn pnnx MNN # not the PyTorch that pnnx asks for, nor the reporting that MNN does
configure -DTENON_BUILD_BENCHMARKS=ON -DTENON_BUILD_PYTHON=ON
build --target tenon-cli _native versus-blas versus-eigen versus-eigen-native versus-memory

# An OpenBLAS that does not know the processor falls back to kernels of half the speed.
if grep -qsw avx512vl /proc/cpuinfo; then export OPENBLAS_CORETYPE=${OPENBLAS_CORETYPE:-SkylakeX}; fi
for threads in ${THREADS:-1 2}; do
  bench/peers/compare.py --threads "$threads" --chart "build/bench/threads-$threads.svg" "${models[@]}"
  bench/peers/versus_int8.py --threads "$threads" "${given[@]}"
  echo
  build/bin/versus-blas "$threads"
  echo
  build/bin/versus-memory "$threads"
  echo
done
if grep -qsw avx512vl /proc/cpuinfo; then
  TENON_ISA=avx2 ONEDNN_MAX_CPU_ISA=AVX2 bench/peers/compare.py --peers openvino "${models[@]}"
fi
if grep -qsw avx512_bf16 /proc/cpuinfo; then
  bench/peers/compare.py --any16 --peers openvino-default "${models[@]}"
fi
build/bin/versus-eigen
build/bin/versus-eigen-native
bench/peers/versus_opencv.py
bench/peers/load.py "${models[@]}"

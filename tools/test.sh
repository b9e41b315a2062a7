#!/usr/bin/env bash
# Builds everything, and runs the tests of the library, the command and the bindings. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

install_packages "${build_packages[@]}" catch2 zlib1g-dev python3-venv python3-dev pocl-opencl-icd ocl-icd-libopencl1 mesa-vulkan-drivers
use_python -r tests/requirements.txt
configure -DTENON_BUILD_TESTS=ON -DTENON_BUILD_PYTHON=ON "$@"
build

# A GPU that is named here and missing is a failure. With no hardware, these are the software drivers.
export TENON_TEST_GPUS=${TENON_TEST_GPUS-opencl vulkan} TENON_CACHE_DIR=$PWD/build/kernel-cache
jobs=(build/bin/tenon-tests "pytest -k 'not opencl'")
for gpu in $TENON_TEST_GPUS; do jobs=("TENON_TEST_GPU=$gpu build/bin/tenon-tests '[kernels],[gpu]'" "${jobs[@]}"); done
# Two at a time, since drivers compile on one core. PoCL takes the longest, so it goes first.
printf '%s\0' "pytest -k opencl" "${jobs[@]}" | xargs -0 -P 2 -n 1 bash -c

#!/usr/bin/env bash
# Runs the GPU tests under a checker, since software drivers hide the races and overruns that real GPUs show.
# Usage: gpu_under_checkers.sh validation|oclgrind [TESTS], where TESTS is a Catch2 filter.
set -euo pipefail
bin=${TENON_TEST_BIN:-$(dirname "$0")/../build/bin}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export TENON_CACHE_DIR=$work/cache
tests='[gpu]~[large]~[fake]'

case $1 in
  validation)
    device=vulkan
    export VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
    if [[ ${VK_LAYER_PATH:-} ]]; then # newer layers than Debian's
      export VK_LAYER_VALIDATE_SYNC=1 VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC=1
    else
      export VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT
    fi
    # The loader says nothing of a layer that it cannot find.
    VK_LOADER_DEBUG=layer "$bin/tenon" devices >"$work/loader" 2>&1
    grep -q 'Insert instance layer.*validation' "$work/loader"
    complaint='Validation (Error|Warning)'
    ;;
  oclgrind)
    # As an ICD: under its own wrapper, a program that opens the loader itself would run on another driver.
    device=opencl
    mkdir "$work/vendors"
    find /usr/lib -name liboclgrind-rt-icd.so >"$work/vendors/oclgrind.icd"
    export OCL_ICD_VENDORS=$work/vendors TENON_TEST_GPU_NAME=Oclgrind
    export OCLGRIND_DATA_RACES=1 OCLGRIND_CHECK_API=1 OCLGRIND_MAX_WGSIZE=64 OCLGRIND_LOCAL_MEM_SIZE=16384
    # Oclgrind misreads optimised code: it has no funnel shift, and does not truncate to odd widths such as 4 bits.
    export OCLGRIND_BUILD_OPTIONS=-disable-llvm-passes
    "$bin/tenon" devices | grep 'Oclgrind.*work-groups of 64, 16 KB' >/dev/null
    complaint='Invalid (read|write)|data race|divergence|Unaligned|Oclgrind - OpenCL runtime error|OCLGRIND FATAL'
    # Oclgrind writes to a destroyed thread-local in any call that is made during exit, whoever makes it.
    # And it aborts if two queues run kernels at once.
    tests+='~[exit]~[concurrent]'
    ;;
  *)
    echo "unknown checker '$1'" >&2
    exit 2
    ;;
esac

status=0
{
  "$bin/tenon" check --device $device --tuning-seconds 0 &&
    "$bin/own-$device" "$(dirname "$0")/../examples/digits/digits.onnx" &&
    TENON_TEST_GPU=$device "$bin/tenon-tests" "${2:-$tests}"
} >"$work/log" 2>&1 || status=$?
if ((status != 0)) || grep -Eq "$complaint" "$work/log"; then
  head -n 60 "$work/log"
  exit 1
fi
grep -E '^All ' "$work/log"

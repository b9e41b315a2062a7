#!/usr/bin/env bash
# Packs the command and a report script into one folder, for a board or a machine with a GPU, but no compiler or network.
#
#   tools/pack_report.sh [--for aarch64|armv7] FOLDER [MODEL...]
#
# Copy the folder there and run its report.sh. That machine needs a C library that is no older than this one's and,
# without --for, the same kind of processor.
set -euo pipefail
target=''
if [[ ${1:-} == --for && ${2:-} =~ ^(aarch64|armv7)$ ]]; then
  target=$2
  shift 2
fi
if [[ $# == 0 || $1 == -* ]]; then
  sed -n '2,7s/^# \?//p' "$0" >&2
  exit 2
fi
mkdir -p "$1/models"
folder=$(cd "$1" && pwd)
shift
if (($# > 0)); then cp -- "$@" "$folder/models"; fi

cd "$(dirname "$0")/.."
source tools/setup.sh
install_packages "${build_packages[@]}"
if [[ $target ]]; then
  [[ $target == armv7 ]] && compiler=g++-arm-linux-gnueabihf || compiler=g++-aarch64-linux-gnu
  install_packages "$compiler"
  build_folder=build/kit-$target
  configure --toolchain "cmake/toolchains/$target.cmake" -DTENON_AS_FEW_FILES=ON -DCMAKE_EXE_LINKER_FLAGS='-static-libstdc++ -static-libgcc'
else
  install_packages libbenchmark-dev
  configure -DTENON_BUILD_BENCHMARKS=ON
  build --target tenon-portable
  mkdir -p "$folder/peers"
  cp build/bench/tenon-portable.so bench/peers/{versus_cuda,portable,turns}.py "$folder/peers"
fi
build --target tenon-cli time-ops
cp "$build_folder"/bin/{tenon,time-ops} tools/report.sh "$folder"
echo "Packed $folder. On the other machine, run its report.sh." >&2

#!/usr/bin/env bash
# Usage: run.sh onnx|tflite|darknet|npy|cache SECONDS [FLAG...], after building the `fuzz` preset.
# The seeds are the small files that the command's tests leave in build/fuzz/made: `pytest --basetemp` puts them there.
set -euo pipefail
cd "$(dirname "$0")/../../build/fuzz"
mkdir -p "corpus/$1" "faults/$1"
find made -type f -size -16k \( -name "*.${1/darknet/cfg}" -o -name "*.${1/tflite/task}" \) -exec sha1sum {} + |
  while read -r sum path; do cp "$path" "corpus/$1/$sum"; done
TENON_CACHE_DIR=$PWD/cache "bin/fuzz-$1" "corpus/$1" -max_total_time="$2" -max_len=16384 -timeout=20 \
  -malloc_limit_mb=512 -rss_limit_mb=4096 -artifact_prefix="faults/$1/" -print_final_stats=1 -verbosity=0 "${@:3}"

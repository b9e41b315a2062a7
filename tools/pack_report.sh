#!/usr/bin/env bash
# Packs the command and a report script into one folder, for a machine with a GPU but no compiler or network.
#
#   tools/pack_report.sh FOLDER [MODEL.onnx...]
#
# Copy the folder there and run its report.sh. That machine needs the same kind of processor as this one,
# and a C library that is no older.
set -euo pipefail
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
configure
build --target tenon-cli time-ops
cp build/bin/tenon build/bin/time-ops tools/report.sh "$folder"
echo "Packed $folder. On the other machine, run its report.sh." >&2

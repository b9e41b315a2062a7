#!/usr/bin/env bash
# Builds Tenon and shows it at work.
#
#   tools/demo.sh                            reads the sample line of digits
#   tools/demo.sh PICTURE                    reads your own handwritten digits
#   tools/demo.sh MODEL                      times a model, and says what ran where
#   tools/demo.sh MODEL PHOTO [FLAGS...]     classifies a photo; the flags are those of `tenon classify`
set -euo pipefail
if [[ ${1:-} == -* ]]; then
  sed -n '2,7s/^# \?//p' "$0"
  [[ $1 == -h || $1 == --help ]] && exit 0 || exit 2
fi
for file in "${@:1:2}"; do
  [[ -f $file ]] || { echo "demo.sh: there is no file '$file'" >&2 && exit 1; }
done

root=$(cd "$(dirname "$0")/.." && pwd)
build_target() (
  cd "$root"
  source tools/setup.sh
  install_packages "${build_packages[@]}"
  configure
  build --target "$1"
)

if (($# == 1)) && grep -qiE '\.(onnx|tflite|cfg|task)$' <<<"$1"; then
  build_target tenon-cli
  exec "$root/build/bin/tenon" bench "$1" --profile
fi

if (($# < 2)); then
  build_target first-demo
  "$root/build/bin/first-demo" "$root/examples/digits/digits.onnx" "${1:-$root/examples/digits/sample.png}"
  cat <<'END'

To try a model of your own, in ONNX, TFLite or Darknet:
  tools/demo.sh MODEL PHOTO      builds the command, and classifies the photo
  tools/demo.sh MODEL            builds the command, and times the model
END
  exit
fi

build_target tenon-cli
labels=${1%.*}.txt
if [[ -f $labels && $* != *--labels* ]]; then set -- "$@" --labels "$labels"; fi
exec "$root/build/bin/tenon" classify "$@"

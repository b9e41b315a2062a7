#!/usr/bin/env bash
# Builds Tenon and shows it at work.
#
#   tools/demo.sh                            reads the sample line of digits
#   tools/demo.sh PICTURE                    reads your own handwritten digits
#   tools/demo.sh MODEL PHOTO [FLAGS...]     classifies a photo; the flags are those of `tenon classify`
set -euo pipefail
if [[ ${1:-} == -* ]]; then
  sed -n '2,6s/^# \?//p' "$0"
  [[ $1 == -h || $1 == --help ]] && exit 0 || exit 2
fi
for file in "${@:1:2}"; do
  [[ -f $file ]] || { echo "demo.sh: there is no file '$file'" >&2 && exit 1; }
done

root=$(cd "$(dirname "$0")/.." && pwd)
(
  cd "$root"
  source tools/setup.sh
  install_packages "${build_packages[@]}"
  configure
  build --target tenon-cli read-digits
)

if (($# < 2)); then
  exec "$root/build/bin/read-digits" "$root/examples/digits/digits.onnx" "${1:-$root/examples/digits/sample.png}"
fi
labels=${1%.*}.txt
if [[ -f $labels && $* != *--labels* ]]; then set -- "$@" --labels "$labels"; fi
exec "$root/build/bin/tenon" classify "$@"

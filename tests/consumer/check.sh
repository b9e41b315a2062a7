#!/usr/bin/env bash
# Gets Tenon in one of the ways that users do, and runs a model with it, outside the checkout. Needs build/.
# Usage: check.sh install|cpack|pkg-config|fetch|subdirectory|bundle [compiled|tenon|precompiled]
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
way=$1 form=${2:-compiled}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$root"/tests/consumer/{main.cpp,CMakeLists.txt} "$work"
cd "$work"

with_cmake() {
  cmake -S . -B build -G Ninja --log-level=WARNING -DFORM="$form" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "$@" >/dev/null
  if sed 's/-Winvalid-pch//' build/compile_commands.json | grep -E '"command": .* -(W|O|m|f).* -c [^ ]*/main\.cpp'; then
    echo "Tenon's flags have leaked into the program's" >&2
    exit 1
  fi
  cmake --build build >log 2>&1 || { cat log && exit 1; }
  cp build/consumer .
}

# Whatever is installed must still work after it has been moved.
install_and_move() {
  cmake --install "$root/build" --prefix "$work/first" >/dev/null
  mv first prefix
}
unpack() {
  mkdir prefix
  tar -xzf "$1" -C prefix --strip-components 1
}

case $way in
  install)
    install_and_move
    with_cmake -DCMAKE_PREFIX_PATH="$work/prefix"
    ;;
  cpack)
    cpack --config "$root/build/CPackConfig.cmake" -B "$work" >/dev/null
    unpack tenon-*.tar.gz
    prefix/bin/tenon --version
    with_cmake -DCMAKE_PREFIX_PATH="$work/prefix"
    ;;
  pkg-config)
    install_and_move
    folder=$(dirname "$(find prefix -name tenon.pc)")
    read -ra flags < <(PKG_CONFIG_PATH=$folder pkg-config --cflags --libs "${form/compiled/tenon-compiled}")
    g++ -std=c++17 -DTENON_ALLOW_UNOPTIMIZED main.cpp "${flags[@]}" -o consumer
    ;;
  fetch) with_cmake -DTENON_URL="file://$root" -DTENON_REVISION="$(git -C "$root" rev-parse HEAD)" ;;
  subdirectory) with_cmake -DTENON_FOLDER="$root" ;;
  bundle)
    cmake --build "$root/build" --target tenon-bundle >/dev/null
    unpack "$root"/build/tenon-*-headers.tar.gz
    for name in xsimd protozero flatbuffers opencl vulkan; do grep -rqi copyright "prefix/licenses/$name"; done
    g++ -std=c++17 -O2 -s -Iprefix/include -MD -MF headers main.cpp -o consumer -pthread -ldl
    if grep -E '/usr/include/(xsimd|protozero|flatbuffers|CL|vulkan|vk_video)/' headers; then
      echo "the bundle lacks those headers" >&2
      exit 1
    fi
    echo "a header-only program that runs any model takes $(stat -c %s consumer) bytes, and compiled in $SECONDS s"
    ;;
  *)
    echo "unknown way '$way'" >&2
    exit 2
    ;;
esac
./consumer "$root/examples/digits/digits.onnx" | grep -x 'Read: 1'

#!/usr/bin/env bash
# Builds everything, and runs the library's and the command's tests. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

install_packages "${build_packages[@]}" catch2 python3-venv
use_python -r tests/requirements.txt
configure -DTENON_BUILD_TESTS=ON "$@"
build
build/bin/tenon-tests
pytest

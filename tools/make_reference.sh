#!/usr/bin/env bash
# Writes the reference to build/reference/index.html. It fails if anything public has no comment.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

install_packages doxygen python3
mkdir -p build
doxygen docs/reference/Doxyfile

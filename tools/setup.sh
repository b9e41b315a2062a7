# shellcheck shell=bash
# What the other scripts share. They source it from the repository's root.

# shellcheck disable=SC2034
build_packages=(g++ cmake ninja-build git libxsimd-dev libprotozero-dev libflatbuffers-dev opencl-c-headers
  libvulkan-dev libcli11-dev libstb-dev nlohmann-json3-dev)

# Installs those of the Debian or Ubuntu packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. It needs the equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Makes build/venv, installs into it with these arguments for pip, and puts it first on the path.
# It imports Tenon's package from build/python, as that is being worked on.
use_python() {
  [[ -x build/venv/bin/pip ]] || python3 -m venv build/venv
  echo "$PWD/build/python" >"$(echo build/venv/lib/python*/site-packages)/tenon.pth"
  build/venv/bin/pip install --quiet --disable-pip-version-check "$@"
  PATH=$PWD/build/venv/bin:$PATH
}

build_folder=build

# Configures that folder with these arguments. A folder that is already there keeps its generator.
configure() {
  local generator=()
  [[ -f $build_folder/CMakeCache.txt ]] || ! command -v ninja >/dev/null || generator=(-G Ninja)
  cmake -S . -B "$build_folder" "${generator[@]}" --log-level=WARNING "$@" >&2
}

# One compiler for each core, or for each gigabyte of memory if that is fewer.
build() {
  local jobs gigabytes
  jobs=$(getconf _NPROCESSORS_ONLN)
  gigabytes=$(awk '/^MemTotal/ { print int($2 / 1000000) }' /proc/meminfo 2>/dev/null || echo "$jobs")
  cmake --build "$build_folder" --parallel $((gigabytes < 1 ? 1 : gigabytes < jobs ? gigabytes : jobs)) "$@" >&2
}

# What the run scripts share: installing packages and building. Source it from bash.
# CLFUSE_BUILD_DIR moves the build trees, and CMAKE_BUILD_PARALLEL_LEVEL limits the jobs.
# shellcheck shell=bash

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build_root=$(realpath --canonicalize-missing "${CLFUSE_BUILD_DIR:-$root/build}")
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
# shellcheck disable=SC2034 # Read by the scripts that source this one.
benchmark_packages=(libbenchmark-dev libclblast-dev libeigen3-dev libopenblas-dev
  libviennacl-dev nlohmann-json3-dev python3)
# shellcheck disable=SC2034
test_packages=(catch2 libclblast-dev libdlpack-dev libeigen3-dev locales nlohmann-json3-dev)
# shellcheck disable=SC2034
onnx_packages=(libonnx-dev libprotobuf-dev nlohmann-json3-dev)

# Installs those of the given Debian or Ubuntu packages that are missing.
install_missing() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here. Assuming that these are installed: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes --no-install-recommends "${missing[@]}" >&2
}

# Installs what any clfuse program needs, and the given packages. PoCL runs kernels on the CPU.
install_packages() {
  # Make is for the commands in the manual, which use CMake's default.
  install_missing g++ cmake make ninja-build ocl-icd-opencl-dev opencl-clhpp-headers \
    pocl-opencl-icd "$@"
  # Ubuntu 22.04 defaults to GCC 11.
  if [[ -z ${CXX:-} ]] && (($(g++ -dumpversion | cut -d. -f1) < 12)); then
    install_missing g++-12
    export CXX=g++-12
  fi
}

# [project=FOLDER] configure TREE [CMAKE_OPTION...]
configure() {
  cmake -S "${project:-$root}" -B "$build_root/$1" -G Ninja --log-level=WARNING \
    -DCLFUSE_TEST_CACHE="$build_root/cache" --no-warn-unused-cli "${@:2}" >&2
}

# build TREE [CMAKE_BUILD_OPTION...]
build() {
  cmake --build "$build_root/$1" --parallel "$jobs" "${@:2}" >&2
}

# run_tests TREE [CTEST_OPTION...]
run_tests() {
  ctest --test-dir "$build_root/$1" --parallel "$jobs" --output-on-failure --no-tests=error "${@:2}"
}

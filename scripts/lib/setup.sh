# Installing and building, shared by the scripts. Sourcing this moves to the repository's root.
# shellcheck shell=bash

set -euo pipefail
CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/../.."
source scripts/lib/packages.sh

BUILD=$PWD/build/release
DEPS=$PWD/build/deps
# The distribution's Python is the one that python3-venv equips.
PYTHON=$(PATH=/usr/bin:$PATH command -v python3 || echo /usr/bin/python3)

say() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
  say "$@"
  exit 1
}

have() {
  command -v "$1" >/dev/null
}

# Prints the comment that opens the calling script.
usage() {
  sed -n '2,/^$/s/^# \?//p' "scripts/${0##*/}"
}

# install_packages PACKAGE...: installs those that are missing, and never removes one.
install_packages() {
  if ! have apt-get; then
    say "this is not Debian or Ubuntu, so no package is installed; it needs the likes of: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
  if ((EUID != 0)); then
    have sudo || die "sudo is missing. As root, run: apt-get install ${missing[*]}"
    apt=(sudo "${apt[@]}")
  fi
  say "installing with apt-get: ${missing[*]}"
  # One broken third-party source fails the update, yet leaves the lists that are needed here.
  "${apt[@]}" update || say "apt-get update failed; trying the package lists as they are"
  "${apt[@]}" install -y --no-install-recommends --no-remove "${missing[@]}" ||
    die "apt-get could not install: ${missing[*]}"
}

# install_if_offered PACKAGE...: like install_packages, but fails where that would end the script.
install_if_offered() {
  (install_packages "$@")
}

# is_installed FOLDER PIN...: whether an install of just these pins into just this place finished.
is_installed() {
  [[ -f $1/.installed && $(<"$1/.installed") == "$*" ]]
}

mark_installed() {
  echo "$*" >"$1/.installed"
}

# install_from_conda FOLDER PIN...: makes FOLDER an environment that holds those packages.
install_from_conda() {
  is_installed "$@" || { create_conda_environment "$@" && mark_installed "$@"; }
}

# install_wheels FOLDER PIN...: makes FOLDER a virtual environment that holds the wheels.
install_wheels() {
  is_installed "$@" && return
  local folder=$1 pins=("${@:2}")
  install_packages "${PIP_PACKAGES[@]}"
  say "installing with pip into ${folder#"$PWD/"}: ${pins[*]}"
  "$PYTHON" -m venv --clear "$folder" &&
    "$folder/bin/python" -m pip install -q --disable-pip-version-check --only-binary :all: \
      "${pins[@]}" &&
    mark_installed "$@"
}

# create_conda_environment FOLDER PIN...: makes FOLDER anew from conda-forge, or says why it cannot.
create_conda_environment() {
  local folder=$1 pins=("${@:2}") conda
  if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
    say "no micromamba, mamba or conda is on PATH to install from conda-forge: ${pins[*]}"
    return 1
  fi
  say "installing with ${conda##*/} into ${folder#"$PWD/"}: ${pins[*]}"
  rm -rf "$folder"
  "$conda" create -y -q -p "$folder" --override-channels -c conda-forge "${pins[@]}"
}

is_cuda_13() {
  [[ -x $1/bin/nvcc ]] && grep -qsE '^#define CUDA_VERSION 13[0-9]{3}\b' "$1/include/cuda.h"
}

# Sets CUDA_ROOT to the machine's CUDA 13 toolkit, or else to one made of NVIDIA's wheels.
provide_cuda() {
  local on_path=''
  have nvcc && on_path=$(dirname "$(dirname "$(realpath "$(command -v nvcc)")")")
  for CUDA_ROOT in "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda "$on_path"; do
    [[ -n $CUDA_ROOT ]] && is_cuda_13 "$CUDA_ROOT" && return
  done
  CUDA_ROOT=''
  is_installed "$DEPS/cuda" "${CUDA_WHEELS[@]}" ||
    say "no CUDA 13 toolkit found; NVIDIA's wheels, under NVIDIA's licence, will stand in"
  install_wheels "$DEPS/cuda" "${CUDA_WHEELS[@]}" || return
  local roots=("$DEPS"/cuda/lib/python3*/site-packages/nvidia/cu13)
  CUDA_ROOT=${roots[0]}
}

# Sets NVML_INCLUDE to a folder that holds nvml.h, after provide_cuda.
provide_nvml() {
  local folders=("$CUDA_ROOT/include")
  if [[ ! -f ${folders[0]}/nvml.h ]]; then
    install_wheels "$DEPS/nvml" "$NVML_WHEEL" || return
    folders=("$DEPS"/nvml/lib/python3*/site-packages/nvidia/cu13/include)
  fi
  NVML_INCLUDE=${folders[0]}
}

# Sets NCCL_INCLUDE to a folder that holds nccl.h, after provide_cuda.
provide_nccl() {
  local folders=("$CUDA_ROOT/include")
  if [[ ! -f ${folders[0]}/nccl.h ]]; then
    install_wheels "$DEPS/nccl" "$NCCL_WHEEL" || return
    folders=("$DEPS"/nccl/lib/python3*/site-packages/nvidia/nccl/include)
  fi
  NCCL_INCLUDE=${folders[0]}
}

# Sets RMM_PACKAGES to a folder that holds RMM's wheels.
provide_rmm() {
  install_wheels "$DEPS/rmm" "${RMM_WHEELS[@]}" || return
  local folders=("$DEPS"/rmm/lib/python3*/site-packages)
  RMM_PACKAGES=${folders[0]}
}

# Sets PROMTOOL to that program, or says why it cannot and fails.
# shellcheck disable=SC2034
provide_promtool() {
  local prefix=$DEPS/prometheus
  PROMTOOL=''
  install_from_conda "$prefix" "$PROMETHEUS_PACKAGE" || return
  PROMTOOL=$prefix/bin/promtool
}

# Sets REAL_DRIVER to the folder of NVIDIA's libcuda.so.1, or says why it cannot and fails.
# shellcheck disable=SC2034
provide_real_driver() {
  local prefix=$DEPS/cuda-compat
  REAL_DRIVER=''
  if ! is_installed "$prefix" "$REAL_DRIVER_PACKAGE"; then
    create_conda_environment "$prefix" "$REAL_DRIVER_PACKAGE" || return
    if [[ ! -e $prefix/cuda-compat/libcuda.so.1 ]]; then
      say "$REAL_DRIVER_PACKAGE has no cuda-compat/libcuda.so.1"
      return 1
    fi
    mark_installed "$prefix" "$REAL_DRIVER_PACKAGE"
  fi
  REAL_DRIVER=$prefix/cuda-compat
}

# Sets FRAMEWORKS_PYTHON to a Python that has CPU PyTorch, or says why it cannot and fails.
# shellcheck disable=SC2034
provide_frameworks() {
  local prefix=$DEPS/frameworks pins=("${FRAMEWORK_CONDA_PACKAGES[@]}" "${FRAMEWORK_WHEELS[@]}")
  FRAMEWORKS_PYTHON=''
  if ! is_installed "$prefix" "${pins[@]}"; then
    create_conda_environment "$prefix" "${FRAMEWORK_CONDA_PACKAGES[@]}" || return
    say "installing with pip into ${prefix#"$PWD/"}: ${FRAMEWORK_WHEELS[*]}"
    "$prefix/bin/python" -s -m pip install -q --disable-pip-version-check --only-binary :all: \
      --root-user-action ignore "${FRAMEWORK_WHEELS[@]}" || return
    mark_installed "$prefix" "${pins[@]}"
  fi
  FRAMEWORKS_PYTHON=$prefix/bin/python
}

# Gets the vendors' headers for a build that is to serve every device, or ends the script.
provide_all_headers() {
  install_packages "${BUILD_PACKAGES[@]}" "${HIP_PACKAGES[@]}"
  provide_cuda || die "could not get CUDA 13; install the toolkit, or set CUDA_HOME to it"
  provide_nvml || die "could not get nvml.h"
  provide_nccl || die "could not get nccl.h"
}

# configure_foreign [CMAKE_OPTION...], after provide_all_headers, for a compiler that has a C library
# of its own. The rest of /usr/include must stay out of its sight.
configure_foreign() {
  local headers=$BUILD/vendor-headers
  mkdir -p "$headers"
  ln -sfn -t "$headers" /usr/include/{CL,hip}
  configure -B "$BUILD" -DGPUOPT_OPENCL_INCLUDE_DIR="$headers" -DGPUOPT_HIP_INCLUDE_DIR="$headers" "$@"
}

# configure [CMAKE_OPTION...], after provide_cuda.
# shellcheck disable=SC2120
configure() {
  local generator=()
  # CMake refuses to change the generator of a folder that was configured by hand.
  [[ -f $BUILD/CMakeCache.txt ]] || generator=(-G Ninja)
  cmake --preset release "${generator[@]}" -DGPUOPT_CUDA_ROOT="$CUDA_ROOT" \
    ${NVML_INCLUDE:+"-DGPUOPT_NVML_INCLUDE_DIR=$NVML_INCLUDE"} \
    ${NCCL_INCLUDE:+"-DGPUOPT_NCCL_INCLUDE_DIR=$NCCL_INCLUDE"} \
    ${RMM_PACKAGES:+"-DGPUOPT_RMM_PACKAGES=$RMM_PACKAGES"} "$@"
}

# scenario_programs BUILD_FOLDER: prints the names of the CUDA test programs that a GPU can run.
scenario_programs() {
  sed 's/-static$//' "$1/tests/hardware/static_programs.txt"
}

# build TARGET...
build() {
  cmake --build "$BUILD" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "$@"
}

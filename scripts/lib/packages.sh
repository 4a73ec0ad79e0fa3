# Everything that the scripts install. Distribution packages go by their Debian and Ubuntu names.
# shellcheck shell=bash disable=SC2034

# Enough for `cmake --preset release && cmake --build --preset release`.
BUILD_PACKAGES=(
  catch2 cmake g++ libcli11-dev libdw-dev libelf-dev libfmt-dev liblz4-dev libspdlog-dev
  libunwind-dev libxxhash-dev libzstd-dev ninja-build nlohmann-json3-dev ocl-icd-opencl-dev
  opencl-headers pkg-config python3 zlib1g-dev
)

# An OpenCL device for a machine without a GPU.
POCL_PACKAGES=(pocl-opencl-icd)

# AMD's headers and runtime, and its compiler. Not every distribution has them.
HIP_PACKAGES=(libamdhip64-dev)
HIPCC_PACKAGES=(hipcc)

BUNDLE_PACKAGES=(binutils patchelf)

# What CPack needs to work out a .deb's dependencies.
DEB_PACKAGES=(dpkg-dev file)

# From conda-forge: a compiler and libraries for a tarball that runs on glibc 2.28.
OLDEST_GLIBC=2.28
PORTABLE_CONDA_PACKAGES=(
  gxx_linux-64=12 "sysroot_linux-64=$OLDEST_GLIBC" cli11=2.3 elfutils fmt=9 libunwind=1.6 lz4-c
  nlohmann_json spdlog=1.11 bzip2 xxhash xz zlib zstd
)

AARCH64_PACKAGES=(g++-aarch64-linux-gnu qemu-user)

TEST_PACKAGES=(
  "${POCL_PACKAGES[@]}" "${BUNDLE_PACKAGES[@]}" "${DEB_PACKAGES[@]}" groff-base procps zsh
  clblast-tests clpeak libbenchmark-dev python3-jsonschema python3-numpy python3-opencv python3-pyopencl
  python3-pytest strace
)

# Programs that write checkpoints in formats of their own.
SIMULATION_PACKAGES=(gromacs lammps)

# Real launchers. The tests start their own daemons, each in a network namespace.
CLUSTER_PACKAGES=(iproute2 munge openmpi-bin slurm-client slurmctld slurmd)

# A browser, to open the report's page.
BROWSER_PACKAGES=(chromium)

LINT_PACKAGES=(clang-format clang-tidy git shellcheck)

# What pip needs, to install the wheels below into the build folder.
PIP_PACKAGES=(ca-certificates python3-venv)

# NVIDIA's own wheels of CUDA 13.0, for a machine without that toolkit.
CUDA_WHEELS=(
  nvidia-cuda-cccl==13.0.85 nvidia-cuda-crt==13.0.88 nvidia-cuda-cupti==13.0.85
  nvidia-cuda-nvcc==13.0.88 nvidia-cuda-profiler-api==13.0.85 nvidia-cuda-runtime==13.0.96
  nvidia-nvml-dev==13.0.87 nvidia-nvtx==13.0.85 nvidia-nvvm==13.0.88
)

# The header for NVIDIA's sensors, which a toolkit may lack.
NVML_WHEEL=nvidia-nvml-dev==13.0.87

# NCCL's header and library, likewise.
NCCL_WHEEL=nvidia-nccl-cu13==2.28.9

# A Python client of the CUDA driver. These versions need Python 3.11 or later.
NUMBA_WHEELS=(
  cuda-bindings==13.5.1 cuda-core==1.3.1 cuda-pathfinder==1.10.2 llvmlite==0.50.0 numba==0.68.1
  numba-cuda==0.30.4 numpy==2.4.6 nvidia-cuda-cccl==13.0.85 nvidia-cuda-nvrtc==13.0.88
  nvidia-cuda-runtime==13.0.96 nvidia-nvjitlink==13.0.88 nvidia-nvvm==13.0.88
)

# The pool that gpuopt's is timed against.
RMM_WHEELS=(librmm-cu13==25.10.0 rapids-logger==0.1.19)

# A client for the benchmarks alone.
BENCH_PACKAGES=(ffmpeg)

LINT_WHEELS=(mypy==2.5.0 ruff==0.17.8)

# From conda-forge: NVIDIA's real libcuda.so.1, which loads without a GPU.
REAL_DRIVER_PACKAGE=cuda-compat=13.2

# From conda-forge, for promtool alone. Debian's would start a server.
PROMETHEUS_PACKAGE=prometheus=2.34

# Frameworks that write checkpoints. PyTorch comes from conda-forge, because PyPI's build brings
# several GiB of CUDA libraries; the wheels go into the same environment.
FRAMEWORK_CONDA_PACKAGES=(python=3.13 pytorch-cpu=2.14.1 pip)
FRAMEWORK_WHEELS=(
  accelerate==1.16.0 h5py==3.16.0 jax==0.10.2 lightning==2.6.6 numpy==2.4.6
  orbax-checkpoint==0.12.13 pillow==13.0.0 safetensors==0.8.0 tensorboard==2.22.0
  transformers==5.27.1
)

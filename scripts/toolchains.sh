#!/bin/sh
# Installs real compilers and headers into a cache, and prints the cache's path. No GPU is needed.
# It is safe to run again.
#
#   scripts/toolchains.sh NAME...
#
#   cuda-V     a toolkit from conda-forge, in conda's layout, such as cuda-12.4 (about 400 MB)
#   classic-V  the same toolkit in the classic layout of /usr/local/cuda, which clang needs
#   lean-V     the same compilers with a very short cuda_runtime.h, for quick tests (CUDA 12 only)
#   nvrtc-V    NVRTC, nvJitLink and their headers from conda-forge, such as nvrtc-13.2 (about 250 MB)
#   numba, triton   those packages from PyPI, each in a virtual environment (about 1 GB each).
#              numba comes with CuPy, the wheels of CUDA 12.4, and nvJitLink 12.9.
#   cutlass, eigen, boost, amrex   headers from conda-forge, in NAME/include
#   compute-sanitizer   that tool of CUDA 13.0, from conda-forge
#   gridtools  headers from PyPI, in gridtools/include
#   debian     clang 15 and 19, LLVM's tools, gcc's offload compiler, gfortran and build tools.
#              They come from Debian 12 and go into the system, which needs root.
#   slurm      Slurm and munge, in the same way
#   cvise, shellcheck   those programs, in the same way
#   hip        hipcc 5.2 with ROCm's headers and device libraries, from Debian
#   flang      flang 22, from Debian (1.2 GB)
#   sycl       Intel's icpx in sycl/bin, from conda-forge (3.4 GB), and ocloc from Debian
#   gcc-amdgcn gcc's offload compiler for AMD GPUs, unpacked in gcc-amdgcn
#   arm        Rust and gcc for 64-bit Arm, NVIDIA's ptxas for it, and a kernel and an emulator to run them
#   tests      all that the tests of CI need
#   nightly    what the nightly tests need besides
#
# The cache is $TC, by default ~/.cache/offrepro/toolchains.
set -eu
TC=${TC:-${XDG_CACHE_HOME:-$HOME/.cache}/offrepro/toolchains}
mkdir -p "$TC"
TC=$(cd "$TC" && pwd)
export TC

# install_from_conda NAME PROOF ARGUMENT...
# PROOF is a file that only a finished installation has. The arguments go to `conda create`.
install_from_conda() {
  prefix=$TC/$1
  proof=$2
  shift 2
  if [ -e "$prefix/$proof" ]; then
    return
  fi
  if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "error: micromamba, mamba or conda is needed to fetch ${prefix##*/}; install one and put it on PATH" >&2
    exit 2
  fi
  echo "fetching ${prefix##*/} into $TC" >&2
  "$conda" create -q -y -p "$prefix" --override-channels -c conda-forge "$@" >&2
}

install_from_debian() {
  if dpkg -s "$@" >/dev/null 2>&1; then
    return
  fi
  echo "installing $*" >&2
  apt-get update -qq >&2
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends --no-upgrade "$@" >&2
}

# unpack_from_debian NAME PACKAGE...
# Puts the files of packages into the cache, for those that would change the system's own programs.
unpack_from_debian() {
  folder=$TC/$1
  shift
  if [ -d "$folder" ]; then
    return
  fi
  echo "unpacking $* into $TC" >&2
  apt-get update -qq >&2
  rm -rf "$folder.part"
  mkdir "$folder.part"
  (cd "$folder.part" && apt-get download -qq "$@" >&2)
  for package in "$folder.part"/*.deb; do
    dpkg -x "$package" "$folder.part"
    rm "$package"
  done
  mv "$folder.part" "$folder"
}

# Installed in the system, this package would make every `gcc -fopenmp` build for AMD's GPUs too.
install_gcc_amdgcn() {
  install_from_debian amdgcn-tools
  unpack_from_debian gcc-amdgcn gcc-12-offload-amdgcn
  ln -sfn /usr/amdgcn-amdhsa "$TC/gcc-amdgcn/usr/amdgcn-amdhsa"
}

install_arm() {
  install_from_conda rust-aarch64 bin/cargo --no-deps rust=1.94.0 "rust-std-$(uname -m)-unknown-linux-gnu=1.94.0" \
    rust-std-aarch64-unknown-linux-gnu=1.94.0
  # The libraries are those that qemu needs. Its own package may conflict with a newer qemu-utils.
  install_from_debian gcc-aarch64-linux-gnu libc6-dev-arm64-cross cpio libaio1 libbpf1 libcapstone4 libfdt1 libfuse3-3 \
    libglib2.0-0 libibverbs1 libjpeg62-turbo libnuma1 libpixman-1-0 libpmem1 libpng16-16 librdmacm1 libslirp0 liburing2 \
    libvdeplug2
  unpack_from_debian arm qemu-system-arm debian-installer-12-netboot-arm64
  if [ ! -d "$TC/arm/nvidia" ]; then
    python3 -m pip install -q --no-deps --only-binary :all: --platform manylinux2014_aarch64 --target "$TC/arm" \
      nvidia-cuda-nvcc-cu12==12.4.131 >&2
  fi
}

install_cuda() {
  install_from_conda "cuda-$1" bin/nvcc "cuda-version=$1" cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static cuda-cccl
}

install_gridtools() {
  if [ -e "$TC/gridtools/include/gridtools" ]; then
    return
  fi
  echo "fetching gridtools into $TC" >&2
  python3 -m pip install -q --no-deps --target "$TC/gridtools" gridtools-cpp==2.3.9 >&2
  ln -sfn gridtools_cpp/data/include "$TC/gridtools/include"
}

# install_from_pypi NAME REQUIREMENT...
install_from_pypi() {
  folder=$TC/$1
  shift
  if [ -d "$folder" ]; then
    return
  fi
  echo "fetching ${folder##*/} into $TC" >&2
  rm -rf "$folder.part"
  python3 -m venv --without-pip "$folder.part"
  python3 -m pip --python "$folder.part/bin/python" install -q --no-compile "$@" >&2
  mv "$folder.part" "$folder"
}

# link_toolkit VERSION ROOT
# Lays out cuda-VERSION under ROOT as NVIDIA's installer would. Each header is a link of its own, so
# that the caller can replace some. Sets $target to the folder that holds the real ones.
link_toolkit() {
  conda=$TC/cuda-$1
  root=$2
  target=$conda/targets/$(uname -m | sed 's/aarch64/sbsa/')-linux
  mkdir -p "$root/bin"
  for tool in nvcc ptxas nvlink fatbinary bin2c cudafe++ crt; do
    ln -sfn "$conda/bin/$tool" "$root/bin/$tool"
  done
  # nvcc reads the profile beside the path that started it.
  cat >"$root/bin/nvcc.profile" <<'END'
TOP = $(_HERE_)/..
CICC_PATH = $(TOP)/nvvm/bin
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
PATH += $(TOP)/nvvm/bin:$(_HERE_):
INCLUDES += "-I$(TOP)/include" $(_SPACE_)
SYSTEM_INCLUDES += "-isystem" "$(TOP)/include/cccl" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/lib64/stubs" "-L$(TOP)/lib64"
END
  rm -rf "$root/include"
  mkdir "$root/include"
  ln -s "$target"/include/* "$root/include"
  ln -sfn "$target/lib" "$root/lib64"
  ln -sfn "$conda/nvvm" "$root/nvvm"
}

install_classic() {
  install_cuda "$1"
  root=$TC/classic-$1
  if [ -e "$root/include/texture_fetch_functions.h" ] && [ ! -L "$root/include" ]; then
    return
  fi
  link_toolkit "$1" "$root"
  # clang's wrapper includes a header of cuRAND. clang 15 also wants a template and a header that
  # CUDA 12 removed.
  rm "$root/include/texture_types.h"
  cat >"$root/include/texture_types.h" <<END
#include "$target/include/texture_types.h"
#if defined(__CUDA__) && __clang_major__ < 16
template <class, int, enum cudaTextureReadMode> struct texture;
#endif
END
  touch "$root/include/curand_mtgp32_kernel.h" "$root/include/texture_fetch_functions.h"
}

# nvcc includes cuda_runtime.h in every file, and spends most of a small compile on its 200,000
# tokens. This one declares only the keywords, the thread indices and what a launch needs.
install_lean() {
  install_cuda "$1"
  root=$TC/lean-$1
  if [ -f "$root/include/cuda_runtime.h" ] && [ ! -L "$root/include/cuda_runtime.h" ]; then
    return
  fi
  link_toolkit "$1" "$root"
  # The host stub that nvcc writes would bring the mathematical functions back through this header.
  rm "$root/include/crt" "$root/include/cuda_runtime.h"
  mkdir "$root/include/crt"
  ln -s "$target"/include/crt/* "$root/include/crt"
  rm "$root/include/crt/common_functions.h"
  touch "$root/include/crt/common_functions.h"
  cat >"$root/include/cuda_runtime.h" <<'END'
#pragma once
#define __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__
#include "builtin_types.h"
#include "device_launch_parameters.h"
extern "C" __host__ __device__ unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, cudaStream_t = 0);
#ifdef __CUDACC_EXTENDED_LAMBDA__
#include <utility>
struct __device_builtin__ __nv_lambda_preheader_injection {};
#endif
extern "C" void exit(int) throw();
extern "C" cudaError_t cudaLaunchKernel(const void *, dim3, dim3, void **, size_t, cudaStream_t);
template <class Kernel>
cudaError_t cudaLaunchKernel(Kernel *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, cudaStream_t stream) {
  return cudaLaunchKernel((const void *)kernel, grid, block, arguments, shared, stream);
}
END
}

for name in "$@"; do
  case $name in
  tests)
    "$0" debian slurm classic-12.0 classic-12.2 classic-12.4 classic-12.9 classic-13.2 \
      lean-12.0 lean-12.2 lean-12.4 nvrtc-12.9 nvrtc-13.2 cutlass eigen boost >/dev/null
    ;;
  nightly) "$0" hip flang sycl gcc-amdgcn numba triton >/dev/null ;;
  cuda-*) install_cuda "${name#cuda-}" ;;
  classic-*) install_classic "${name#classic-}" ;;
  lean-*) install_lean "${name#lean-}" ;;
  nvrtc-*) install_from_conda "$name" lib/libnvJitLink.so "cuda-version=${name#nvrtc-}" cuda-nvrtc-dev libnvjitlink-dev ;;
  numba)
    install_from_pypi numba 'numba-cuda[cu12]==0.30.*' 'cupy-cuda12x==14.3.*' 'cuda-toolkit==12.4.*' \
      'nvidia-nvjitlink-cu12==12.9.*'
    ;;
  triton) install_from_pypi triton 'triton==3.9.*' numpy ;;
  debian)
    install_from_debian clang-15 clang-tools-15 libomp-15-dev lld-15 llvm-15 clang-19 clang-tools-19 llvm-19 \
      libclang-rt-19-dev g++ gcc-12-offload-nvptx gfortran lld-19 make cmake ninja-build
    ;;
  slurm) install_from_debian slurmctld slurmd slurm-client munge ;;
  hip) install_from_debian hipcc ;;
  flang) install_from_debian flang-22 llvm-22 ;;
  sycl)
    install_from_debian intel-opencl-icd
    install_from_conda sycl bin/icpx dpcpp_linux-64=2025.3
    ;;
  gcc-amdgcn) install_gcc_amdgcn ;;
  arm) install_arm ;;
  cvise | shellcheck) install_from_debian "$name" ;;
  cutlass) install_from_conda cutlass include/cute --no-deps cutlass=3.8.0 ;;
  eigen) install_from_conda eigen include/eigen3 --no-deps eigen=3.4.0 ;;
  boost) install_from_conda boost include/boost --no-deps libboost-headers=1.84.0 ;;
  # In a CUDA build, AMReX's headers include those of cuRAND.
  amrex) install_from_conda amrex include/AMReX.H --no-deps 'amrex=24.09=nompi*' libcurand-dev=10.3.2.106 ;;
  compute-sanitizer) install_from_conda compute-sanitizer bin/compute-sanitizer --no-deps cuda-sanitizer-api=13.0 ;;
  gridtools) install_gridtools ;;
  *)
    echo "error: unknown toolchain '$name'; the names are listed in $0" >&2
    exit 2
    ;;
  esac
done
printf '%s\n' "$TC"

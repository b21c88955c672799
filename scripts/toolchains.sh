#!/bin/sh
# Installs real compilers and headers from conda-forge into a cache, and prints the cache's path.
# No GPU is needed. Safe to run again.
#
#   scripts/toolchains.sh NAME...
#
#   cuda-V    a toolkit in conda's layout, such as cuda-12.4 (about 400 MB)
#   classic-V the same toolkit in the classic layout of /usr/local/cuda, fit for clang
#   cutlass   eigen   boost    headers, in NAME/include
#   debian    clang 15 and 19, LLVM's tools, gcc's offload compiler, gfortran and build tools, from
#             Debian 12 into the system, which needs root
#   slurm     Slurm and munge, in the same way
#
# The cache is $TC, by default ~/.cache/offrepro/toolchains.
set -eu
TC=${TC:-${XDG_CACHE_HOME:-$HOME/.cache}/offrepro/toolchains}
mkdir -p "$TC"
TC=$(cd "$TC" && pwd)

# The second argument is a file that only a finished installation has.
install() {
  prefix=$TC/$1 proof=$2
  shift 2
  [ -e "$prefix/$proof" ] && return
  conda=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "error: micromamba, mamba or conda is needed to fetch ${prefix##*/}; install one and put it on PATH" >&2
    exit 2
  }
  echo "fetching ${prefix##*/} into $TC" >&2
  "$conda" create -q -y -p "$prefix" --override-channels -c conda-forge "$@" >&2
}

install_cuda() {
  install "cuda-$1" bin/nvcc "cuda-version=$1" cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static cuda-cccl
}

link_classic_layout() {
  conda=$TC/cuda-$1 root=$TC/classic-$1
  [ -e "$root/include/texture_fetch_functions.h" ] && [ ! -L "$root/include" ] && return
  target=$conda/targets/$(uname -m | sed 's/aarch64/sbsa/')-linux
  mkdir -p "$root/bin"
  for tool in nvcc ptxas nvlink fatbinary bin2c cudafe++ crt; do ln -sfn "$conda/bin/$tool" "$root/bin/$tool"; done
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
  # clang's wrapper includes a header of cuRAND; clang 15 also wants a template and a header that CUDA 12 removed.
  rm "$root/include/texture_types.h"
  cat >"$root/include/texture_types.h" <<END
#include "$target/include/texture_types.h"
#if defined(__CUDA__) && __clang_major__ < 16
template <class, int, enum cudaTextureReadMode> struct texture;
#endif
END
  touch "$root/include/curand_mtgp32_kernel.h" "$root/include/texture_fetch_functions.h"
}

install_packages() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  echo "installing $*" >&2
  apt-get update -qq >&2
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >&2
}

for name in "$@"; do
  case $name in
  cuda-*) install_cuda "${name#cuda-}" ;;
  classic-*) install_cuda "${name#classic-}" && link_classic_layout "${name#classic-}" ;;
  debian)
    install_packages clang-15 clang-tools-15 libomp-15-dev lld-15 llvm-15 clang-19 clang-tools-19 llvm-19 \
      g++ gcc-12-offload-nvptx gfortran lld-19 make cmake ninja-build
    ;;
  slurm) install_packages slurmctld slurmd slurm-client munge ;;
  cutlass) install cutlass include/cute --no-deps cutlass=3.8.0 ;;
  eigen) install eigen include/eigen3 --no-deps eigen=3.4.0 ;;
  boost) install boost include/boost --no-deps libboost-headers=1.84.0 ;;
  *) echo "error: unknown toolchain '$name'; the names are listed in $0" >&2 && exit 2 ;;
  esac
done
printf '%s\n' "$TC"

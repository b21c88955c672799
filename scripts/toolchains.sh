#!/bin/sh
# Installs real compilers and headers from conda-forge into a cache, and prints the cache's path.
# No GPU and no root is needed. Safe to run again.
#
#   scripts/toolchains.sh NAME...
#
#   cuda-V    a toolkit in conda's layout, such as cuda-12.4 (about 400 MB)
#   classic-V the same toolkit in the classic layout of /usr/local/cuda
#   cutlass   eigen   boost    headers, in NAME/include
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
  [ -e "$root/nvvm" ] && return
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
  ln -sfn "$target/include" "$root/include"
  ln -sfn "$target/lib" "$root/lib64"
  ln -sfn "$conda/nvvm" "$root/nvvm"
}

for name in "$@"; do
  case $name in
  cuda-*) install_cuda "${name#cuda-}" ;;
  classic-*) install_cuda "${name#classic-}" && link_classic_layout "${name#classic-}" ;;
  cutlass) install cutlass include/cute --no-deps cutlass=3.8.0 ;;
  eigen) install eigen include/eigen3 --no-deps eigen=3.4.0 ;;
  boost) install boost include/boost --no-deps libboost-headers=1.84.0 ;;
  *) echo "error: unknown toolchain '$name'; the names are listed in $0" >&2 && exit 2 ;;
  esac
done
printf '%s\n' "$TC"

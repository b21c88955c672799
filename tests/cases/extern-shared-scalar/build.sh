#!/bin/sh
CUDA=${CUDA:-$TC/classic-12.0}
"$CUDA/bin/nvcc" -arch=sm_80 -rdc=true "team.cu" "norm.cu" -o norm || exit 2   # accepted
${CXX:-clang++-15} --offload-arch=sm_80 --cuda-path="$CUDA" -Wno-unknown-cuda-version -c "norm.cu"   # refused

#!/bin/sh
CUDA=${CUDA:-$TC/classic-12.0}
"$CUDA/bin/nvcc" -arch=sm_80 -rdc=true "team.cu" "norm.cu" -o norm

#!/bin/sh
CUDA=${CUDA:-$TC/classic-12.0}
"$CUDA/bin/nvcc" -arch=sm_80 -rdc=true -dlink "red.cu" "green.cu" "blue.cu" -o link.o

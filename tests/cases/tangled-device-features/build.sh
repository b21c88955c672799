#!/bin/sh
# Each of the three sources crashes ptxas in the same way.
$TC/cuda-12.2/bin/nvcc -std=c++17 -arch=sm_90 -Ilibrary -c intrinsics.cu -o intrinsics.o

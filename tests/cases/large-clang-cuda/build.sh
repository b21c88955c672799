#!/bin/sh
clang++-15 -std=c++17 -O2 --cuda-gpu-arch=sm_70 --cuda-path=$TC/classic-12.0 -Wno-unknown-cuda-version -fno-crash-diagnostics -I$TC/eigen/include/eigen3 -c smooth.cu -o smooth.o

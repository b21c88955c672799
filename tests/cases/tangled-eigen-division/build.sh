#!/bin/sh
# clang 15 cannot emit a 128-bit division; the division is the one inside Eigen.
clang++-15 -std=c++17 -O2 -fopenmp --offload-arch=sm_70 --cuda-path=$TC/classic-12.0 -Wno-unknown-cuda-version -fno-crash-diagnostics -I$TC/eigen/include/eigen3 -DEIGEN_DONT_VECTORIZE -DEIGEN_NO_CUDA -DNDEBUG -c cover.cpp -o cover.o

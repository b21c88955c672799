#!/bin/sh
# clang 15 cannot emit a 128-bit division; the division is the one inside Boost.Units.
clang++-15 -std=c++17 -O2 -fopenmp --offload-arch=sm_70 --cuda-path=$TC/classic-12.0 -Wno-unknown-cuda-version -Wno-openmp-mapping -fno-crash-diagnostics -I$TC/boost/include -c speeds.cpp -o speeds.o

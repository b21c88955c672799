#!/bin/sh
# clang 15 cannot emit a 128-bit division; the division is the one inside std::lcm, under std::transform_reduce.
clang++-15 -std=gnu++20 -O2 --cuda-gpu-arch=sm_70 --cuda-path=$TC/classic-12.0 -Wno-unknown-cuda-version -fno-crash-diagnostics -c periods.cu -o periods.o

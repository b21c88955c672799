#!/bin/sh
# ptxas cannot parse clang 19's PTX: with -g, the name of an assert's function string has a dot.
clang++-19 -g -O0 -std=c++17 --offload-arch=sm_80 --cuda-path=$TC/classic-12.4 -Wno-unknown-cuda-version -fno-crash-diagnostics -c push.cu -o push.o

#!/bin/sh
clang++-15 -std=c++17 -O2 -fopenmp --offload-arch=sm_70 --cuda-path=$TC/classic-12.0 -Wno-unknown-cuda-version -fno-crash-diagnostics -c ledger.cpp -o ledger.o

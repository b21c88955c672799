#!/bin/sh
# The front end of clang 15 crashes on a lambda in a constraint, in an instantiation that Boost.MP11 asks for.
clang++-15 -std=c++20 -O2 --cuda-gpu-arch=sm_70 --cuda-path=$TC/classic-12.0 -Wno-unknown-cuda-version -fno-crash-diagnostics -I$TC/boost/include -c columns.cu -o columns.o

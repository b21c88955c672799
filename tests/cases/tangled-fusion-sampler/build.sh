#!/bin/sh
# cudafe++ dies of SIGSEGV on a type that Boost.Fusion computes.
$TC/cuda-12.4/bin/nvcc -std=c++17 -arch=sm_80 -w --expt-relaxed-constexpr -I$TC/boost/include -c probes.cu -o probes.o

#!/bin/sh
# cudafe++ dies of SIGSEGV on a type that GridTools computes.
$TC/cuda-12.4/bin/nvcc -std=c++17 -arch=sm_80 --expt-relaxed-constexpr -I$TC/gridtools/include -c flux.cu -o flux.o

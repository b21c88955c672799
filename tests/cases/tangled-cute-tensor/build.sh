#!/bin/sh
# cicc dies of SIGSEGV; the guilty pointer travels inside a CuTe tensor.
$TC/cuda-13.2/bin/nvcc -std=c++17 -arch=sm_90 --expt-relaxed-constexpr -w -I$TC/cutlass/include -c transpose.cu -o transpose.o

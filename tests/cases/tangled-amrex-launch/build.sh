#!/bin/sh
# ptxas dies of SIGSEGV with -lineinfo; the guilty lambda goes through the overloads of AMReX's launch.
$TC/cuda-12.0/bin/nvcc -std=c++17 -O3 -arch=sm_90 -lineinfo --extended-lambda --expt-relaxed-constexpr -w -Iinclude -I$TC/amrex/include -I$TC/amrex/targets/x86_64-linux/include -c leases.cu -o leases.o

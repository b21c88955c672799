#!/bin/sh
# cicc dies of SIGSEGV; the guilty pointer travels inside an Eigen::Map.
$TC/cuda-13.2/bin/nvcc -std=c++17 -arch=sm_90 --expt-relaxed-constexpr -w -I$TC/eigen/include/eigen3 -c moments.cu -o moments.o

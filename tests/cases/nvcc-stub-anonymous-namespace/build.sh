#!/bin/sh
# g++ finds the name that nvcc 12.4's kernel stub gives an unnamed namespace ambiguous.
$TC/cuda-12.4/bin/nvcc -std=c++17 -arch=sm_80 -c advect.cu -o advect.o

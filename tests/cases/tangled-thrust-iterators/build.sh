#!/bin/sh
# cicc dies of SIGSEGV; the guilty pointer travels inside Thrust iterators.
$TC/cuda-13.2/bin/nvcc -std=c++17 -arch=sm_90 -w -c scatter.cu -o scatter.o

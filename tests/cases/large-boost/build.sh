#!/bin/sh
$TC/cuda-12.4/bin/nvcc -std=c++20 -arch=sm_80 -I$TC/boost/include -c lattice.cu -o lattice.o

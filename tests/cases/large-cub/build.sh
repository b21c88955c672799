#!/bin/sh
$TC/cuda-13.2/bin/nvcc -std=c++17 -O3 -arch=sm_90 -c histogram.cu -o histogram.o

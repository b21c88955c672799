#!/bin/sh
$TC/cuda-12.2/bin/nvcc -std=c++17 -O3 -arch=sm_90 -c pipeline.cu -o pipeline.o

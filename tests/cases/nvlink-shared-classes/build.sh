#!/bin/sh
# A kernel reaches two classes through a third. Each of the two fits into shared memory alone.
$TC/classic-12.0/bin/nvcc -std=c++17 -arch=sm_80 -rdc=true -dlink enhance.cu pipeline.cu blur.cu histogram.cu -o link.o

#!/bin/sh
# cicc dies of SIGSEGV; the guilty pointer travels inside an mdspan of libcu++.
$TC/cuda-13.2/bin/nvcc -std=c++20 -arch=sm_90 -w -c occupancy.cu -o occupancy.o

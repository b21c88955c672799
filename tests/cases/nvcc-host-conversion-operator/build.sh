#!/bin/sh
# nvcc 12.0 rewrites the call of a conversion operator into something that g++ cannot parse.
$TC/cuda-12.0/bin/nvcc -std=c++17 -c convert.cu -o convert.o

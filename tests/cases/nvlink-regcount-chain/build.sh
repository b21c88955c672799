#!/bin/sh
# nvlink refuses a kernel with launch bounds, which reaches a function that needs more registers through two other files.
$TC/classic-12.4/bin/nvcc -std=c++17 -arch=sm_80 -rdc=true -dlink step.cu advance.cu sources.cu rates.cu -o link.o

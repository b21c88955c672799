#!/bin/sh
g++ -std=c++17 -O0 -fopenmp -foffload=nvptx-none -I$TC/eigen/include/eigen3 springs.cpp -o springs

#!/bin/sh
# OPT=-O3 links; the default, -g, does not.
set -e
CUDA=${CUDA:-$TC/classic-12.0}; OPT=${OPT:--g}
F="-fopenmp -fopenmp-targets=nvptx64 --offload-arch=sm_75 --cuda-path=$CUDA -Wno-unknown-cuda-version -Wall -Wextra -fPIE -std=c++17 $OPT -Iinclude"
for f in options report ramp diffuse boundary source total mark; do
  clang++-15 $F -c "$f.cpp" -o $f.o
done
rm -f libstats.a; ar rcs libstats.a total.o mark.o
clang++-15 $F "main.cpp" options.o report.o ramp.o diffuse.o boundary.o source.o libstats.a -lm -o rod

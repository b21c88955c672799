#!/bin/sh
# The offload compiler for AMD's GPUs has an internal error on va_arg.
gcc -O2 -fopenmp -foffload=amdgcn-amdhsa -foffload-options=-march=gfx906 blend.c -o blend

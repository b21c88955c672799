#!/bin/sh
TRITON_PTXAS_BLACKWELL_PATH=$TC/cuda-12.2/bin/ptxas TRITON_CACHE_DIR=cache $TC/triton/bin/python poll.py

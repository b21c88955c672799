#!/bin/sh
CUDA_HOME=$TC/nvrtc-13.2 python3 train.py

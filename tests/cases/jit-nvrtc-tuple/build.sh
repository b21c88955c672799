#!/bin/sh
python3 compile.py

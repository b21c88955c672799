#!/bin/sh
# Needs no GPU. Valid code whose output changes because -Ofast lets the compiler ignore parentheses.
gfortran -Ofast drift.f90 -o drift && ./drift

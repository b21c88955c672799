#!/bin/sh
# The arrays of a module take more than the 2 GiB that the default code model can address.
gfortran grid.f90 fields.f90 solver.f90 main.f90 -o flow

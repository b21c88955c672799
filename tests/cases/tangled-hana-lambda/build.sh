#!/bin/sh
# g++ 12 has an internal error on a lambda in a `firstprivate` clause. The lambda comes through Boost.Hana.
g++ -std=c++20 -O2 -fopenmp -foffload=nvptx-none -I$TC/boost/include -c step.cpp -o step.o

#!/bin/sh
# Needs no GPU. gcc 12.2 takes the two shifts for a rotation with any amount.
g++ -std=c++17 -O2 hash.cpp -o hash && ./hash keys.txt

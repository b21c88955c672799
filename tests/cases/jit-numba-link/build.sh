#!/bin/sh
$TC/numba/bin/python tile.py

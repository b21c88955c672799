#!/bin/sh
# Needs no GPU. Valid code in three files, of which gcc 12.2 miscompiles one.
make && ./scramble keys.txt

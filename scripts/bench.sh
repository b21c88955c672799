#!/bin/sh
# Runs offrepro, C-Vise and C-Reduce one after the other on the same cases, workers and time cap,
# then prints a table and draws a plot. The defaults take three hours; see --help.
# Needs Python 3.11, and Debian's cvise and creduce. Keep the machine otherwise idle.
set -eu
cd "$(dirname "$0")/.."

TC=$(scripts/toolchains.sh debian classic-12.0 cuda-12.2 cuda-12.4 cuda-12.9 cuda-13.2 cutlass eigen boost)
export TC
cargo build --release --locked --target-dir target
exec python3 scripts/bench/measure.py "$@"

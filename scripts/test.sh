#!/bin/sh
# Fetches the compilers that the tests need, and runs every test. Arguments go to `cargo test`.
set -eu
cd "$(dirname "$0")/.."

TC=$(scripts/toolchains.sh debian slurm classic-12.0 classic-12.2 classic-12.4 classic-12.9 classic-13.2 cutlass eigen boost)
export TC
exec cargo test --locked "$@"

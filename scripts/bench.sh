#!/bin/sh
# Runs the benchmark, and prints its tables. See --help, and docs/performance.md for the method.
# Needs Python 3.11, and root if Debian's compilers or C-Vise are missing. Keep the machine idle.
#
#   OFFREPRO   the program to measure [a release build of this checkout]
set -eu
root=$(dirname "$0")/..

TC=$("$root/scripts/toolchains.sh" debian cvise classic-12.0 cuda-12.2 cuda-12.4 cuda-12.9 cuda-13.2 \
  cutlass eigen boost gridtools amrex)
export TC
if [ -z "${OFFREPRO:-}" ]; then
  cargo build --release --locked --manifest-path "$root/Cargo.toml" --target-dir "$root/target"
fi
exec python3 "$root/scripts/bench/measure.py" "$@"

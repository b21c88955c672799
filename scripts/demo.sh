#!/bin/sh
# Fetches CUDA 12.0, builds offrepro, and reduces a real ptxas crash in a Thrust program.
set -eu
cd "$(dirname "$0")/.."
root=$PWD

TC=$(scripts/toolchains.sh cuda-12.0)
cargo build --release --locked --target-dir target

mkdir -p target/demo
cp -R tests/cases/large-thrust/. target/demo
cd target/demo
echo "in $PWD: offrepro reduce swarm.cpp --sig ptxas-sigsegv" >&2
CUDA_HOME=$TC/cuda-12.0 "$root/target/release/offrepro" reduce swarm.cpp --sig ptxas-sigsegv

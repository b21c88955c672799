#!/bin/sh
# Installs the last commit in each way that the README offers, and has each binary reduce a real crash
# outside the checkout. Takes three release builds.
set -eu
cd "$(dirname "$0")/.."
checkout=$PWD
TC=$(scripts/toolchains.sh cuda-12.0)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir "$work/static" "$work/crate"
tar -xf "$(scripts/static.sh)" -C "$work/static"
cargo package --locked --no-verify --target-dir "$work"
tar -xf "$work"/package/offrepro-*.crate -C "$work/crate" --strip-components=1
cd "$work"
export CARGO_TARGET_DIR="$checkout/target/install"
cargo install --locked --git "file://$checkout" --root from-git
cargo install --locked --path crate --root from-crate
rm -rf crate

for way in static from-git from-crate; do
  cp -R "$checkout/tests/cases/ptxas-segv-mbarrier-wait" "case-$way"
  (cd "case-$way" && "../$way/bin/offrepro" reduce -o out -- "$TC/cuda-12.0/bin/nvcc" -arch=sm_90 -c poll.cu)
  CUDA_HOME=$TC/cuda-12.0 sh "case-$way/out/repro.sh"
  echo "$way: ok"
done

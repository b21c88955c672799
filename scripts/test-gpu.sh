#!/bin/sh
# Runs the wrong results that need a GPU, checks each answer, and prints the figures for docs/wrong-numbers.md.
# It needs a card that runs sm_90 code, such as an H100. Arguments go to `offrepro reduce`: -j, --launcher or --slurm.
# Set OFFREPRO to test a program that is already built.
set -eu
cd "$(dirname "$0")/.."
cases=$PWD/tests/cases
TC=$(scripts/toolchains.sh cuda-13.0 compute-sanitizer)
nvcc=$TC/cuda-13.0/bin/nvcc
PATH=$TC/compute-sanitizer/bin:$PATH
if [ -z "${OFFREPRO:-}" ]; then
  cargo build --locked --release
  OFFREPRO=$PWD/target/release/offrepro
fi
work=$(mktemp -d)
echo "the results are in $work"
cd "$work"
cp "$cases/wrong-packed-add/pedestal.cu" "$cases/wrong-own-race/norm.cu" .

failures=0
# check CLAIM COMMAND...
check() {
  claim=$1
  shift
  if "$@"; then
    echo "ok: $claim"
  else
    echo "FAILED: $claim"
    failures=$((failures + 1))
  fi
}

status=0
"$OFFREPRO" reduce "$@" -o norm-repro --run ./norm -- "$nvcc" -std=c++17 -O3 -arch=sm_90 norm.cu -o norm 2>norm.log || status=$?
cat norm.log
# Without a GPU, offrepro has just said so, and the other case would only say it again.
[ "$status" != 2 ] || exit 2
check "the race ends the run with status 1" [ "$status" = 1 ]
check "the line of the race is named" grep -q 'at: .*norm.cu:9$' norm.log

start=$(date +%s)
"$nvcc" -std=c++17 -O3 -arch=sm_90 pedestal.cu -o pedestal
built=$(date +%s)
"$OFFREPRO" reduce "$@" --json -o pedestal-repro --run ./pedestal -- "$nvcc" -std=c++17 -O3 -arch=sm_90 pedestal.cu -o pedestal >pedestal.json
build_seconds=$((built - start))
seconds=$(($(date +%s) - built))
tokens=$(sed -n 's/^  "tokens": \([0-9]*\).*/\1/p' pedestal.json)
cat pedestal-repro/src/*.cu
grep '^GPU: ' pedestal-repro/REPORT.md
echo "$tokens tokens in $seconds s; one build takes $build_seconds s"
check "ptxas is named" grep -q '"stage": "ptxas"' pedestal.json
check "the workaround is -Xptxas -O0" grep -q 'Add -Xptxas -O0' pedestal-repro/REPORT.md
check "compute-sanitizer finds nothing" grep -q '"is_fully_checked": true' pedestal.json
check "at most 150 tokens" [ "$tokens" -le 150 ]
check "at most 15 builds" [ "$seconds" -le $((15 * build_seconds)) ]
[ "$failures" = 0 ]

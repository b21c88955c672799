#!/bin/sh
# Compiles src/ in a temporary folder, with the nvcc of CUDA_HOME, or else of PATH.
# Exits 0 if the failure shows, 1 if the build is clean, and 2 if it cannot tell.

tool=ptxas
signal=11
code=139
message=''

cannot_tell() {
  echo "cannot tell: $1" >&2
  exit 2
}

if [ -n "${CUDA_HOME:-}" ]; then nvcc=$CUDA_HOME/bin/nvcc; else nvcc=$(command -v nvcc); fi
[ -x "$nvcc" ] || cannot_tell "no nvcc; set CUDA_HOME to a CUDA toolkit"
case $nvcc in /*) ;; *) nvcc=$PWD/$nvcc ;; esac

bundle=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd) || exit 2
work=$(mktemp -d) || exit 2
work=$(CDPATH='' cd -- "$work" && pwd) || exit 2
trap 'cd / && rm -rf "$work"' EXIT
trap 'exit 2' INT TERM HUP
cp "$bundle"/src/* "$work" || exit 2
cd "$work" || exit 2

unset NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS PTXAS_FLAGS NVCC_CCBIN
export TMPDIR="$work" LC_ALL=C
# With another stack limit, a stack overflow can turn into something else.
# shellcheck disable=SC3045
{ ulimit -c 0; ulimit -s 8192; } 2>/dev/null

set -- -arch=sm_90 -lineinfo --extended-lambda -cubin reset.cu
"$nvcc" --version | grep release
printf '%s\n' "nvcc $*"
"$nvcc" -v "$@" >build.log 2>&1
status=$?
grep -v -e '^#\$ ' -e '^# --' build.log

if [ "$status" -eq 0 ]; then
  echo "not reproduced: the build is clean"
  exit 1
fi

# nvcc may not name the tool that died, but under -v it is the last one started.
last=$(sed -n 's/^#\$ //p' build.log | tail -n 1)
case $last in \"*) last=${last#\"} last=${last%%\"*} ;; *) last=${last%% *} ;; esac
last=${last##*/}

[ "$last" = "$tool" ] || cannot_tell "the build failed with status $status, but not in $tool"
[ "$status" -eq "$code" ] ||
  { [ -n "$signal" ] && { [ "$status" -eq $((128 + signal)) ] || grep -Eq "died due to signal $signal( |\$)" build.log; }; } ||
  cannot_tell "$tool failed in another way, with status $status"
[ -z "$message" ] || grep -Fq -e "$message" build.log || cannot_tell "$tool failed with another message"
printf 'reproduced: %s\n' 'ptxas was killed by SIGSEGV'

#!/bin/sh
# Builds src/ in a temporary folder. CUDA's tools come from CUDA_HOME if that is set, all else from PATH.
# Exits 0 if the failure shows, 1 if the build is clean, and 2 if it cannot tell.

cannot_tell() {
  echo "cannot tell: $1" >&2
  exit 2
}

if [ -n "${CUDA_HOME:-}" ]; then
  case $CUDA_HOME in /*) ;; *) CUDA_HOME=$PWD/$CUDA_HOME ;; esac
  PATH=$CUDA_HOME/bin:$PATH
  set -- nvlink
  for program; do [ -x "$CUDA_HOME/bin/$program" ] || cannot_tell "no bin/$program in CUDA_HOME"; done
fi
if [ -z "${CUDA_HOME:-}" ]; then
  found=$(command -v ptxas) || cannot_tell "no ptxas; set CUDA_HOME to a CUDA toolkit"
  CUDA_HOME=${found%/bin/*}
fi
# clang reads the version from cuda.h, which conda keeps apart from the tools.
for cuda_path in "$CUDA_HOME" "$CUDA_HOME"/targets/* "${CUDA_PATH:-$CUDA_HOME}" "$CUDA_HOME"; do
  [ -e "$cuda_path/include/cuda.h" ] && [ -d "$cuda_path/bin" ] && break
done
set -- clang++-15 nvlink
for program; do command -v "$program" >/dev/null || cannot_tell "no $program; put it on PATH, or set CUDA_HOME"; done

bundle=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd) || exit 2
work=$(mktemp -d) || exit 2
work=$(CDPATH='' cd -- "$work" && pwd) || exit 2
trap 'cd / && rm -rf "$work"' EXIT
trap 'exit 2' INT TERM HUP
cp -R "$bundle/src" "$work/src" && chmod -R u+w "$work" || exit 2
cd "$work/src" || exit 2
log=$work/build.log

unset NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS NVCC_CCBIN PTXAS_FLAGS NVVM_FLAGS CUDAFE_FLAGS NVLINK_FLAGS CCC_OVERRIDE_OPTIONS
export TMPDIR="$work" LC_ALL=C LLVM_DISABLE_SYMBOLIZATION=1
# With another stack limit, a stack overflow can turn into something else.
# shellcheck disable=SC3045
{ ulimit -c 0; ulimit -s 8192; } 2>/dev/null

step() {
  printf '%s\n' "$*"
  "$@" || cannot_tell "a step before the failing one fails"
}
step clang++-15 --offload-arch=sm_75 -fopenmp -fopenmp-targets=nvptx64 -std=c++17 --cuda-path="$cuda_path" --offload-device-only -c ramp.cpp -o ramp.cubin
step clang++-15 --offload-arch=sm_75 -fopenmp -fopenmp-targets=nvptx64 -std=c++17 --cuda-path="$cuda_path" --offload-device-only -c diffuse.cpp -o diffuse.cubin
step clang++-15 --offload-arch=sm_75 -fopenmp -fopenmp-targets=nvptx64 -std=c++17 --cuda-path="$cuda_path" --offload-device-only -c boundary.cpp -o boundary.cubin
step clang++-15 --offload-arch=sm_75 -fopenmp -fopenmp-targets=nvptx64 -std=c++17 --cuda-path="$cuda_path" --offload-device-only -c source.cpp -o source.cubin
step clang++-15 --offload-arch=sm_75 -fopenmp -fopenmp-targets=nvptx64 -std=c++17 --cuda-path="$cuda_path" --offload-device-only -c total.cpp -o total.cubin
step clang++-15 --offload-arch=sm_75 -fopenmp -fopenmp-targets=nvptx64 -std=c++17 --cuda-path="$cuda_path" --offload-device-only -c mark.cpp -o mark.cubin
set -- nvlink -arch=sm_75 ramp.cubin diffuse.cubin boundary.cubin source.cubin total.cubin mark.cubin -o linked
printf '%s\n' "$*"
"$@" >"$log" 2>&1
status=$?
grep -av -e '^#\$ ' -e '^# --' "$log"
# A line of source that a diagnostic quotes has a numbered gutter, or a caret under it.
said=$(awk '/^[ \t~]*\^[ \t~^]*$/ { held = 0; next } held { print line }
  { line = $0; held = !/^( *[0-9]* +\||#\$ )/ } END { if (held) print line }' "$log")
says() { printf '%s\n' "$said" | grep -aq "$@"; }

shows() {
  [ "$status" -ne 0 ] || return 1
  set -- 'Entry function '\''' ''\'' uses too much shared data (' bytes, 'max)'
  for phrase; do says -F -e "$phrase" || return 1; done
}

if ! shows; then
  [ "$status" -eq 0 ] || cannot_tell "the build fails in another way, with status $status"
  echo "not reproduced: the build is clean"
  exit 1
fi
printf 'reproduced: %s\n' 'nvlink exited with status 255 (Entry function '\''…'\'' uses too much shared data (… bytes, … max))'

#!/bin/sh
# Builds src/ in a temporary folder. CUDA's tools come from CUDA_HOME if that is set, all else from PATH.
# Exits 0 if the failure shows, 1 if the build is clean, and 2 if it cannot tell.

cannot_tell() {
  echo "cannot tell: $1" >&2
  exit 2
}

set -- g++
for program; do command -v "$program" >/dev/null || cannot_tell "no $program; put it on PATH"; done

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

set -- g++ -fopenmp -foffload=nvptx-none -shared -fPIC meter.cpp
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
  set -- 'error: alias definitions not supported in this configuration'
  for phrase; do says -F -e "$phrase" || return 1; done
}

if ! shows; then
  [ "$status" -eq 0 ] || cannot_tell "the build fails in another way, with status $status"
  echo "not reproduced: the build is clean"
  exit 1
fi
printf 'reproduced: %s\n' 'lto1 exited with status 1 (error: alias definitions not supported in this configuration)'

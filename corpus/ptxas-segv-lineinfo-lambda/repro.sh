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
  set -- nvcc
  for program; do [ -x "$CUDA_HOME/bin/$program" ] || cannot_tell "no bin/$program in CUDA_HOME"; done
fi
set -- nvcc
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

set -- nvcc -arch=sm_90 -lineinfo --extended-lambda -cubin reset.cu
printf '%s\n' "$*"
# nvcc may not name the tool that died, but under -v it is the last one started.
nvcc --version | grep release
set -- "$@" -v
"$@" >"$log" 2>&1
status=$?
grep -av -e '^#\$ ' -e '^# --' "$log"
# A line of source that a diagnostic quotes has a numbered gutter, or a caret under it.
said=$(awk '/^[ \t~]*\^[ \t~^]*$/ { held = 0; next } held { print line }
  { line = $0; held = !/^( *[0-9]* +\||#\$ )/ } END { if (held) print line }' "$log")
says() { printf '%s\n' "$said" | grep -aq "$@"; }

shows() {
  [ "$status" -ne 0 ] || return 1
  # An old ptxas also crashes on PTX that is too new for it.
  ! says -F -e 'Unsupported .version' || return 1
  last=$(sed -n 's/^#\$ //p' "$log" | tail -n 1)
  case $last in \"*) last=${last#\"} last=${last%%\"*} ;; *) last=${last%% *} ;; esac
  [ "${last##*/}" = ptxas ] || return 1
  [ "$status" -eq 139 ] || says -E -e 'Segmentation fault|SIGSEGV|signal 11([^0-9]|$)|exit code 139'
}

if ! shows; then
  [ "$status" -eq 0 ] || cannot_tell "the build fails in another way, with status $status"
  echo "not reproduced: the build is clean"
  exit 1
fi
printf 'reproduced: %s\n' 'ptxas was killed by SIGSEGV'

#!/bin/sh
# Builds src/ in a temporary folder. CUDA's tools come from CUDA_HOME if that is set, all else from PATH.
# Exits 0 if the failure shows, 1 if the build is clean, and 2 if it cannot tell.

cannot_tell() {
  echo "cannot tell: $1" >&2
  exit 2
}

#if flaky
# The failure comes and goes, so only this many clean builds count as clean.
tries=@TRIES@
while [ "${1:-}" != --once ] && [ "$tries" -gt 1 ]; do
  said=$(sh "$0" --once 2>&1)
  status=$? tries=$((tries - 1))
  [ "$status" -eq 1 ] || { printf '%s\n' "$said" && exit "$status"; }
done

#end
#if toolkit
if [ -n "${CUDA_HOME:-}" ]; then
  case $CUDA_HOME in /*) ;; *) CUDA_HOME=$PWD/$CUDA_HOME ;; esac
  PATH=$CUDA_HOME/bin:$PATH
  #if toolkit-programs
  set -- @TOOLKIT_PROGRAMS@
  for program; do [ -x "$CUDA_HOME/bin/$program" ] || cannot_tell "no bin/$program in CUDA_HOME"; done
  #end
  #if nvhpc
  export NVHPC_CUDA_HOME="$CUDA_HOME"
  #end
fi
#end
#if home
if [ -z "${CUDA_HOME:-}" ]; then
  found=$(command -v ptxas) || cannot_tell "no ptxas; set CUDA_HOME to a CUDA toolkit"
  CUDA_HOME=${found%/bin/*}
fi
#end
#if cuda-path
# clang reads the version from cuda.h, which conda keeps apart from the tools.
for cuda_path in "$CUDA_HOME" "$CUDA_HOME"/targets/* "${CUDA_PATH:-$CUDA_HOME}" "$CUDA_HOME"; do
  [ -e "$cuda_path/include/cuda.h" ] && [ -d "$cuda_path/bin" ] && break
done
#end
#if compilers
set -- @PROGRAMS@
for program; do command -v "$program" >/dev/null || cannot_tell "no $program; put it on PATH@OR_CUDA_HOME@"; done
#end

bundle=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd) || exit 2
work=$(mktemp -d) || exit 2
work=$(CDPATH='' cd -- "$work" && pwd) || exit 2
trap 'cd / && rm -rf "$work"' EXIT
trap 'exit 2' INT TERM HUP
cp -R "$bundle/src" "$work/src" && chmod -R u+w "$work" || exit 2
cd "$work/src" || exit 2
log=$work/build.log

#if compilers
unset @VARIABLES@
#end
export TMPDIR="$work" LC_ALL=C LLVM_DISABLE_SYMBOLIZATION=1
# With another stack limit, a stack overflow can turn into something else.
# shellcheck disable=SC3045
{ ulimit -c 0; ulimit -s @STACK@; } 2>/dev/null

#if script
cp "$bundle/test" "$work/test" && chmod +x "$work/test" || exit 2
../test || {
  echo "not reproduced: the test exits with status $?"
  exit 1
}
#end
#if earlier
step() {
  printf '%s\n' "$*"
  "$@" || cannot_tell "a step before the failing one fails"
}
@EARLIER_STEPS@
#end
#if compilers
set -- @COMMAND@
printf '%s\n' "$*"
#end
#if nvcc
# nvcc may not name the tool that died, but under -v it is the last one started.
nvcc --version | grep release
set -- "$@" -v
#end
#if threshold
# The limit is three quarters of the one that the reduction used, as machines differ.
(exec "$@" >"$log" 2>&1) &
build=$!
cd / || exit 2
in_build() {
  # shellcheck disable=SC3013
  for process in /proc/[0-9]*; do [ ! "$process/cwd" -ef "$work/src" ] || echo "${process#/proc/}"; done
}
trap 'for pid in $(in_build); do kill -s KILL "$pid"; done 2>/dev/null; rm -rf "$work"' EXIT
while kill -0 "$build" 2>/dev/null; do
  for pid in $(in_build); do
    grep -Fq -e @TOOL@ "/proc/$pid/cmdline" 2>/dev/null || continue
    awk -v tick="$(getconf CLK_TCK)" -v page="$(getconf PAGESIZE)" '{ exit !(@MEASURE@) }' "/proc/$pid/stat" 2>/dev/null &&
      printf 'reproduced: %s\n' @DESCRIPTION@ && exit 0
  done
  sleep 0.1
done
wait "$build" || cannot_tell "the build fails with status $? before it reaches the limit"
echo "not reproduced: the build is clean"
exit 1
#end
#if output
"$@" >"$log" 2>&1
status=$?
grep -av -e '^#\$ ' -e '^# --' "$log"
# A line of source that a diagnostic quotes has a numbered gutter, or a caret under it.
said=$(awk '/^[ \t~]*\^[ \t~^]*$/ { held = 0; next } held { print line }
  { line = $0; held = !/^( *[0-9]* +\||#\$ )/ } END { if (held) print line }' "$log")
says() { printf '%s\n' "$said" | grep -aq "$@"; }

shows() {
  #if fails
  [ "$status" -ne 0 ] || return 1
  #end
  #if ptx-version
  # An old ptxas also crashes on PTX that is too new for it.
  ! says -F -e 'Unsupported .version' || return 1
  #end
  #if nvcc
  last=$(sed -n 's/^#\$ //p' "$log" | tail -n 1)
  case $last in \"*) last=${last#\"} last=${last%%\"*} ;; *) last=${last%% *} ;; esac
  [ "${last##*/}" = @TOOL@ ] || return 1
  #end
  #if phrases
  set -- @PHRASES@
  for phrase; do says -F -e "$phrase" || return 1; done
  #end
  #if pattern
  says -E -e @PATTERN@ || return 1
  #end
  #if silent
  # The driver does not say that the tool was killed, so no other reason for failing may show.
  [ "$status" -eq @STATUS@ ] && ! says -E -e '^(ptxas|nvlink).* (error|fatal) ' -e ':[0-9]+: (fatal )?error' && return
  #end
  #if signal
  [ "$status" -eq @SIGNAL_STATUS@ ] || says -E -e @SIGNAL_WORDS@
  #end
}

if ! shows; then
  [ "$status" -eq 0 ] || cannot_tell "the build fails in another way, with status $status"
  echo "not reproduced: the build is clean"
  exit 1
fi
#end
#if ends
printf 'reproduced: %s\n' @DESCRIPTION@
#end

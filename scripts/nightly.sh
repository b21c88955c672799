#!/bin/sh
# The nightly job: runs a corpus, and leaves its results as text, JSON, JUnit XML and HTML in a folder.
# Exits as `offrepro corpus run` does, to which any arguments go.
#
#   CORPUS   the corpus [corpus]        REPORTS   the folder for the results [corpus-results]
#   OFFREPRO the program [offrepro]
#
# Without arguments, it fetches the toolchains of offrepro's own corpus, and runs on those.
set -eu
reports=${REPORTS:-corpus-results}
if [ $# -eq 0 ]; then
  releases='12.0 12.2 12.4 12.9 13.2'
  for release in $releases; do
    set -- "$@" --toolkit "$("$(dirname "$0")/toolchains.sh" debian "classic-$release")/classic-$release"
  done
fi

mkdir -p "$reports"
status=0
"${OFFREPRO:-offrepro}" corpus run --corpus "${CORPUS:-corpus}" --junit "$reports/junit.xml" \
  --html "$reports/index.html" --results "$reports/results.json" "$@" >"$reports/results.txt" || status=$?
cat "$reports/results.txt"
exit "$status"

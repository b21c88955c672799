#!/bin/sh
# Runs every test, also those that are too slow for CI and are marked #[ignore = "nightly"].
# Needs root. Arguments go to the end-to-end tests.
set -eu
scripts=$(dirname "$0")
"$scripts/toolchains.sh" nightly >/dev/null
"$scripts/test.sh" --include-ignored "$@"
"$scripts/test-arm.sh"

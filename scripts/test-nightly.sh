#!/bin/sh
# Runs every test, also those that are too slow for CI and are marked #[ignore = "nightly"].
# Needs root. Arguments go to the end-to-end tests.
set -eu
"$(dirname "$0")/toolchains.sh" numba triton >/dev/null
exec "$(dirname "$0")/test.sh" --include-ignored "$@"

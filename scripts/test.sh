#!/bin/sh
# Fetches the compilers that the tests need, which takes root, and runs the tests that CI runs.
# Arguments go to the end-to-end tests: a part of a name, or --include-ignored for the slow ones too.
set -eu
cd "$(dirname "$0")/.."

# Fetching mostly waits for the network, so cargo builds meanwhile.
TC=$(scripts/toolchains.sh)
export TC
scripts/toolchains.sh tests >/dev/null &
fetching=$!
trap wait EXIT

cargo test --locked --lib

# The end-to-end tests read units of a million tokens, so the program is optimised for them.
export CARGO_PROFILE_TEST_OPT_LEVEL=2 CARGO_PROFILE_TEST_DEBUG=false
cargo test --locked --test quick --test e2e --no-run
cargo test --locked --test quick
wait "$fetching"
cargo test --locked --test e2e -- "$@"

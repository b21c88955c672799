//! Runs the program against real compilers, which `scripts/test.sh` installs.

mod bad_input;
mod bundles;
mod drivers;
mod failures;
mod finding_commands;
mod languages;
mod large;
mod links;
mod project;
mod same_bug;
mod stopping;
mod wrappers;

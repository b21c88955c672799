//! Runs the program against real compilers, which `scripts/test.sh` installs.
//! `project.rs` says how to keep a test cheap.

mod anonymizing;
mod bad_input;
mod build_logs;
mod bundles;
mod drivers;
mod end_game;
mod failures;
mod finding_commands;
mod flattening;
mod generated_input;
mod hostile;
mod languages;
mod large;
mod links;
mod odd_input;
mod old_states;
mod opening_bundles;
mod progress;
mod project;
mod real_builds;
mod reports;
mod reruns;
mod resuming;
mod run_time;
mod running;
mod same_bug;
mod specialising;
mod stopping;
mod true_claims;
mod vendors;
mod workarounds;
mod workers;
mod wrappers;
mod wrong_results;
mod wrong_results_on_gpu;

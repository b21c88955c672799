//! The command line: its arguments, the progress that it shows, its results and its exit codes.

mod amounts;
mod arguments;
mod commands;
mod debug_log;
mod input;
mod manual;
mod output;
mod progress;
mod reruns;
mod results;
mod run_options;
mod statistics;

pub use commands::run;

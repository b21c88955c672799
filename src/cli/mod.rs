//! Arguments, progress, results and exit codes.

mod arguments;
mod commands;
mod manual;
mod progress;
mod reruns;
mod results;

pub use commands::run;

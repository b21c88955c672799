//! Finds the call of a compiler library in which a program fails, and turns it into an ordinary command.
//!
//! `hook.c` is loaded into every process of the build, and appends each call to a log before it runs. `recorder`
//! sets that up and follows the log, and `calls` reads it. `suspects` chooses among the calls, and `replay` writes
//! a call's inputs to files.

mod calls;
mod recorder;
mod recording;
mod replay;
mod suspects;

pub use recorder::{VARIABLES, record};
pub use replay::failing_call;
pub use suspects::Suspects;

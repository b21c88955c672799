//! Spawns, watches, limits and cancels other programs. All `unsafe` code is here.

mod cancel;
mod fault;
pub mod machine;
mod scratch;
mod spawn;
mod unwind;
mod watch;

pub use cancel::{Cancel, catch_interrupts, interruption};
pub use fault::{Fault, Site};
pub use scratch::Scratch;
pub use spawn::{Ending, Invocation, Limits, Run, run};
pub use watch::{Process, watch};

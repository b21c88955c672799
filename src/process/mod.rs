//! Spawns, watches, limits and cancels other programs. All `unsafe` code is here.

mod cancel;
mod fault;
pub mod machine;
mod program;
mod scratch;
mod spawn;
mod threshold;
mod unwind;
mod watch;

pub use cancel::{Cancel, catch_interrupts, interruption};
pub use fault::{Fault, Site};
pub use program::{Process, ptx_input, tool_name};
pub use scratch::Scratch;
pub use spawn::{Ending, Invocation, Limits, Run, ask, capture, run};
pub use threshold::{Threshold, Watchdog};
pub use watch::watch;

//! Spawns, watches, limits and cancels other programs. All `unsafe` code is here.

mod cancel;
mod census;
pub mod clock;
mod fault;
mod group;
mod limits;
pub mod machine;
mod program;
mod scratch;
mod signals;
mod spawn;
mod threshold;
mod unwind;
mod watch;

pub use cancel::Cancel;
pub use fault::{Fault, Site};
pub use group::Group;
pub use limits::Limits;
pub use program::{Process, ptx_input, tool_name};
pub use scratch::Scratch;
pub use signals::{interruption, supervise};
pub use spawn::{Ending, Invocation, Run, ask, capture, run};
pub use threshold::{Threshold, Watchdog};
pub use watch::{can_trace, watch};

//! Starts, watches, limits and cancels other programs. All of offrepro's `unsafe` code is here.
//!
//! Callers describe a program with an [`Invocation`], bound it with [`Limits`], and pass both to
//! [`run`] or to [`watch`]. Either gives back a [`Run`]. `watch` also follows every descendant of
//! the program, so its `Run` tells which tool of a compiler crashed, and where.

mod cancel;
mod census;
pub mod clock;
mod ending;
mod environment;
mod fault;
mod frame;
mod group;
mod heap;
mod invocation;
mod limits;
pub mod machine;
mod program;
mod scratch;
mod signals;
mod spawn;
mod tool_names;
mod tracer;
mod unwind;
mod watch;
mod watchdog;

pub use cancel::Cancel;
pub use census::Usage;
pub use ending::{Ending, Threshold};
pub use fault::{Fault, Site};
pub use group::Group;
pub use heap::{HeapFill, POISON, poisoned};
pub use invocation::{Invocation, is_own_variable};
pub use limits::Limits;
pub use program::{Process, ptx_input};
pub use scratch::{Scratch, temporary_folder};
pub use signals::{interruption, supervise};
pub use spawn::{Run, ask, capture, run};
pub use tool_names::{tool_beside, tool_name};
pub use watch::{can_trace, watch};
pub use watchdog::Watchdog;

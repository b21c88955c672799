//! Chooses which edits to test, tests them in parallel, and learns from the answers.
//!
//! One turn of the search goes through these files in order: `proposals` runs the passes,
//! `beliefs` gives each edit a chance of success, `selection` groups edits into a `job`, `attempt`
//! tests them, and `blame` explains compile errors. `scheduler` holds the state between turns, and
//! `dispatch` runs the jobs on threads. When the passes stall, `specialise` asks the compiler about
//! the templates. In a small unit, `precheck` finds many edits that do not compile in one run.

mod attempt;
mod beliefs;
mod blame;
mod dispatch;
mod footprint;
mod halving;
mod job;
mod panics;
mod potential;
mod precheck;
mod profiles;
mod proposals;
mod rates;
mod scheduler;
mod selection;
mod specialise;
mod state;
mod statistics;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod vital;

pub use attempt::{Attempt, AttemptResult};
pub use dispatch::{STACK_BYTES, Search, Stop};
pub use panics::panic_count;
pub use proposals::EditLimits;
pub use state::State;
pub use statistics::Statistics;

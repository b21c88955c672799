//! Chooses which edits to test, tests them in parallel, and learns from the answers.

mod attempt;
mod beliefs;
mod blame;
mod dispatch;
mod panics;
mod potential;
mod proposals;
mod scheduler;
mod selection;
mod statistics;
mod survey;
#[cfg(test)]
mod tests;

pub use attempt::{Attempt, State};
pub use dispatch::{STACK_BYTES, Search, Stop};
pub use panics::panic_count;
pub use statistics::Statistics;

//! A candidate becomes a verdict.

mod ledger;
pub mod probe;
mod replay;
mod verdict;

pub use ledger::Ledger;
pub use replay::{Input, Pinned, Replay, SYSTEM_HEADER_MARKER};
pub use verdict::{Both, Complaint, Oracle, Verdict};

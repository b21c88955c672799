//! A candidate becomes a verdict.

mod ledger;
mod pinned;
pub mod probe;
mod replay;
mod verdict;

pub use ledger::Ledger;
pub use pinned::Pinned;
pub use replay::{Input, Replay, SYSTEM_HEADER_MARKER};
pub use verdict::{Both, Complaint, Oracle, Verdict};

//! A candidate becomes a verdict.

mod input;
mod judgement;
mod ledger;
mod pinned;
pub mod probe;
mod replay;
mod verdict;

pub use input::{Companion, Input, SYSTEM_HEADER_MARKER};
pub use ledger::Ledger;
pub use pinned::Pinned;
pub use replay::{Guard, Replay};
pub use verdict::{Both, Complaint, Oracle, Verdict};

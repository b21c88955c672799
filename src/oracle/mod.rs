//! A candidate becomes a verdict.

mod audit;
mod input;
mod judgement;
mod ledger;
mod odds;
mod pinned;
pub mod probe;
mod replay;
mod runner;
mod verdict;

pub use audit::Audit;
pub use input::{Companion, Input, SYSTEM_HEADER_MARKER};
pub use ledger::Ledger;
pub use odds::Odds;
pub use pinned::Pinned;
pub use replay::Replay;
pub use verdict::{Both, Complaint, Oracle, Verdict};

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
pub use ledger::QueryStats;
pub use odds::Odds;
pub use pinned::FailureId;
pub use replay::Replay;
pub use verdict::{Both, CompileError, Oracle, Verdict};

//! Runs the steps of a test case with real tools, and says whether the user's bug still shows.

mod audit;
mod cache;
mod factory;
pub mod fixed_file;
mod history;
mod input;
mod judgement;
mod kept_candidates;
mod link_guard;
pub mod link_steps;
mod objects;
mod odds;
pub mod probe;
mod query_stats;
mod replay;
mod runner;
mod verdict;

pub use factory::Oracles;
pub use history::{FailureHistory, Lessons};
pub use input::Input;
pub use kept_candidates::KeptCandidates;
pub use odds::Odds;
pub use query_stats::QueryStats;
pub use replay::Replay;
pub use verdict::{Audit, Both, CompileError, Oracle, Verdict};

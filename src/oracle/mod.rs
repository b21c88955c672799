//! Runs the steps of a test case with real tools, and says whether the user's bug still shows.

mod audit;
mod cache;
mod comparer;
pub mod device_code;
mod executor;
mod factory;
pub mod fixed_file;
mod history;
mod input;
mod joined;
mod judgement;
mod kept_candidates;
mod kernel_launcher;
mod link_guard;
pub mod link_steps;
mod objects;
mod odds;
pub mod probe;
mod query_stats;
mod replay;
mod runner;
pub mod sanitizers;
mod several_sources;
mod variants;
mod verdict;

pub use executor::{Executor, NO_GPU_SIGNS, RunTrouble, write_launcher};
pub use factory::Oracles;
pub use history::{FailureHistory, Lessons};
pub use input::Input;
pub use joined::JoinedOracle;
pub use kept_candidates::KeptCandidates;
pub use odds::Odds;
pub use query_stats::QueryStats;
pub use replay::Replay;
pub use several_sources::SeveralSources;
pub use verdict::{Audit, Both, CompileError, Oracle, Verdict};

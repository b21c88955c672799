//! Finds the trigger in the user's own source: its line, its kernel, and the calls that lead there.
//!
//! The reproducer's tokens say which lines matter. The slice still has the user's functions around those
//! lines, and so gives their names. Nothing here runs a compiler.

mod chain;
mod locate;
mod source_map;
mod suspects;

pub use locate::{lines_of_chain, locate};
pub use source_map::SourceMap;
pub use suspects::{Suspect, suspects};

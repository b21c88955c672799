//! Finds the options that trigger the failure, and changes to the user's options or source that avoid it.
//!
//! The reproducer screens each change at the price of one query. Only the user's own build can confirm one.

mod cmake;
mod later_steps;
mod patch;
mod search;
mod trial;
mod triggers;
mod user_build;
mod user_compile;
mod user_link;

pub use search::WorkaroundSearch;
pub use triggers::triggers;

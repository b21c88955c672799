//! Finds the command that fails: given, in a compile database, or guessed.

mod database;
mod guess;
mod lookup;

pub use lookup::{Build, Hints, Origin, find};

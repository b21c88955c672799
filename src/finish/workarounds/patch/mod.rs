//! Finds a small change to the user's source that keeps its meaning and avoids the failure.
//!
//! `ideas` proposes changes near the trigger, and `search` screens them on the slice. One that cures the slice
//! is carried over to the text of the user's files by `files`. The user's command is then run on a `mirror` of
//! their tree that has the changed files, and only if it builds does `diff` write the patch.

mod diff;
mod files;
mod idea;
mod mirror;
mod project;
mod proposals;
mod search;

pub use search::{Patch, PatchSearch};

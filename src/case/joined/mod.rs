//! Joins several sources of a link into one unit, and splits such a unit into the sources again.
//!
//! A declaration that several sources have in the same spelling, as they do if it comes from a header, is
//! in the joined unit once. So an ordinary edit of that unit changes every copy of it, and a pass sees a
//! function's declarations, its definition and all its callers side by side.

mod joiner;
mod outer;
mod sources;
#[cfg(test)]
mod tests;

pub use joiner::Joiner;
pub use sources::JoinedSources;

//! What failed: the catalogue of families, and the one member that a reduction is pinned to.

mod catalogue;
mod detector;
mod member;
mod messages;
mod signature;
mod testimony;
#[cfg(test)]
mod tests;

pub use catalogue::{Catalogue, Pattern};
pub use detector::Detector;
pub use member::Failure;
pub use messages::{errors, excerpt, guilty_function, portable_parts, without_folders, without_names};
pub use signature::Signature;
pub use testimony::{ParsedOutput, SIGNAL_WORDS, look_alike};

//! What failed: the catalogue of families, and the one member that a reduction is pinned to.

mod catalogue;
mod member;
mod messages;

pub use catalogue::Signature;
pub use member::Failure;
pub use messages::{errors, excerpt, is_environment_fault};

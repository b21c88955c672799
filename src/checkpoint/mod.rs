//! What `resume` needs, in the `.state` folder of the output.
//!
//! What a released version wrote must open in every later release. So the stored shapes are structs of their
//! own, apart from the types that the program works with: `parts` holds those that all versions share, `v1`
//! reads version 1, and `v2` reads and writes the present one. A stored struct may gain a field that has a
//! default. Any other change needs a new version.

mod diagnosis;
mod fingerprint;
mod parts;
mod request;
mod store;
mod v1;
mod v2;
mod wrong_result;

pub use fingerprint::Fingerprint;
pub use request::{Request, Surroundings};
pub use store::{Opened, Restored, SavedProgress, Store};
pub use v2::StoredCase;

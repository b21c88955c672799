//! What `resume` needs, in the `.state` folder of the output.

mod checkpoint;
mod fingerprint;
mod request;
mod store;

pub use checkpoint::{Best, Checkpoint, SavedDiagnosis, SavedUnit, Stage};
pub use fingerprint::Fingerprint;
pub use request::{Request, Surroundings};
pub use store::{Opened, Store};

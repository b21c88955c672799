//! The bundle: its manifest, script, report and tarball, and the proof that it works.

mod archive;
mod contents;
mod folder;
mod manifest;
mod proof;
mod report;
mod script;

pub use contents::{Bundle, File};
pub use folder::Folder;
pub use manifest::{Completion, FORMAT_VERSION, Host, Manifest, Sizes, Tool};
pub use proof::{Proof, Stored, prove};

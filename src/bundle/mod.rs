//! The bundle: its manifest, script, report and tarball, and the proof that it works.

mod archive;
mod contents;
mod folder;
mod manifest;
mod posix_regex;
mod proof;
mod report;
mod script;

pub use contents::{Bundle, File};
pub use folder::Folder;
pub use manifest::{Completion, FORMAT_VERSION, Host, Manifest, Signs, Sizes, Tool};
pub use proof::{Proof, Stored, prove};
pub use script::command_line;

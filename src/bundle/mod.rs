//! The bundle: its manifest, script, report and tarball, and the proof that it works.

mod archive;
mod claim;
mod contents;
mod findings;
mod folder;
mod manifest;
mod posix_regex;
mod proof;
mod report;
mod script;
mod stored;
mod vendor;

pub use claim::Claim;
pub use contents::{Bundle, File};
pub use findings::{Findings, Format, Outcome, VersionResult, Workaround, conclusions};
pub use folder::Folder;
pub use manifest::{Completion, FORMAT_VERSION, Host, Manifest, Signs, Sizes, Tool};
pub use proof::{Proof, prove};
pub use report::version_table;
pub use script::command_line;
pub use stored::Stored;

//! The bundle: its manifest, script, report and tarball, and the proof that it works.

mod archive;
mod claim;
mod compare_script;
mod contents;
mod conversion;
mod folder;
mod format_version;
mod layout;
mod manifest;
mod markup;
mod owner;
mod patch;
mod posix_regex;
mod proof;
mod rendering;
mod report;
mod script;
mod signs;
mod stored;
mod v1;
mod vendor;
mod versions;

pub use claim::Claim;
pub use compare_script::{GPU_PROBE, REFERENCE_COMPILER};
pub use contents::{Bundle, File};
pub use conversion::failure_json;
pub use folder::{Folder, UNFINISHED, replace_file};
pub use format_version::Versioned;
pub use layout::{HOST, MANIFEST, MARKDOWN_REPORT, PATCH, PLAIN_REPORT, SCRIPT, SOURCES};
pub use manifest::{Findings, Manifest};
pub use proof::{Proof, prove};
pub use report::{Decision, memory_table, validity_summary};
pub use script::command_line;
pub use stored::Stored;
pub use v1::{
    CMakeChange, Checked, CodeLine, Completion, FORMAT_VERSION, Format, GeneratedLine, Host, LeftOut,
    MemoryAccount, Outcome, Signs, Sizes, SourcePatch, Tool, TriggerPlace, TritonKernel, UnhelpfulChange,
    Validity, Variable, VersionResult, Workaround, WrongResult,
};
pub use versions::{conclusions, version_table};

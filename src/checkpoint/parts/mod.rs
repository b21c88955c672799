//! The stored shapes that versions 1 and 2 share.
//!
//! Each has the name of the working type that it stands for, and converts to and from that type.

mod commands;
mod failures;
mod runs;
mod text_lines;
mod values;

pub use commands::{Command, CommandSource, FileForm, Recipe, SCRIPT_DRIVER, Source};
pub use failures::{Detector, Failure, Odds, Site};
pub use runs::{Process, Run};
pub use text_lines::TextWithLines;
pub use values::{Device, FixedFile, Language, Path, Product, Sanitizer, Spelling, Symptom, Unreadable, all};

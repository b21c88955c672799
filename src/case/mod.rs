//! The thing that is reduced: files, the steps that build them, and what that build must do.
//!
//! Everything here is plain data. Nothing reads a file or starts a program.

mod definitions;
mod expectation;
mod file;
pub mod fortran_modules;
mod step;
mod test_case;

pub use definitions::{Definitions, Shape, missing_name};
pub use expectation::{Expectation, FailureId, StepLimits};
pub use file::{CaseFile, Contents, FileId, FixedFile, SourceProgress, SourceText, TextForm};
pub use step::{BuildStep, Compile, Link, LinkInput, MustPass, SourceBuild, TestScript};
pub use test_case::{TestCase, WrittenAs};

//! The thing that is reduced: files, the steps that build them, and what that build must do.
//!
//! Everything here is plain data. Nothing reads a file or starts a program.

mod comparison;
mod definitions;
mod difference;
mod expectation;
mod file;
pub mod fortran_modules;
mod joined;
mod step;
mod test_case;
mod uses;

pub use comparison::{Comparison, End, RunResult, Symptom};
pub use definitions::{Definitions, Shape, missing_name};
pub use difference::{
    Background, Check, Device, Difference, Execute, PRINTF_HEADER, PROGRAM, Sanitizer, Standing, WrongResult,
};
pub use expectation::{Expectation, FailureId, StepLimits};
pub use file::{CaseFile, Contents, FileId, FixedFile, SourceProgress, SourceText, TextForm};
pub use joined::{JoinedSources, Joiner};
pub use step::{BuildStep, Compile, Link, LinkInput, MustPass, SourceBuild, TestScript};
pub use test_case::{TestCase, WrittenAs};
pub use uses::Uses;

//! All that is known of each compiler driver.

mod changes;
mod clang;
mod command;
mod contract;
mod diagnostics;
mod flags;
mod gcc;
mod generic;
mod gnu_options;
mod link;
mod nvcc;
mod nvhpc;
mod recipe;
mod redirect;
mod script;
mod source;
mod tool;
mod toolkit;
mod traits;

pub use changes::Change;
pub use command::{Command, FLAG_VARIABLES};
#[allow(unused_imports)]
pub use contract::{Approach, Driver, Evidence, FirstRun, Probing, TextSource, driver_of, named};
pub use diagnostics::{Diagnostic, diagnostics};
#[allow(unused_imports)]
pub use flags::{Flag, Purpose};
pub use link::{LinkEvidence, Product};
pub use nvcc::complete_from_log;
pub use recipe::{CUDA_HOME, FileForm, Recipe, Step, TEST_SCRIPT};
pub use source::{Dialect, Source};
pub use toolkit::{Toolkit, version_of};
pub use traits::Traits;

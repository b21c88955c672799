//! All that offrepro knows about compiler drivers.
//!
//! A [`Command`] is the user's command, read into options and inputs. From a failed run of it, its
//! [`Driver`] proposes each [`Approach`]: a text to reduce, and a [`Recipe`] that compiles that text
//! anywhere. A recipe is run as one or more [`Step`]s.
//!
//! To add a driver, implement the trait of `contract.rs` in a new file, and list it in `registry.rs`.

mod approach;
mod changes;
mod clang;
mod command;
mod contract;
mod diagnostics;
mod evidence;
mod flags;
mod fortran_extensions;
mod forwarded;
mod gcc;
mod generic;
mod gnu_options;
mod host_check;
mod input_paths;
mod installed_clang;
mod library;
mod link;
mod link_alone;
mod link_inputs;
mod nvcc;
mod nvhpc;
mod parse;
mod recipe;
mod redirect;
mod references;
mod refused_line;
mod registry;
mod second_compilers;
mod side_effects;
mod source;
mod step;
mod tool;
mod toolkit;
mod traits;
mod variables;
mod variant;
mod version;

pub use approach::{Approach, TextSource};
pub use changes::Change;
pub use command::Command;
pub use contract::{Driver, Probing};
pub use diagnostics::{Diagnostic, diagnostics};
pub use evidence::{Evidence, FirstRun, Product};
pub use flags::{Flag, Purpose};
pub use host_check::HostCheck;
pub use installed_clang::newest_clang;
pub use library::{LIBRARY_FOLDERS, Library, build_c, host_options};
pub use link::LinkEvidence;
pub use nvcc::complete_from_log;
pub use recipe::{CUDA_HOME, FileForm, Recipe, TEST_SCRIPT, poison_option};
pub use references::{Reference, Variants};
pub use refused_line::PtxError;
pub use registry::{driver_of, named};
pub use second_compilers::second_compilers;
pub use source::{Dialect, Source};
pub use step::Step;
pub use toolkit::Toolkit;
pub use traits::Vendor;
pub use variables::FLAG_VARIABLES;
pub use variant::{CompilerEdit, Variant};
pub use version::{gcc_version_behind, is_part_of_gcc, version_of};

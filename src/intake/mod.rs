//! Finds the command that fails, and the files that it reads.
//!
//! [`find`] is the way in. It turns what the user said ([`Hints`]) into the commands to try
//! ([`Build`]). Those come from the command line (`typed`), a compile database (`database`), a build
//! log (`log`), a build that offrepro runs and watches (`watched`), or a guess (`guess`). `capture`
//! finds the call of a compiler library in which a watched program fails.
//!
//! For a link, [`Provenance`] traces each object back to the command that compiled it. `headers` and
//! `modules` gather a source and what it needs into one text.

mod build_tools;
mod capture;
pub mod database;
mod failing_step;
mod found;
mod guess;
mod headers;
mod hints;
mod kokkos;
mod launchers;
pub mod limits;
pub mod log;
mod lookup;
mod module_index;
mod modules;
mod paths;
mod program;
mod programs;
mod provenance;
mod resolve;
mod shell;
mod step;
mod test_script;
mod triton;
mod typed;
mod watched;
mod wrappers;

pub use found::{Build, CommandSource};
pub use headers::with_own_headers;
pub use hints::Hints;
pub use lookup::find;
pub use module_index::{modules_declared_in, modules_used_in};
pub use modules::with_modules;
pub use paths::normalised;
pub use program::{RUN_WORD, find_program};
pub use provenance::Provenance;
pub use test_script::ScriptBuild;
pub use typed::command as typed_command;
pub use wrappers::inner_command;

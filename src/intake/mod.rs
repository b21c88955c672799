//! Finds the command that fails, and the files that it reads.

mod builds;
pub mod database;
mod guess;
mod headers;
pub mod limits;
pub mod log;
mod lookup;
mod modules;
mod provenance;
mod shell;
mod step;
mod test_script;
mod wrappers;

pub use headers::with_own_headers;
pub use lookup::{Build, CommandSource, Hints, find};
#[allow(unused_imports)]
pub use modules::{with_modules, without_modules};
pub use provenance::Provenance;
pub use step::normalised;
pub use test_script::ScriptBuild;
pub use wrappers::inner_command;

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
mod wrappers;

pub use headers::with_own_headers;
pub use lookup::{Build, CommandSource, Hints, find};
pub use modules::{with_modules, without_modules};
pub use provenance::Provenance;
pub use step::normalised;
pub use wrappers::inner_command;

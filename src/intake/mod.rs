//! Finds the command that fails, and the files that it reads.

mod database;
mod guess;
mod headers;
mod lookup;
mod modules;
mod wrappers;

pub use headers::with_own_headers;
pub use lookup::{Build, Hints, Origin, find};
pub use modules::{with_modules, without_modules};
pub use wrappers::inner_command;

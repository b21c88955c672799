//! Reduces a failure of a link: its inputs first, at milliseconds a try, and then the sources that are left.

mod avoiding;
mod flow;
mod guard;
mod inputs;
mod members;
mod minimise;
mod modules;
mod project;
mod rounds;
mod saved;
mod symbols;

pub use flow::{reduce, resume};
pub use guard::LinkGuard;
pub use inputs::with_missing_inputs_built;
pub use saved::SavedProject;

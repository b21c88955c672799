//! Reduces a failure of a link: its inputs first, at milliseconds a try, and then the sources that are left.

mod avoiding;
mod inputs;
mod members;
mod minimise;
mod modules;
mod project;
mod rounds;
mod symbols;

pub use inputs::with_missing_inputs_built;
pub use rounds::reduce;

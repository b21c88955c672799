//! Workers on other machines, which test the search's candidates.

mod delta;
mod fleet;
mod launch;
mod peer;
mod protocol;
mod worker;

pub use fleet::Fleet;
pub use launch::Launch;
pub use worker::Worker;

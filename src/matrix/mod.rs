//! Runs a bundle on other toolchains.

mod choice;
mod comparison;
mod family;
mod fetch;
mod installed;
mod observation;
mod toolchain;
mod trial;

pub use choice::Choice;
pub use comparison::{Comparison, compare};
pub use family::{made_with, release_order};
pub use fetch::major_of;
pub use toolchain::Toolchain;
pub use trial::Trial;

//! Runs a bundle on other toolchains.

mod fetch;
mod table;
mod toolchain;
mod trial;

pub use fetch::major_of;
pub use table::matrix;
pub use toolchain::{Choice, Toolchain, release_order};
pub use trial::{Trial, made_with};

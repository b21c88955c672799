//! Turns a reduced case into a bundle: anonymizes it, proves it, locates its trigger, and finds workarounds.

mod anonymize;
mod finisher;
mod link_stage;
mod memory;
mod package;
mod plain_tools;
mod proof;
mod refused_line;
mod stage;
mod tools;
mod trigger;
mod triton;
mod validity;
mod workarounds;
mod wrong_result;

pub use finisher::{Finisher, Original};
pub use package::{PackageOptions, Packager};

//! Turns a reduced case into a bundle: anonymizes it, proves it, and finds workarounds.

mod anonymize;
mod finisher;
mod package;
mod proof;
mod refused_line;
mod stage;
mod tools;
mod workarounds;

pub use finisher::{Finisher, Original};
pub use package::{PackageOptions, Packager};

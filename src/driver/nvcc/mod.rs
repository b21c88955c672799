//! NVIDIA's driver, and the tools that it runs: cudafe++, cicc and ptxas.

mod command;
mod diagnostics;
mod flags;
mod recipe;
mod steps;
mod toolkit;

pub use command::{Command, FLAG_VARIABLES};
pub use diagnostics::{Diagnostic, diagnostics};
pub use recipe::{Culprit, Recipe, Stage};
pub use steps::{Step, complete_from_log};
pub use toolkit::{Toolkit, is_prelude};

/// Valid input with nothing in it that could be a trigger.
pub const TRIVIAL_SOURCE: &str = "__global__ void offrepro_trivial() {}\n";

//! The commands that reduce, resume and verify. This module owns the checkpoint and the output folder.

mod flow;
mod recorder;
mod settings;
mod task;
mod verify;

pub use flow::Reduction;
pub use settings::Settings;
pub use task::{Task, as_problem};
pub use verify::verify;

//! The steps of a reduction, in order: diagnose, isolate, slice, search, polish, package.

mod diagnose;
mod isolate;
mod own_text;
mod package;
mod polish;
mod reduce;
mod session;
mod slice;
mod stage;
mod verify;

pub use diagnose::{Diagnosis, Question, diagnose};
pub use reduce::{Reduction, Settings, reduce};
pub use session::{Interrupted, Progress, Session};
pub use verify::verify;

//! The steps of a reduction, in order: diagnose, isolate, slice, search, polish, package.

mod anonymize;
mod control;
mod diagnose;
mod ir_stage;
mod link;
mod load;
mod package;
mod polish;
mod ptx_stage;
mod reduce;
mod reducer;
mod refusal;
mod session;
mod setup;
mod single;
mod slice;
mod tools;
mod unit_reduction;
mod verify;
mod workarounds;

pub use diagnose::{Diagnosis, Question, diagnose};
pub use reduce::{Reduction, Settings, reduce};
pub use session::{Interrupted, Progress, Session, check_interrupt};
pub use verify::verify;

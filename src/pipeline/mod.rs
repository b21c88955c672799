//! The steps of a reduction, in order: diagnose, isolate, slice, search, polish, package.

mod anonymize;
mod control;
mod diagnose;
mod first_run;
mod ir_stage;
mod link;
mod load;
mod observe;
mod outcome;
mod package;
mod polish;
mod proving;
mod ptx_stage;
mod reduce;
mod reducer;
mod refusal;
mod remote;
mod session;
mod setup;
mod single;
mod slice;
mod state;
mod tools;
mod unit_reduction;
mod verify;
mod workarounds;

pub use diagnose::{DiagnoseRequest, Diagnosis, diagnose};
pub use reduce::{Reduction, Settings, Task, as_problem};
pub use remote::{Launch, Worker};
pub use session::{Progress, Session, check_interrupt};
pub use state::{Opened, Request, Store};
pub use verify::verify;

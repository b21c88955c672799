//! The phases of a reduction. Each takes a test case and returns a smaller one.
//!
//! A phase that has nothing to do returns the case as it is, so every case goes through the same list. A
//! resumed run does too: each source records how far it has come.

mod drop_inputs;
mod link_options;
mod lone_call;
mod merge_files;
mod recorded_values;
mod run_command;
pub mod source;
mod sources;
mod together;
mod unused_copies;

use crate::case::TestCase;
use crate::context::{Context, Stopped};

type Phase = fn(TestCase, &Context) -> Result<TestCase, Stopped>;

const PHASES: [Phase; 7] = [
    lone_call::run,
    recorded_values::run,
    drop_inputs::run,
    sources::run,
    merge_files::run,
    link_options::run,
    run_command::run,
];

pub fn reduce(mut case: TestCase, context: &Context) -> Result<TestCase, Stopped> {
    for phase in PHASES {
        case = phase(case, context)?;
    }
    Ok(case)
}

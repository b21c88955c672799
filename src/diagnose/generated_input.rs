//! Tells whether an ordinary error is about the user's code, or about code that a compiler has generated.

use super::observe::Observation;
use crate::driver::{Command, PtxError};
use crate::failure::{self, Failure, Signature};
use crate::intake;
use crate::process::{Process, Run};

/// The host compiler's first error, if the driver's own code has caused it.
pub fn error_in_host_code(observation: &Observation) -> Option<String> {
    let Observation { command, run, temporaries, .. } = observation;
    if !has_ordinary_error(run) || !command.driver.wrote_bad_host_code(command, run, temporaries.path()) {
        return None;
    }
    failure::compiler_errors(&run.output).into_iter().next().map(|error| error.message)
}

/// The command of nvcc that a wrapper has run, if an ordinary error came after nvcc's front end had accepted
/// the source. Under the wrapper, nvcc does not keep the files that tell whose fault that is.
pub fn nvcc_behind_wrapper(observation: &Observation) -> Option<Command> {
    let Observation { command, started, run, .. } = observation;
    let has_accepted = |process: &Process| process.name() == "cudafe++" && !process.has_failed();
    if command.driver.traits().is_known || !run.processes.iter().any(has_accepted) || !has_ordinary_error(run)
    {
        return None;
    }
    intake::inner_command(command, started, run)
}

/// Whether the line that ptxas refuses is from an `asm` statement, which the compiler has only copied.
pub fn is_in_inline_asm(process: &Process, run: &Run) -> bool {
    PtxError::find(process, &run.output).is_some_and(|error| error.is_in_inline_asm())
}

fn has_ordinary_error(run: &Run) -> bool {
    Failure::of(run).is_some_and(|(failure, _)| Signature::of(&failure).is_none())
}

//! Runs the user's build under watch, and finds out what fails on which source.

mod build;
mod diagnosis;
mod first_run;
mod generated_input;
mod missing_inputs;
mod must_pass;
mod object_jobs;
mod observe;
pub mod own_sources;
mod refusal;
mod relocation;
mod request;
mod retries;
mod script;
mod wrong_result;

use anyhow::Result;

pub use diagnosis::{Diagnosis, FailingBuild, LinkBuild};
pub use object_jobs::{ObjectJob, in_module_order};
pub use request::{DiagnoseRequest, Requested, RunRequest};

use crate::session::Session;

/// Fails with a `Problem` unless the build shows a failure that can be reduced.
pub fn diagnose(request: &DiagnoseRequest, session: &Session) -> Result<Diagnosis> {
    session.enter("diagnose");
    let mut diagnosis = match &request.build {
        Requested::Commands(build) => build::diagnose(request, build, session)?,
        Requested::Program(build, run) => wrong_result::diagnose(run, build, request.jobs, session)?,
        Requested::Script(script) => script::diagnose(request, script, session)?,
    };
    if let Some(line) = &request.passes_with {
        diagnosis.must_pass = Some(must_pass::checked(line, &diagnosis.build, session)?);
    }
    Ok(diagnosis)
}

//! Diagnoses the script of `--test`: it must exit 0 on the user's file, and not on an empty one.

use std::time::Duration;

use anyhow::Result;
use tempfile::TempDir;

use super::diagnosis::{Diagnosis, FailingBuild};
use super::observe::completed;
use super::refusal::with_what_happened;
use super::request::DiagnoseRequest;
use super::retries::Retries;
use crate::failure::{Detector, Failure, Signature};
use crate::intake::{CommandSource, ScriptBuild};
use crate::lang::Spelling;
use crate::oracle::Input;
use crate::problem::Problem;
use crate::process::{self, Cancel, Invocation, Limits, Run, machine};
use crate::session::{Session, check_interrupt};
use crate::text;

/// The empty file may take twice as long as the user's, and this much more. A script that hangs on it is fine.
const EMPTY_FILE_GRACE: Duration = Duration::from_secs(10);

pub fn diagnose(request: &DiagnoseRequest, script: &ScriptBuild, session: &Session) -> Result<Diagnosis> {
    let contents = text::read(&script.path())?;
    let mut retries = Retries::new(request.tries, session);
    let (run, temporaries) = loop {
        let (run, folder) = run_beside(&contents, script, &Limits::default(), session)?;
        if run.succeeded() {
            break (run, folder);
        }
        let problem = Problem::not_shown(
            "the script does not exit 0 on the file as it is",
            "it runs in an empty folder with a copy of the file; give it absolute paths for all else",
        );
        retries.after_clean_runs(1, with_what_happened(problem, script.program.display(), &run))?;
    };
    let odds = retries.after_failure(1);
    let command_source = CommandSource::CommandLine;
    let line = text::shell_line(&[text::from_os(&script.program)]);
    session.progress.note(&format!("using the command from {command_source}: {line}"));
    check_refuses_empty_file(script, 2 * run.elapsed + EMPTY_FILE_GRACE, session)?;

    let process = run.processes.last().cloned().unwrap_or_default();
    Ok(Diagnosis {
        build: FailingBuild::Script(script.clone()),
        command_source,
        triton_version: None,
        signature: Signature::named("test")?,
        failure: Failure { tool: process.name().to_owned(), exit_code: Some(0), ..Failure::default() },
        detector: Detector::default(),
        must_pass: None,
        wrong_result: None,
        odds,
        process,
        run,
        temporaries,
    })
}

/// A script that accepts an empty file most likely reads the original, and would accept any candidate.
fn check_refuses_empty_file(script: &ScriptBuild, patience: Duration, session: &Session) -> Result<()> {
    let cancel = Cancel::default().within(patience);
    let limits = Limits { cancel, ceiling: Some(machine::ceiling()), ..Limits::default() };
    let (run, _) = run_beside("", script, &limits, session)?;
    check_interrupt()?;
    if !run.succeeded() {
        return Ok(());
    }
    let name = text::file_name(&script.source.name);
    let next = format!("have it test {name} in the folder that it is run in, not by an absolute path");
    Err(Problem::unusable("the script exits 0 on an empty file too", next).into())
}

/// Runs the script in a new folder that holds only the source, with these contents.
fn run_beside(
    contents: &str,
    script: &ScriptBuild,
    limits: &Limits,
    session: &Session,
) -> Result<(Run, TempDir)> {
    let folder = Input::alone(script.file_name(), Spelling::Written).write(contents, &session.scratch)?;
    let invocation = Invocation::new([text::from_os(&script.program)], folder.path());
    // The script is not watched: it may start a debugger, which fails under ptrace.
    let run = completed(process::run(&invocation, limits), &invocation, &session.scratch)?;
    Ok((run, folder))
}

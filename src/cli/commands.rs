//! Runs one command, and maps its result to output and an exit code.

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::Parser;

use super::arguments::{Action, Arguments};
use super::progress::Reporter;
use super::results::{self, Output};
use crate::failure::Catalogue;
use crate::oracle::Ledger;
use crate::pipeline::{self, Session};
use crate::problem::Problem;
use crate::{process, text};

/// The `offrepro` program.
pub fn run() -> ExitCode {
    let arguments = Arguments::parse();
    let output = perform(&arguments).unwrap_or_else(|error| {
        let problem = as_problem(error);
        let _ = writeln!(std::io::stderr(), "error: {problem}");
        results::problem(&problem)
    });
    let shown = if arguments.json { format!("{:#}\n", output.json) } else { output.text };
    // A closed pipe is not an error.
    let _ = std::io::stdout().write_all(&text::encode(&shown));
    ExitCode::from(process::interruption().map_or(output.code, |signal| 128 + signal))
}

fn perform(arguments: &Arguments) -> Result<Output> {
    Catalogue::extend(&arguments.signatures)?;
    match &arguments.action {
        Action::Signatures => Ok(results::signatures()),
        Action::Diagnose(input) => {
            in_session(|session| Ok(results::diagnosis(&pipeline::diagnose(&input.question()?, session)?)))
        }
        Action::Reduce(reduce) => in_session(|session| {
            let reduction = pipeline::reduce(&reduce.input.question()?, &reduce.settings(), session)?;
            let output = results::reduction(&reduction);
            Ok(if reduce.stats { results::with_statistics(output, &reduction, session) } else { output })
        }),
        Action::Matrix { bundle, toolchains } => in_session(|session| toolchains.matrix(bundle, session)),
        Action::Corpus(corpus) => in_session(|session| corpus.perform(session)),
        Action::Verify { bundle, toolkit } => in_session(|session| {
            let (manifest, version) = pipeline::verify(bundle, toolkit.as_deref(), session)?;
            Ok(results::verified(&manifest, version.as_deref()))
        }),
    }
}

fn in_session(work: impl FnOnce(&Session) -> Result<Output>) -> Result<Output> {
    process::catch_interrupts()?;
    let ledger = Arc::new(Ledger::default());
    let reporter = Reporter::new(Arc::clone(&ledger));
    work(&Session::new(&reporter, ledger)?)
}

fn as_problem(error: anyhow::Error) -> Problem {
    if process::interruption().is_some() {
        return Problem::unusable(pipeline::Interrupted.to_string(), "run the command again");
    }
    error.downcast().unwrap_or_else(|error| {
        Problem::unusable(format!("{error:#}"), "check disk space, permissions and TMPDIR, and try again")
    })
}

//! Runs one command, and maps its result to output and an exit code.

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::Parser;
use serde_json::Value;

use super::arguments::{Action, Arguments, Execution, Resume};
use super::manual;
use super::progress::Reporter;
use super::results::{self, Output};
use crate::failure::Catalogue;
use crate::oracle::QueryStats;
use crate::pipeline::{self, Opened, Reduction, Request, Session, Store, Task, Worker, as_problem};
use crate::problem::{Class, Problem};
use crate::{process, text};

/// The `offrepro` program.
pub fn run() -> ExitCode {
    let arguments = Arguments::parse();
    let output = perform(&arguments).unwrap_or_else(|error| {
        let mut problem = as_problem(error);
        if problem.next.is_empty() {
            problem.next = "run the command again".to_owned();
        }
        let _ = std::io::stderr().write_all(&text::encode(&format!("error: {problem}\n")));
        match (&arguments.action, problem.class) {
            (Action::Corpus(_), Class::Passing) => Output { code: 3, ..results::problem(&problem) },
            _ => results::problem(&problem),
        }
    });
    // JSON is UTF-8, and a path may not be.
    let json = || String::from_utf8_lossy(&text::encode(&format!("{:#}\n", output.json))).into_owned();
    let shown = if arguments.json { json() } else { output.text };
    // A closed pipe is not an error.
    let _ = std::io::stdout().write_all(&text::encode(&shown));
    ExitCode::from(process::interruption().map_or(output.code, |signal| 128 + signal))
}

fn perform(arguments: &Arguments) -> Result<Output> {
    // These two take their signatures from the run that they belong to.
    let is_own_run = !matches!(arguments.action, Action::Resume(_) | Action::Worker);
    let additions = if is_own_run { Catalogue::additions(&arguments.signatures)? } else { Vec::new() };
    if is_own_run {
        Catalogue::extend(&additions);
    }
    match &arguments.action {
        Action::Resume(options) => resume(options),
        Action::Worker => {
            let worker = Worker::hired()?;
            in_session(|session| {
                worker.serve(session);
                Ok(Output::new(String::new(), Value::Null))
            })?;
            // It has stopped as it should, whichever signal asked for that.
            std::process::exit(0)
        }
        Action::Completions { shell } => Ok(manual::completions(*shell)),
        Action::Man { folder } => manual::write_pages(folder),
        Action::Signatures => Ok(results::signatures()),
        Action::Diagnose(input) => {
            in_session(|session| Ok(results::diagnosis(&pipeline::diagnose(&input.question()?, session)?)))
        }
        Action::Reduce(reduce) => in_logged_session(reduce.execution.stats, |session| {
            let task = Task {
                settings: &reduce.settings(&reduce.execution)?,
                question: &|| reduce.input.question(),
                session,
            };
            Ok(summary(&task.reduce(Request::present(additions))?, &reduce.execution, session))
        }),
        Action::Matrix { bundle, toolchains } => in_session(|session| toolchains.matrix(bundle, session)),
        Action::Corpus(corpus) => in_session(|session| corpus.perform(session)),
        Action::Verify { bundle, toolkit } => in_session(|session| {
            let (manifest, version) = pipeline::verify(bundle, toolkit.as_deref(), session)?;
            Ok(results::verified(&manifest, version.as_deref()))
        }),
    }
}

fn resume(options: &Resume) -> Result<Output> {
    let (store, progress) = match Store::open(&options.folder)? {
        Opened::Finished(stored, folder) => return Ok(results::finished(&stored.contents(), &folder)),
        Opened::Stopped(store, progress) => (store, progress),
    };
    let Request { arguments, directory, surroundings } = &store.request;
    let Ok(Arguments { action: Action::Reduce(first), .. }) =
        Arguments::try_parse_from(arguments.iter().map(|it| text::to_os(it)))
    else {
        return Err(Problem::unusable(
            "the saved request cannot be read",
            "resume with the offrepro that started the run, or a later one",
        )
        .into());
    };
    let settings = &options.settings(&first)?;
    progress.iter().try_for_each(|it| it.0.toolchain.check_files_and_path())?;
    surroundings.enter();
    let question = &|| first.input.question_again(directory);
    in_logged_session(options.execution.stats, |session| {
        let reduction = Task { settings, question, session }.resume(&store, progress.map(|it| *it))?;
        Ok(summary(&reduction, &options.execution, session))
    })
}

fn summary(reduction: &Reduction, execution: &Execution, session: &Session) -> Output {
    let output = results::reduction(reduction);
    if execution.stats { results::with_statistics(output, reduction, session) } else { output }
}

fn in_session(work: impl FnOnce(&Session) -> Result<Output>) -> Result<Output> {
    in_logged_session(false, work)
}

fn in_logged_session(
    lists_checkpoints: bool,
    work: impl FnOnce(&Session) -> Result<Output>,
) -> Result<Output> {
    process::supervise()?;
    let ledger = Arc::new(QueryStats::default());
    let reporter = Reporter::new(Arc::clone(&ledger), lists_checkpoints);
    work(&Session::new(&reporter, ledger)?)
}

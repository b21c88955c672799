//! Runs one command, and turns its result into output and an exit code.

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::Parser;

use super::arguments::{Action, Arguments, Execution, Reduce, Resume};
use super::output::Output;
use super::progress::{LogDetail, Reporter};
use super::{debug_log, manual, results, statistics};
use crate::checkpoint::{Opened, Request, Store};
use crate::diagnose::diagnose;
use crate::failure::Catalogue;
use crate::oracle::QueryStats;
use crate::problem::{Class, Problem};
use crate::remote::Worker;
use crate::run::{Reduction, Task, as_problem, verify};
use crate::session::Session;
use crate::{process, text};

/// A nightly job tells trouble with the machine from a result by this exit code.
const CORPUS_TROUBLE: u8 = 3;

/// The `offrepro` program.
pub fn run() -> ExitCode {
    let arguments = Arguments::parse();
    let output = perform(&arguments).unwrap_or_else(|error| report_error(error, &arguments.action));
    let mut shown = text::encode(&output.text).into_owned();
    if arguments.json {
        // JSON must be UTF-8, and a path in it may not be.
        let json = format!("{:#}\n", output.json);
        shown = String::from_utf8_lossy(&text::encode(&json)).into_owned().into_bytes();
    }
    // A closed pipe is not an error.
    let _ = std::io::stdout().write_all(&shown);
    ExitCode::from(process::interruption().map_or(output.code, |signal| 128 + signal))
}

fn report_error(error: anyhow::Error, action: &Action) -> Output {
    let mut problem = as_problem(error);
    if problem.next.is_empty() {
        problem.next = "run the command again".to_owned();
    }
    let _ = std::io::stderr().write_all(&text::encode(&format!("error: {problem}\n")));
    let mut output = results::problem(&problem);
    if matches!(action, Action::Corpus(_)) && problem.class == Class::Passing {
        output.code = CORPUS_TROUBLE;
    }
    output
}

fn perform(arguments: &Arguments) -> Result<Output> {
    debug_log::start()?;
    let mut signatures = Vec::new();
    // A resumed run and a worker take the user's signatures from the run that they belong to.
    if !matches!(arguments.action, Action::Resume(_) | Action::Worker) {
        signatures = Catalogue::additions(&arguments.signatures)?;
        Catalogue::extend(&signatures);
    }
    match &arguments.action {
        Action::Reduce(options) => reduce(options, signatures),
        Action::Resume(options) => resume(options),
        Action::Worker => work(),
        Action::Diagnose(input) => {
            in_session(|session| Ok(results::diagnosis(&diagnose(&input.request()?, session)?)))
        }
        Action::Verify { bundle, toolkit } => in_session(|session| {
            let (manifest, version) = verify(bundle, toolkit.as_deref(), session)?;
            Ok(results::verified(&manifest, version.as_deref()))
        }),
        Action::Matrix { bundle, toolchains } => in_session(|session| toolchains.matrix(bundle, session)),
        Action::Corpus(corpus) => in_session(|session| corpus.perform(session)),
        Action::Signatures => Ok(results::signatures()),
        Action::Completions { shell } => Ok(manual::completions(*shell)),
        Action::Man { folder } => manual::write_pages(folder),
    }
}

fn reduce(options: &Reduce, signatures: Vec<String>) -> Result<Output> {
    let execution = &options.execution;
    in_session_with(log_detail(execution), |session| {
        let task = Task {
            settings: &options.settings(execution)?,
            find_build: &|| options.input.request(),
            session,
        };
        Ok(summary(&task.reduce(Request::present(signatures))?, execution, session))
    })
}

fn resume(options: &Resume) -> Result<Output> {
    let (store, progress) = match Store::open(&options.folder)? {
        Opened::Finished(stored, folder) => return Ok(results::finished(&stored.contents(), &folder)),
        Opened::Stopped(store, progress) => (store, progress),
    };
    let request = &store.request;
    let parsed = Arguments::try_parse_from(request.arguments.iter().map(|word| text::to_os(word)));
    let Ok(Arguments { action: Action::Reduce(first_run), .. }) = parsed else {
        let next = "resume with the offrepro that started the run, or a later one";
        return Err(Problem::unusable("the saved request cannot be read", next).into());
    };
    let settings = &options.settings(&first_run)?;
    if let Some(progress) = &progress {
        progress.toolchain().check_files_and_path()?;
    }
    request.surroundings.enter();
    let find_build = &|| first_run.input.request_again(request.directory());
    in_session_with(log_detail(&options.execution), |session| {
        let reduction =
            Task { settings, find_build, session }.resume(&store, progress.map(|saved| *saved))?;
        Ok(summary(&reduction, &options.execution, session))
    })
}

fn work() -> Result<Output> {
    let worker = Worker::join()?;
    // The run quotes the end of a worker's log if the worker dies, so nothing may push the cause out of it.
    in_session_with(LogDetail::Events, |session| worker.serve(session))?;
    // The worker has stopped as it should, even if it was a signal that asked for that.
    std::process::exit(0)
}

fn summary(reduction: &Reduction, execution: &Execution, session: &Session) -> Output {
    let mut output = results::reduction(reduction);
    if execution.stats {
        statistics::append(&mut output, &reduction.statistics, session);
    }
    output
}

fn in_session<T>(work: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
    in_session_with(LogDetail::Status, work)
}

fn log_detail(execution: &Execution) -> LogDetail {
    if execution.stats { LogDetail::Checkpoints } else { LogDetail::Status }
}

fn in_session_with<T>(detail: LogDetail, work: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
    process::supervise()?;
    let query_stats = Arc::new(QueryStats::default());
    let reporter = Reporter::new(Arc::clone(&query_stats), detail);
    work(&Session::new(&reporter, query_stats)?)
}

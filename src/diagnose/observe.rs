//! One watched run of the user's command, on their source or on trivial input.

use std::io;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::driver::{self, Command, Source};
use crate::failure::{Detector, Failure};
use crate::problem::Problem;
use crate::process::{self, Cancel, Invocation, Limits, Process, Run, Scratch, machine};
use crate::text;

pub struct Observation {
    pub command: Command,
    pub started: Invocation,
    pub run: Run,
    /// Holds all that the run wrote.
    pub temporaries: TempDir,
}

pub fn observe(
    command: &Command,
    detector: &Detector,
    scratch: &Scratch,
    limits: &Limits,
) -> Result<Observation> {
    let temporaries = scratch.folder()?;
    let started = command.redirected(temporaries.path());
    let limits = Limits { watchdog: detector.watchdog(), inspects: true, ..limits.clone() };
    let run = completed(process::watch(&started, &limits), &started, scratch)?;
    Ok(Observation { command: command.clone(), started, run, temporaries })
}

/// Makes sure that a run took place on a disk with room, and that it lists at least one process.
pub fn completed(run: io::Result<Run>, started: &Invocation, scratch: &Scratch) -> Result<Run> {
    let mut run = run.map_err(|error| {
        Problem::unusable(
            format!("cannot run {}: {error}", started.words[0]),
            "check that it runs from your shell",
        )
    })?;
    driver::complete_from_log(&mut run);
    if run.processes.is_empty() {
        run.processes.push(Process {
            words: started.words.clone(),
            ending: run.ending,
            ..Process::default()
        });
    }
    scratch.check_room().with_context(|| format!("cannot write in {}", scratch.path().display()))?;
    Ok(run)
}

/// Runs the command on a source that holds nothing which could trigger a bug.
pub fn failure_on_trivial_input(
    command: &Command,
    source: &Source,
    detector: &Detector,
    scratch: &Scratch,
    cancel: &Cancel,
) -> Result<Option<Failure>> {
    let mut limits = Limits { cancel: cancel.clone(), ..Limits::default() };
    // If the user asks about a blow-up, their own threshold is the limit.
    if detector.watchdog().is_none() {
        limits.ceiling = Some(machine::ceiling());
    }
    let folder = scratch.folder()?;
    // The trivial input for a tool that reads bitcode is IR as text.
    let path = folder.path().join(format!("trivial.{}", source.own_suffix().replace("bc", "ll")));
    let contents = source.trivial_text(|| text::read(&command.path_of(&source.name)).unwrap_or_default());
    std::fs::write(&path, text::encode(&contents))?;
    let trivial = command.with_source(source, &text::from_os(&path)).without_forced_includes();
    let run = observe(&trivial, detector, scratch, &limits)?.run;
    Ok(detector.read(&run).map(|(failure, _)| failure))
}

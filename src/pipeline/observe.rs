//! One watched run of the user's command, on their source or on trivial input.

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::driver::{self, Command, Source};
use crate::failure::{Detector, Failure};
use crate::lang::Spelling;
use crate::oracle::Input;
use crate::problem::Problem;
use crate::process::{self, Cancel, Invocation, Limits, Process, Run, Scratch, machine};
use crate::text;

pub struct Observation {
    pub command: Command,
    pub started: Invocation,
    pub run: Run,
    pub temporaries: TempDir,
}

pub fn observe(
    command: &Command,
    detector: &Detector,
    scratch: &Scratch,
    limits: &Limits,
) -> Result<Observation> {
    let (temporaries, started) = match command.sources().first().filter(|_| command.is_script()) {
        Some(source) => {
            beside_a_copy(command, source, &text::read(&command.path_of(&source.name))?, scratch)?
        }
        None => {
            let folder = scratch.folder()?;
            let started = command.redirected(folder.path());
            (folder, started)
        }
    };
    let run = run_watched(command, &started, detector, limits)?;
    scratch.check_room().with_context(|| format!("cannot write in {}", scratch.path().display()))?;
    Ok(Observation { command: command.clone(), started, run, temporaries })
}

fn run_watched(
    command: &Command,
    invocation: &Invocation,
    detector: &Detector,
    limits: &Limits,
) -> Result<Run> {
    let limits = Limits { watchdog: detector.watchdog(), inspects: true, ..limits.clone() };
    // A user's script may start a debugger, which a traced process cannot have.
    let runner = if command.is_script() { process::run } else { process::watch };
    let mut run = runner(invocation, &limits).map_err(|error| {
        Problem::unusable(
            format!("cannot run {}: {error}", command.program.display()),
            "check that it runs from your shell",
        )
    })?;
    driver::complete_from_log(&mut run);
    if run.processes.is_empty() {
        run.processes.push(Process {
            words: invocation.words.clone(),
            ending: run.ending,
            ..Process::default()
        });
    }
    Ok(run)
}

fn beside_a_copy(
    script: &Command,
    source: &Source,
    contents: &str,
    scratch: &Scratch,
) -> Result<(TempDir, Invocation)> {
    let name = script_file_name(script, source);
    let folder = Input::alone(name, Spelling::Written).write(contents, scratch)?;
    let invocation = Invocation::new([text::from_os(&script.program)], folder.path());
    Ok((folder, invocation))
}

/// C-Vise's scripts find the file in their folder, by its name or by the relative path that was given.
pub fn script_file_name(script: &Command, source: &Source) -> String {
    let given = source.name.trim_start_matches("./");
    let is_below = !given.starts_with('/') && !given.split('/').any(|part| part == "..");
    let is_spelled = || text::read(&script.program).is_ok_and(|contents| contents.contains(given));
    if is_below && is_spelled() { given } else { text::file_name(given) }.to_owned()
}

pub fn fail_on_trivial_input(
    command: &Command,
    source: &Source,
    detector: &Detector,
    scratch: &Scratch,
    cancel: &Cancel,
) -> Result<Option<Failure>> {
    let ceiling = detector.watchdog().is_none().then(machine::ceiling);
    let limits = Limits { cancel: cancel.clone(), ceiling, ..Limits::default() };
    let (_folder, run) = if command.is_script() {
        let (folder, invocation) = beside_a_copy(command, source, "", scratch)?;
        (folder, run_watched(command, &invocation, detector, &limits)?)
    } else {
        let folder = scratch.folder()?;
        let path = folder.path().join(format!("trivial.{}", source.own_suffix().replace("bc", "ll")));
        let contents = source.trivial_text(|| text::read(&command.path_of(&source.name)).unwrap_or_default());
        std::fs::write(&path, text::encode(&contents))?;
        let trivial = command.with_source(source, &text::from_os(&path)).without_forced_includes();
        let run = observe(&trivial, detector, scratch, &limits)?.run;
        (folder, run)
    };
    Ok(detector.read(&run).map(|(failure, _)| failure))
}

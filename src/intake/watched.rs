//! Runs the user's whole build for `--build`, and records the steps that it starts.

use std::path::Path;

use super::capture::{self, Suspects};
use super::launchers::is_cache;
use super::log::{self, Log, LoggedFailure};
use super::programs::is_step_program;
use super::step::RecordedStep;
use super::{database, triton, wrappers};
use crate::failure::{self, Detector};
use crate::problem::Problem;
use crate::process::{self, Invocation, Limits, Process, Run};
use crate::text;

/// Parts of the paths under which CMake, Autoconf and Meson try out what the compiler can do. They
/// expect some of those compiles to fail.
const PROBE_NAMES: [&str; 5] = ["CMakeTmp", "CMakeScratch", "CompilerId", "conftest", "meson-private"];

/// Where a build fails.
pub enum Watched {
    /// In a program that it starts. The log has at least one failure.
    Steps(Log),
    /// In a call of a compiler library.
    Calls(Suspects),
}

/// Runs a line of shell as it is, in the user's folders.
pub fn run_build(line: &str, detector: &Detector, here: &Path) -> Result<Watched, Problem> {
    // Where ptrace is denied, the output has to serve as a log, so make is asked to print its commands.
    let invocation = Invocation::new(["/bin/sh", "-c", line], here).with_variable("VERBOSE", "1");
    let limits = Limits { inspects: true, watchdog: detector.watchdog(), ..Limits::default() };
    let recording = capture::record(&invocation, &limits)
        .map_err(|error| Problem::unusable(format!("cannot run the build: {error}"), "check the command"))?;
    let run = &recording.run;
    let suspects = Suspects::among(&recording, detector);
    if suspects.has_unfinished() {
        return Ok(Watched::Calls(suspects));
    }
    if run.succeeded() && detector.read(run).is_none() {
        let problem = Problem::not_shown(
            "the build succeeds, so there is no failure to reduce",
            "check that the toolkit and the flags are those of the build that fails",
        );
        return Err(problem.with("command", line));
    }

    let log = if run.is_traced { log_from_processes(run, here) } else { log_from_output(run, here) };
    // In a build that succeeds, the step that printed the message is only a guess.
    if !suspects.is_empty() && (log.failures.is_empty() || run.succeeded()) {
        return Ok(Watched::Calls(suspects));
    }
    if !run.is_traced && log.steps.is_empty() {
        return Err(Problem::unusable(
            "processes cannot be watched here, and the build prints no command",
            "make the build verbose, or give the failing command after --",
        ));
    }
    if log.failures.is_empty() {
        let problem = recording.unexplained_failure().unwrap_or_else(|| {
            Problem::not_shown(
                "the build fails, but in no compile or link step",
                "mend that first; for a compiler that offrepro does not know, give its command after --",
            )
        });
        return Err(problem.with("output", failure::excerpt(&run.output)));
    }
    Ok(Watched::Steps(log))
}

/// Runs a build that should succeed, for `--run`. The result has no step if the build is up to date.
pub fn run_passing_build(line: &str, here: &Path) -> Result<Log, Problem> {
    let invocation = Invocation::new(["/bin/sh", "-c", line], here).with_variable("VERBOSE", "1");
    let run = process::watch(&invocation, &Limits { inspects: true, ..Limits::default() })
        .map_err(|error| Problem::unusable(format!("cannot run the build: {error}"), "check the command"))?;
    if !run.succeeded() {
        let problem = Problem::unusable(
            "the build fails, so there is no program to run",
            "mend the build; if it is the compiler that fails, leave out --run to reduce that",
        );
        return Err(problem.with("output", failure::excerpt(&run.output)));
    }
    Ok(if run.is_traced { log_from_processes(&run, here) } else { log_from_output(&run, here) })
}

fn log_from_output(run: &Run, here: &Path) -> Log {
    let mut homes = vec![here.to_owned()];
    homes.extend(database::build_folders(here));
    log::read(&run.output, &homes)
}

fn log_from_processes(run: &Run, here: &Path) -> Log {
    let failure_of = |step| LoggedFailure { step, target: None, directory: here.to_owned() };
    let mut log = Log { triton_version: triton::version_named_in(&run.output), ..Log::default() };
    for process in run.processes.iter().filter(|process| is_started_by_build(process)) {
        let Some(step) = RecordedStep::new(wrappers::as_started(process)) else { continue };
        // A launcher and the compiler that it starts both fail, but they are one step.
        let mut failed_before = log.failures.iter().filter_map(|failure| failure.step);
        if process.has_failed() && !failed_before.any(|earlier| has_same_files(&log.steps[earlier], &step)) {
            log.failures.push(failure_of(Some(log.steps.len())));
        }
        log.steps.push(step);
    }
    if run.succeeded() {
        let step = step_with_message(&log.steps, &log_from_output(run, here));
        log.failures = vec![failure_of(step)];
    }
    log
}

fn has_same_files(left: &RecordedStep, right: &RecordedStep) -> bool {
    left.outputs() == right.outputs() && left.inputs() == right.inputs()
}

/// The failure of a build that succeeds is a message, such as a warning. This finds the step that the
/// build's own output blames for it, or else the last one that compiles or links.
fn step_with_message(steps: &[RecordedStep], printed: &Log) -> Option<usize> {
    if let Some(index) = printed.failures.first().and_then(|failure| failure.step) {
        let outputs = printed.steps[index].outputs();
        if let Some(same) = steps.iter().rposition(|step| step.outputs() == outputs) {
            return Some(same);
        }
    }
    steps.iter().rposition(|step| !step.is_archiving())
}

/// False for a probe of the build system, and for what a compiler or a compiler cache starts itself.
fn is_started_by_build(process: &Process) -> bool {
    let directory = text::from_os(&process.details.directory);
    let mentions =
        |name: &str| directory.contains(name) || process.words.iter().any(|word| word.contains(name));
    let is_probe = PROBE_NAMES.into_iter().any(mentions);
    let is_inner =
        process.details.ancestors.iter().any(|program| is_step_program(program) || is_cache(program));
    !is_probe && !is_inner
}

//! Picks the one failing step that is meant, of those that a log or a watched build shows.

use std::path::{Path, PathBuf};

use super::found::{Build, CommandSource};
use super::hints::Hints;
use super::log::{Log, LoggedFailure};
use super::paths::{is_same_file, normalised};
use super::provenance::Provenance;
use super::step::RecordedStep;
use super::triton;
use crate::driver::Command;
use crate::problem::Problem;
use crate::text;

/// `provenance` must already hold the steps of the log.
pub fn failing_step(
    log: &Log,
    origin: CommandSource,
    mut provenance: Provenance,
    hints: &Hints,
    here: &Path,
) -> Result<Build, Problem> {
    let mut failing = Vec::new();
    for failure in &log.failures {
        match failure.step {
            Some(index) => failing.push(log.steps[index].clone()),
            None => failing.extend(step_from_build_tool(failure, &mut provenance)),
        }
    }
    if let Some(file) = &hints.file
        && let Some(step) = compile_named_by_user(log, &failing, &here.join(file))
    {
        failing = vec![step];
    }
    if failing.is_empty() {
        return Err(command_is_missing(log));
    }
    let step = with_response_file(chosen_step(failing, hints, here)?, &mut provenance);
    let command = step.command(hints.runs_substitutions)?;
    Ok(Build {
        source: subject_of(&command, &step),
        triton_version: triton::version_named_in(step.program()).or_else(|| log.triton_version.clone()),
        commands: vec![command],
        origin,
        provenance,
        substitutions: step.substitutions().to_vec(),
    })
}

/// A quiet log names only the file that could not be made, but the build tool knows its command.
fn step_from_build_tool(failure: &LoggedFailure, provenance: &mut Provenance) -> Option<RecordedStep> {
    if !failure.directory.is_dir() {
        return None;
    }
    let target = normalised(&failure.directory.join(text::to_path(failure.target.as_ref()?)));
    provenance.complete(std::slice::from_ref(&target), &failure.directory);
    provenance.step_for(&target).cloned()
}

/// If we have only inferred which compile failed, the user knows better. A link is not overruled, since
/// the file that they name may be the source of one of its objects.
fn compile_named_by_user(log: &Log, failing: &[RecordedStep], file: &Path) -> Option<RecordedStep> {
    if !log.is_failure_inferred || !failing.iter().all(RecordedStep::only_compiles) {
        return None;
    }
    if failing.iter().any(|step| reads(step, file)) {
        return None;
    }
    log.steps.iter().rfind(|step| reads(step, file)).cloned()
}

fn reads(step: &RecordedStep, file: &Path) -> bool {
    step.inputs().iter().any(|input| is_same_file(input, file))
}

fn command_is_missing(log: &Log) -> Problem {
    if log.is_abridged {
        return Problem::unusable(
            "Bazel has left most of the failing command out of the log",
            "build again with `--verbose_failures`, and pass that log",
        );
    }
    let what = if log.steps.is_empty() {
        "the log holds no compile or link command"
    } else {
        "the log does not hold the command that failed"
    };
    Problem::unusable(
        what,
        "make one with `make VERBOSE=1`, `ninja -v` or `cmake --build DIR -v`, or pass the build to --build",
    )
}

/// Of several steps, the user chooses one by its source or by its number.
fn chosen_step(mut failing: Vec<RecordedStep>, hints: &Hints, here: &Path) -> Result<RecordedStep, Problem> {
    if let Some(file) = &hints.file {
        let file = here.join(file);
        let reads_file = |step: &RecordedStep| reads(step, &file);
        if failing.iter().any(reads_file) {
            failing.retain(reads_file);
        }
    }
    match hints.failure {
        None if failing.len() == 1 => Ok(failing.swap_remove(0)),
        Some(number) if (1..=failing.len()).contains(&number) => Ok(failing.swap_remove(number - 1)),
        _ => Err(must_choose(&failing, here)),
    }
}

fn must_choose(failing: &[RecordedStep], here: &Path) -> Problem {
    let short_name = |path: &PathBuf| text::from_os(path.strip_prefix(here).unwrap_or(path));
    let mut list = String::new();
    for (index, step) in failing.iter().enumerate() {
        let outputs: Vec<String> = step.outputs().iter().map(short_name).collect();
        list += &format!("\n{}. {} ({})", index + 1, outputs.join(" "), text::file_name(step.program()));
    }
    Problem::unusable(
        format!("{} steps of the build fail", failing.len()),
        "choose one with --failure N, or name its source file",
    )
    .with("failures", list)
}

/// If the step's response file has been deleted, the build tool can still tell the whole command.
fn with_response_file(step: RecordedStep, provenance: &mut Provenance) -> RecordedStep {
    if !step.lacks_response_file() {
        return step;
    }
    let Some(output) = step.outputs().pop() else { return step };
    provenance.complete(std::slice::from_ref(&output), step.directory());
    provenance.step_for(&output).cloned().unwrap_or(step)
}

/// The source of a step that has no other input, or else the file that the step makes.
fn subject_of(command: &Command, step: &RecordedStep) -> PathBuf {
    match command.sources().first() {
        Some(source) if command.inputs().count() == 1 => command.path_of(&source.name),
        _ => step.outputs().pop().unwrap_or_default(),
    }
}

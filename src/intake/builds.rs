//! From a log or a watched build to the one step that fails.

use std::fs::File;
use std::io::ErrorKind;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use super::log::{self, Log, LoggedFailure};
use super::lookup::{Build, CommandSource, Hints};
use super::step::{BuildStep, is_step_program, normalised};
use super::{Provenance, database, limits, wrappers};
use crate::failure::{self, Detector};
use crate::problem::Problem;
use crate::process::{self, Invocation, Limits, Process};
use crate::text;

/// A build system tries what the compiler can do in such places, and expects some of it to fail.
const PROBES: [&str; 5] = ["CMakeTmp", "CMakeScratch", "CompilerId", "conftest", "meson-private"];
const VERBOSE: &str =
    "make one with `make VERBOSE=1`, `ninja -v` or `cmake --build DIR -v`, or pass the build to --build";

pub fn read_log(path: &Path, hints: &Hints, here: &Path) -> Result<Log, Problem> {
    let file = match path == Path::new("-") {
        true => std::io::stdin().as_fd().try_clone_to_owned().map(File::from),
        false => File::open(path),
    };
    let bytes = file.and_then(|it| limits::read_record(&it)).map_err(|error| {
        let next = match error.kind() {
            ErrorKind::FileTooLarge => {
                "pass the part of the log that ends with the failure, as `tail` gives it"
            }
            _ => "check the path of the log",
        };
        Problem::unusable(format!("cannot read {}: {error}", path.display()), next)
    })?;
    let beside = here.join(path).parent().unwrap_or(here).to_owned();
    let starts: Vec<PathBuf> =
        hints.database.iter().map(|it| here.join(it)).chain([here.to_owned(), beside]).collect();
    let mut homes: Vec<PathBuf> =
        starts.iter().cloned().chain(starts.iter().flat_map(|it| database::build_folders(it))).collect();
    homes.dedup();
    // ninja does not say where it runs.
    let contents = text::decode_file(&bytes);
    if contents.contains("FAILED: ") {
        homes.sort_by_key(|home| !home.join("build.ninja").exists());
    }
    Ok(log::read(&contents, &homes))
}

/// Runs the user's build as it is, in their folders.
pub fn watch(line: &str, detector: &Detector, here: &Path) -> Result<Log, Problem> {
    // Where nothing can be watched, the output has to serve as a log.
    let invocation = Invocation::new(["/bin/sh", "-c", line], here).with_variable("VERBOSE", "1");
    let limits = Limits { inspects: true, watchdog: detector.watchdog(), ..Limits::default() };
    let run = process::watch(&invocation, &limits)
        .map_err(|error| Problem::unusable(format!("cannot run the build: {error}"), "check the command"))?;
    if run.succeeded() && detector.read(&run).is_none() {
        let problem = Problem::not_shown(
            "the build succeeds, so there is no failure to reduce",
            "check that the toolkit and the flags are those of the build that fails",
        );
        return Err(problem.with("command", line));
    }
    let homes: Vec<PathBuf> = std::iter::once(here.to_owned()).chain(database::build_folders(here)).collect();
    let mut log = log::read(&run.output, &homes);
    if run.is_traced {
        let logged = log.failures.first().and_then(|it| Some(log.steps[it.step?].outputs()));
        log = Log::default();
        for process in run.processes.iter().filter(|it| is_outermost(it)) {
            let Some(step) = BuildStep::new(wrappers::as_started(process)) else { continue };
            if process.has_failed() {
                log.failures.push(LoggedFailure {
                    step: Some(log.steps.len()),
                    target: None,
                    directory: here.to_owned(),
                });
            }
            log.steps.push(step);
        }
        if run.succeeded() {
            let step = log
                .steps
                .iter()
                .rposition(|it| Some(it.outputs()) == logged)
                .or(log.steps.iter().rposition(|it| !it.is_archiving()));
            log.failures = vec![LoggedFailure { step, target: None, directory: here.to_owned() }];
        }
    }
    if !run.is_traced && log.steps.is_empty() {
        let what = "processes cannot be watched here, and the build prints no command";
        return Err(Problem::unusable(what, "make the build verbose, or give the failing command after --"));
    }
    if log.failures.is_empty() {
        let problem = Problem::not_shown(
            "the build fails, but in no compile or link step",
            "mend that first; for a compiler that offrepro does not know, give its command after --",
        );
        return Err(problem.with("output", failure::excerpt(&run.output)));
    }
    Ok(log)
}

fn is_outermost(process: &Process) -> bool {
    let place = text::from_os(&process.details.directory);
    let is_probe = PROBES
        .iter()
        .any(|name| place.contains(name) || process.words.iter().any(|word| word.contains(name)));
    !is_probe && !process.details.ancestors.iter().any(|program| is_step_program(program))
}

pub fn failing_step(
    log: &Log,
    origin: CommandSource,
    mut provenance: Provenance,
    hints: &Hints,
    here: &Path,
) -> Result<Build, Problem> {
    provenance.record(log.steps.iter().cloned());
    let mut failing = Vec::new();
    for failure in &log.failures {
        // A quiet log names only the target, but the build tool knows its command.
        let target = failure.target.as_ref().map(|it| normalised(&failure.directory.join(text::to_path(it))));
        let of_target = |provenance: &mut Provenance| {
            let target = target.as_ref().filter(|_| failure.directory.is_dir())?;
            provenance.complete(std::slice::from_ref(target), &failure.directory);
            provenance.step_for(target).cloned()
        };
        failing.extend(failure.step.map(|it| log.steps[it].clone()).or_else(|| of_target(&mut provenance)));
    }
    let names_file = |step: &BuildStep| {
        hints
            .file
            .iter()
            .all(|file| step.inputs().iter().any(|it| database::is_same_file(it, &here.join(file))))
    };
    if failing.len() > 1 && failing.iter().any(names_file) {
        failing.retain(names_file);
    }
    let step = match (&failing[..], hints.failure) {
        ([], _) if log.steps.is_empty() => {
            return Err(Problem::unusable("the log holds no compile or link command", VERBOSE));
        }
        ([], _) => return Err(Problem::unusable("the log does not hold the command that failed", VERBOSE)),
        ([only], None) => only,
        (all, Some(number)) if (1..=all.len()).contains(&number) => &all[number - 1],
        (all, _) => {
            let name = |path: &PathBuf| text::from_os(path.strip_prefix(here).unwrap_or(path));
            let describe = |(index, step): (usize, &BuildStep)| {
                let outputs: Vec<String> = step.outputs().iter().map(name).collect();
                format!(
                    "\n{}. {} ({})",
                    index + 1,
                    outputs.join(" "),
                    text::file_name(&step.invocation.words[0])
                )
            };
            let problem = Problem::unusable(
                format!("{} steps of the build fail", all.len()),
                "choose one with --failure N, or name its source file",
            );
            return Err(problem.with("failures", all.iter().enumerate().map(describe).collect::<String>()));
        }
    };
    let mut step = step.clone();
    if let Some(output) = step.outputs().pop().filter(|_| step.lacks_response_file()) {
        provenance.complete(std::slice::from_ref(&output), &step.invocation.directory);
        step = provenance.step_for(&output).cloned().unwrap_or(step);
    }
    let command = step.command(hints.runs_substitutions)?;
    let name = command
        .sources()
        .first()
        .map(|it| command.path_of(&it.name))
        .filter(|_| command.inputs().count() == 1);
    let source = name.or(step.outputs().pop()).unwrap_or_default();
    Ok(Build {
        commands: vec![command],
        origin,
        source,
        provenance,
        substitutions: step.substitutions.to_vec(),
    })
}

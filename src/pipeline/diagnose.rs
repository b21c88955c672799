//! Runs the user's build under watch, and decides whether it shows a compiler bug.

use std::path::PathBuf;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::session::{Session, check_interrupt};
use crate::driver::nvcc::{self, Command, Culprit};
use crate::failure::{self, Failure, Signature};
use crate::intake::{Build, Origin};
use crate::problem::{Class, Problem};
use crate::process::{self, Cancel, Limits, Run, Scratch};

pub struct Question {
    pub build: Build,
    pub signature: Option<&'static Signature>,
    pub jobs: usize,
}

pub struct Diagnosis {
    pub command: Command,
    pub origin: Origin,
    pub signature: &'static Signature,
    pub failure: Failure,
    /// The binary that failed.
    pub executable: PathBuf,
    pub culprit: Culprit,
    pub run: Run,
    /// Holds the files that `culprit` names.
    pub temporaries: TempDir,
}

pub fn diagnose(question: &Question, session: &Session) -> Result<Diagnosis> {
    let Build { commands, origin, .. } = &question.build;
    session.enter("diagnose");
    if *origin == Origin::Guess {
        session.progress.note("no compile_commands.json lists the file, so likely nvcc flags are tried");
    }
    let scratch = &session.scratch;
    // A core that the build leaves idle can try trivial input meanwhile.
    let is_alone = commands.len() == 1 && question.jobs > 1;
    let (found, trivial) = std::thread::scope(|scope| {
        let trivial = is_alone.then(|| scope.spawn(|| fail_on_trivial_input(&commands[0], scratch)));
        (first_failing(question, scratch), trivial.and_then(|thread| thread.join().ok()))
    });
    check_interrupt()?;
    let diagnosis = found?;
    session.progress.note(&format!("using the command from {origin}: {}", diagnosis.command));
    let trivial = trivial.unwrap_or_else(|| fail_on_trivial_input(&diagnosis.command, scratch))?;
    check_interrupt()?;
    if trivial.is_some_and(|trivial| diagnosis.failure.recurs_as(&trivial)) {
        let problem = Problem::unusable(
            "the same failure shows on an empty kernel, so the set-up is at fault and not the source",
            "check the toolkit, the flags, and limits such as `ulimit -v`",
        );
        return Err(problem
            .with("what failed", &diagnosis.failure)
            .with("output", failure::excerpt(&diagnosis.run.output))
            .into());
    }
    Ok(diagnosis)
}

fn first_failing(question: &Question, scratch: &Scratch) -> Result<Diagnosis> {
    let mut refusals = Vec::new();
    for wave in question.build.commands.chunks(question.jobs) {
        let cancel = Cancel::default();
        let found = std::thread::scope(|scope| {
            let threads: Vec<_> =
                wave.iter().map(|command| scope.spawn(|| observe(command, scratch, &cancel))).collect();
            for (command, thread) in wave.iter().zip(threads) {
                let (run, temporaries) =
                    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                match judge(question, command, run, temporaries) {
                    Ok(diagnosis) => {
                        cancel.set();
                        return anyhow::Ok(Some(diagnosis));
                    }
                    Err(refusal) => refusals.push(refusal),
                }
            }
            Ok(None)
        })?;
        if let Some(diagnosis) = found {
            return Ok(diagnosis);
        }
    }
    let (_, mut problem) =
        refusals.into_iter().min_by_key(|(refusal, _)| *refusal).context("there is no command to run")?;
    if question.build.origin == Origin::Guess {
        problem.details.push((
            "tried",
            format!(
                "{} guessed commands, such as {}",
                question.build.commands.len(),
                question.build.commands[0]
            ),
        ));
        if !problem.next.contains("--sig") {
            problem.next =
                "give the real command after --, or the folder of compile_commands.json with -p".to_owned();
        }
    }
    Err(problem.into())
}

/// Why a run is of no use, the most telling reason first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Refusal {
    OtherCrash,
    Succeeds,
    OrdinaryError,
    Environment,
}

fn judge(
    question: &Question,
    command: &Command,
    run: Run,
    temporaries: TempDir,
) -> Result<Diagnosis, (Refusal, Problem)> {
    let Some((failure, process)) = Failure::of(&run) else {
        let problem = Problem::not_shown(
            "the command succeeds, so there is no failure to reduce",
            "check that the toolkit and the flags are those of the build that fails",
        );
        return Err((Refusal::Succeeds, problem.with("command", command)));
    };
    let refuse = |refusal, what: &str, next: &str| {
        let class = if refusal == Refusal::Environment { Class::Unusable } else { Class::NotShown };
        let problem = Problem { class, ..Problem::not_shown(what, next) };
        (refusal, problem.with("what failed", &failure).with("output", failure::excerpt(&run.output)))
    };
    if failure.came_from_outside() || failure::is_environment_fault(&run.output) {
        return Err(refuse(
            Refusal::Environment,
            "the build was stopped from outside, or ran out of a resource",
            "check memory, disk space and job limits, and try again",
        ));
    }
    let Some(seen) = Signature::of(&failure) else {
        return Err(match (&failure.signal, &failure.message) {
            (None, None) if process.name().starts_with("nvcc") => refuse(
                Refusal::Environment,
                "nvcc refuses the command",
                "correct the command, or the set-up that nvcc names",
            ),
            (None, None) => refuse(
                Refusal::OrdinaryError,
                "the build fails with an ordinary compile error, not a compiler crash",
                "fix the error, or give the flags and include paths of the real build",
            ),
            _ => refuse(
                Refusal::OtherCrash,
                "the build crashes in a way that no signature covers",
                "see `offrepro signatures` for what can be reduced",
            ),
        });
    };
    let signature = question.signature.unwrap_or(seen);
    if !signature.fits(&failure) {
        let what = format!("the build fails, but not with {}", signature.name);
        return Err(refuse(
            Refusal::OtherCrash,
            &what,
            &format!("pass --sig {}, or leave --sig out", seen.name),
        ));
    }
    let Some(culprit) = Culprit::find(&run, process) else {
        return Err(refuse(
            Refusal::OtherCrash,
            "the failing tool's input was not compiled from a CUDA source",
            "give the command that compiles the .cu file",
        ));
    };
    let (command, origin, executable) =
        (command.clone(), question.build.origin.clone(), process.executable.clone());
    Ok(Diagnosis { command, origin, signature, failure, executable, culprit, run, temporaries })
}

fn observe(command: &Command, scratch: &Scratch, cancel: &Cancel) -> Result<(Run, TempDir)> {
    let folder = scratch.folder()?;
    let limits = Limits { timeout: None, cancel: cancel.clone() };
    let mut run = process::watch(&command.redirected(folder.path()), &limits).map_err(|error| {
        Problem::unusable(
            format!("cannot run {}: {error}", command.toolkit.nvcc.display()),
            "check that the compiler runs from your shell",
        )
    })?;
    nvcc::complete_from_log(&mut run);
    Ok((run, folder))
}

fn fail_on_trivial_input(command: &Command, scratch: &Scratch) -> Result<Option<Failure>> {
    let folder = scratch.folder()?;
    let source = folder.path().join("trivial.cu");
    std::fs::write(&source, nvcc::TRIVIAL_SOURCE)?;
    let (run, _) =
        observe(&command.with_source(&source).without_forced_includes(), scratch, &Cancel::default())?;
    Ok(Failure::of(&run).map(|(failure, _)| failure))
}

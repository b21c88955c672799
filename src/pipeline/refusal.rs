//! Decides whether a run shows the failure that the user asks about, and says why not.

use super::diagnose::DiagnoseRequest;
use crate::driver::Command;
use crate::failure::{self, Detector, Failure, Signature};
use crate::problem::{Class, Problem};
use crate::process::{Process, Run};

/// Why a run is of no use, the most telling reason first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refusal {
    OtherCrash,
    Succeeds,
    OrdinaryError,
    Environment,
}

pub fn classify<'a>(
    question: &DiagnoseRequest,
    command: &Command,
    run: &'a Run,
) -> Result<(&'static Signature, Failure, &'a Process), (Refusal, Problem)> {
    let refuse = |refusal, what: &str, next: &str| {
        let class = if refusal == Refusal::Environment { Class::Unusable } else { Class::NotShown };
        let problem = Problem { class, ..Problem::not_shown(what, next) };
        let problem = match Failure::of(run) {
            Some((failure, _)) => {
                problem.with("what failed", failure).with("output", failure::excerpt(&run.output))
            }
            None => problem.with("command", command),
        };
        (refusal, problem)
    };
    let Some((failure, process)) = question.detector.read(run) else {
        let (what, next) = match &question.detector {
            Detector::Message(_) => (
                "no line of the output matches --match",
                "check the pattern; tools run with LC_ALL=C, so their quotes are plain, and quoted source does not count",
            ),
            Detector::Threshold(_) => {
                ("the command ends with no tool past the threshold", "lower --threshold, or check --tool")
            }
            Detector::Success => (
                "the script does not exit 0 on the file as it is",
                "it runs in an empty folder with a copy of the file; give it absolute paths for all else",
            ),
            _ => (
                "the command succeeds, so there is no failure to reduce",
                "check that the toolkit and the flags are those of the build that fails",
            ),
        };
        return Err(refuse(Refusal::Succeeds, what, next));
    };
    if failure.came_from_outside() {
        return Err(refuse(
            Refusal::Environment,
            "the build was stopped from outside, or ran out of a resource",
            "check memory and job limits, and try again; to reduce a real blow-up, pass --sig memory",
        ));
    }
    let is_users_choice = failure.pattern.is_some() || run.succeeded();
    if let Some(fault) =
        failure::look_alike(&run.output).filter(|it| !is_users_choice || it.is_transient && !run.succeeded())
    {
        let what = format!("the set-up is at fault and not the source: {}", fault.cause);
        let (refusal, problem) = refuse(Refusal::Environment, &what, &fault.next);
        let class = if fault.is_transient { Class::Passing } else { problem.class };
        return Err((refusal, Problem { class, ..problem }));
    }
    let Some(seen) = Signature::of(&failure) else {
        let is_driver = run.processes.last().is_some_and(|root| root.name() == process.name());
        return Err(match is_driver && failure::errors(&run.output).is_empty() {
            true => refuse(
                Refusal::Environment,
                &format!("{} refuses the command", command.name()),
                "correct the command, or the set-up that it names; if this is the bug, describe it with --match or --test",
            ),
            false => refuse(
                Refusal::OrdinaryError,
                "the build fails with an ordinary compile error, not a compiler crash",
                "fix the error, or give the flags and include paths of the real build; if the error is the bug, \
                 pass --passes-with or --match",
            ),
        });
    };
    match question.signature {
        Some(asked) if !asked.fits(&failure) => Err(refuse(
            Refusal::OtherCrash,
            &format!("the build fails, but not with {}", asked.name),
            &format!("pass --sig {}, or leave --sig out", seen.name),
        )),
        asked => Ok((asked.unwrap_or(seen), failure, process)),
    }
}

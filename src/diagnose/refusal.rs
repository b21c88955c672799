//! Decides whether a run shows the failure that the user asks about, and says why if it does not.

use super::generated_input::is_in_inline_asm;
use super::request::DiagnoseRequest;
use crate::driver::Command;
use crate::failure::{self, BAD_HOST_CODE, BAD_PTX, Detector, Failure, Signature};
use crate::problem::Problem;
use crate::process::{Process, Run};

pub struct Classified<'a> {
    pub signature: &'static Signature,
    pub failure: Failure,
    pub process: &'a Process,
}

pub struct Refusal {
    pub reason: Reason,
    pub problem: Problem,
}

/// Why a run is of no use. If several commands were tried, the user is told of the earliest reason here.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    OtherCrash,
    Succeeds,
    OrdinaryError,
    Environment,
}

/// `host_error` is the host compiler's error, if that is about code which the driver has generated.
pub fn classify<'a>(
    request: &DiagnoseRequest,
    command: &Command,
    run: &'a Run,
    host_error: Option<String>,
) -> Result<Classified<'a>, Refusal> {
    let refuse = |reason, problem| Refusal { reason, problem: with_what_happened(problem, command, run) };
    let detector = match (&request.detector, &host_error) {
        (Detector::Catalogue | Detector::Error(_), Some(error)) => Detector::BadInput(error.clone()),
        (asked, _) => asked.clone(),
    };
    let Some((failure, process)) = detector.read(run) else {
        return Err(refuse(Reason::Succeeds, nothing_fails(&request.detector)));
    };
    if let Some(problem) = fault_of_environment(&failure, run) {
        return Err(refuse(Reason::Environment, problem));
    }
    let Some(seen) = signature_of(&failure, process, run, host_error.is_some(), &detector) else {
        let is_driver = run.processes.last().is_some_and(|root| root.name() == process.name());
        if is_driver && failure::errors(&run.output).is_empty() {
            let problem = Problem::unusable(
                format!("{} refuses the command", command.name()),
                "correct the command, or the set-up that it names; if this is the bug, describe it with --match or --test",
            );
            return Err(refuse(Reason::Environment, problem));
        }
        let problem = Problem::not_shown(
            "the build fails with an ordinary compile error, not a compiler crash",
            "fix the error, or give the flags and include paths of the real build; if the error is the bug, \
             pass --passes-with or --match",
        );
        return Err(refuse(Reason::OrdinaryError, problem));
    };
    if let Some(asked) = request.signature
        && !asked.fits(&failure)
    {
        let problem = Problem::not_shown(
            format!("the build fails, but not with {}", asked.name),
            format!("pass --sig {}, or leave --sig out", seen.name),
        );
        return Err(refuse(Reason::OtherCrash, problem));
    }
    Ok(Classified { signature: request.signature.unwrap_or(seen), failure, process })
}

/// The signature that the output suggests, corrected by what is known of who wrote the refused line.
fn signature_of(
    failure: &Failure,
    process: &Process,
    run: &Run,
    has_bad_host_code: bool,
    detector: &Detector,
) -> Option<&'static Signature> {
    // With --match, the line that the user asks about may be another than the host compiler's error.
    if has_bad_host_code && failure::is_compiler_error(failure, &run.output) {
        return Signature::named(BAD_HOST_CODE).ok();
    }
    let signature = Signature::of(failure)?;
    if signature.name != BAD_PTX || !is_in_inline_asm(process, run) {
        return Some(signature);
    }
    // The user wrote the line, so it is an ordinary error unless an option says otherwise.
    match detector {
        Detector::Message(_) => Signature::named("message").ok(),
        Detector::Error(_) => Signature::named("compile-error").ok(),
        _ => None,
    }
}

/// Adds what failed and what it printed, or the command if nothing failed.
pub fn with_what_happened(problem: Problem, command: impl std::fmt::Display, run: &Run) -> Problem {
    match Failure::of(run) {
        Some((failure, _)) => {
            problem.with("what failed", failure).with("output", failure::excerpt(&run.output))
        }
        None => problem.with("command", command),
    }
}

fn nothing_fails(detector: &Detector) -> Problem {
    match detector {
        Detector::Message(_) => Problem::not_shown(
            "no line of the output matches --match",
            "check the pattern; tools run with LC_ALL=C, so their quotes are plain, and quoted source does not count",
        ),
        Detector::Threshold(_) => Problem::not_shown(
            "the command ends with no tool past the threshold",
            "lower --threshold, or check --tool",
        ),
        _ => Problem::not_shown(
            "the command succeeds, so there is no failure to reduce",
            "check that the toolkit and the flags are those of the build that fails",
        ),
    }
}

/// Recognises a failure that the machine or the set-up has caused, and not a compiler's bug.
fn fault_of_environment(failure: &Failure, run: &Run) -> Option<Problem> {
    if failure.came_from_outside() {
        return Some(Problem::unusable(
            "the build was stopped from outside, or ran out of a resource",
            "check memory and job limits, and try again; to reduce a real blow-up, pass --sig memory",
        ));
    }
    let fault = failure::look_alike(&run.output)?;
    let what = format!("the set-up is at fault and not the source: {}", fault.cause);
    if fault.is_transient && !run.succeeded() {
        return Some(Problem::passing(what, fault.next.clone()));
    }
    // A message that the user asks for with --match is the failure, whatever it looks like.
    if failure.pattern.is_some() || run.succeeded() {
        return None;
    }
    Some(Problem::unusable(what, fault.next.clone()))
}

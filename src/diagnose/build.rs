//! Diagnoses a compile or a link: sees it fail, rules out a fault of the set-up, and looks behind a wrapper.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::Result;

use super::diagnosis::{Diagnosis, FailingBuild, LinkBuild};
use super::first_run::{FailingRun, conclude, failing_run};
use super::missing_inputs::with_missing_inputs_built;
use super::observe::{failure_on_trivial_input, observe};
use super::request::DiagnoseRequest;
use crate::case::SourceBuild;
use crate::driver::{Command, Source};
use crate::failure::{self, BAD_HOST_CODE, Failure};
use crate::intake::{self, Build, CommandSource};
use crate::problem::Problem;
use crate::process::{Cancel, Limits, tool_name};
use crate::session::{Session, check_interrupt};

/// Trivial input may take this much longer than the build. If it takes longer still, it is given up.
const TRIVIAL_GRACE: Duration = Duration::from_secs(5);

pub fn diagnose(request: &DiagnoseRequest, build: &Build, session: &Session) -> Result<Diagnosis> {
    if build.origin == CommandSource::Guess {
        session.progress.note("no compile_commands.json lists the file, so likely nvcc flags are tried");
    }
    session.note_substitutions(&build.substitutions, build.provenance.runs_substitutions);
    if is_step_of_a_build(&build.origin) {
        let step = &build.commands[0];
        session.progress.note(&format!("will run the step that fails in {}: {step}", build.origin));
    }
    let built_inputs = session.scratch.folder()?;
    let (first_command, provenance) = with_missing_inputs_built(build, built_inputs.path(), session)?;
    let mut commands = build.commands.clone();
    commands[0] = first_command;

    let failing = failing_run_of_sound_set_up(request, &commands, &build.origin, session)?;
    let failing = without_wrapper(failing, request, session)?;
    let command = failing.command;
    let failing_build = match failing.source {
        Some(source) => FailingBuild::Compile(Arc::new(SourceBuild { command, source })),
        None => {
            FailingBuild::Link(Box::new(LinkBuild { command, provenance, _built_inputs: Some(built_inputs) }))
        }
    };
    Ok(Diagnosis {
        build: failing_build,
        command_source: build.origin.clone(),
        triton_version: build.triton_version.clone(),
        signature: failing.signature,
        detector: request.detector.pinned_to(&failing.failure),
        failure: failing.failure,
        must_pass: None,
        wrong_result: None,
        odds: failing.odds,
        process: failing.process,
        run: failing.run,
        temporaries: failing.temporaries,
    })
}

fn is_step_of_a_build(origin: &CommandSource) -> bool {
    matches!(origin, CommandSource::Log(_) | CommandSource::Watched)
}

/// Runs the commands until one fails, and refuses a failure that trivial input shows too.
fn failing_run_of_sound_set_up(
    request: &DiagnoseRequest,
    commands: &[Command],
    origin: &CommandSource,
    session: &Session,
) -> Result<FailingRun> {
    let scratch = &session.scratch;
    let detector = &request.detector;
    let try_trivial = |command: &Command, source: &Source, cancel: &Cancel| {
        failure_on_trivial_input(command, source, detector, scratch, cancel)
    };
    let sources = commands[0].sources();
    // If it is clear what will fail, a core that the build leaves idle can try trivial input meanwhile.
    let runs_alongside = sources.len() == 1 && commands.len() == 1 && request.jobs > 1;
    let give_up = Cancel::default();
    let (sender, receiver) = mpsc::channel();
    let run_and_check = || -> Result<FailingRun> {
        let failing = failing_run(request, commands, origin, session)?;
        if !is_step_of_a_build(origin) {
            session.progress.note(&format!("using the command from {origin}: {}", failing.command));
        }
        let patience = failing.run.elapsed + TRIVIAL_GRACE;
        let trivial = match &failing.source {
            None => None,
            Some(_) if runs_alongside => receiver.recv_timeout(patience).unwrap_or(Ok(None))?,
            Some(source) => try_trivial(&failing.command, source, &give_up.within(2 * patience))?,
        };
        if trivial.is_some_and(|trivial| is_shown_by_trivial_input(&failing, &trivial)) {
            return Err(set_up_at_fault(&failing).into());
        }
        Ok(failing)
    };
    let result = std::thread::scope(|scope| {
        if runs_alongside {
            scope.spawn(|| {
                let trivial = try_trivial(&commands[0], &sources[0], &give_up);
                sender.send(trivial).expect("the receiver outlives this thread");
            });
        }
        let result = run_and_check();
        give_up.set();
        result
    });
    check_interrupt()?;
    result
}

fn is_shown_by_trivial_input(failing: &FailingRun, trivial: &Failure) -> bool {
    // The host compiler's refusal of trivial input is read as an ordinary error, which has no message.
    let is_refused_too = failing.signature.name == BAD_HOST_CODE && trivial.tool == failing.failure.tool;
    is_refused_too || failing.failure.recurs_as(trivial)
}

fn set_up_at_fault(failing: &FailingRun) -> Problem {
    Problem::unusable(
        "the same failure shows on an empty kernel, so the set-up is at fault and not the source",
        "check the toolkit, the flags, and limits such as `ulimit -v`",
    )
    .with("what failed", &failing.failure)
    .with("output", failure::excerpt(&failing.run.output))
}

/// If the command is a wrapper, and the compiler that it starts fails in the same way, returns that run.
fn without_wrapper(wrapped: FailingRun, request: &DiagnoseRequest, session: &Session) -> Result<FailingRun> {
    let Some(inner) = intake::inner_command(&wrapped.command, &wrapped.started, &wrapped.run) else {
        return Ok(wrapped);
    };
    let observation = observe(&inner, &request.detector, &session.scratch, &Limits::default())?;
    check_interrupt()?;
    match conclude(request, observation) {
        Ok(unwrapped) if is_same_failure(&wrapped, &unwrapped.failure) => {
            session.progress.note(&format!("the failure shows without the wrapper too: {inner}"));
            Ok(FailingRun { odds: wrapped.odds, ..unwrapped })
        }
        _ => {
            session.progress.note("the failure shows only under the wrapper, so that stays");
            Ok(wrapped)
        }
    }
}

fn is_same_failure(wrapped: &FailingRun, unwrapped: &Failure) -> bool {
    let mut expected = wrapped.failure.without_site();
    // Without ptrace, the wrapper itself may have been taken for the tool that failed.
    if expected.tool == tool_name(&wrapped.command.name()) {
        expected.tool.clone_from(&unwrapped.tool);
    }
    expected.recurs_as(unwrapped)
}

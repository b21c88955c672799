//! Runs the user's build under watch, and finds out what fails on which source.

use std::path::PathBuf;

use std::time::Duration;

use anyhow::Result;
use tempfile::TempDir;

use super::control::Control;
use super::first_run::{conclude, failing_run};
use super::link;
use super::observe::{fail_on_trivial_input, observe};
use super::session::{Session, check_interrupt};
use crate::driver::{Command, Evidence, FirstRun, LinkEvidence, Source};
use crate::failure::{self, Detector, Failure, Signature};
use crate::intake::{self, Build, CommandSource, Provenance};
use crate::oracle::{FailureId, Odds};
use crate::problem::Problem;
use crate::process::{Cancel, Invocation, Limits, Process, Run, tool_name};
use crate::text;

/// Trivial input may take this much longer than the build. A tool that hangs on it does not show the failure.
const TRIVIAL_GRACE: Duration = Duration::from_secs(5);

pub struct DiagnoseRequest {
    pub build: Build,
    pub signature: Option<&'static Signature>,
    pub detector: Detector,
    /// A shell command that must keep accepting the source.
    pub passes_with: Option<String>,
    pub jobs: usize,
    /// How often a build that is clean is run, if the user said.
    pub tries: Option<usize>,
}

pub struct Diagnosis {
    pub command: Command,
    pub origin: CommandSource,
    /// `None` for a link, which fails on its inputs together.
    pub source: Option<Source>,
    pub provenance: Provenance,
    pub signature: &'static Signature,
    pub failure: Failure,
    pub detector: Detector,
    pub control: Option<Control>,
    /// Of the first runs.
    pub odds: Odds,
    /// The one that failed.
    pub process: Process,
    pub run: Run,
    /// Holds what the run wrote.
    pub temporaries: TempDir,
    /// Holds the inputs that were missing.
    pub(super) built: Option<TempDir>,
}

/// One source, and the command that compiles it.
#[derive(Clone, Copy)]
pub struct SourceBuild<'a> {
    pub command: &'a Command,
    pub source: &'a Source,
    pub diagnosis: &'a Diagnosis,
}

pub fn diagnose(question: &DiagnoseRequest, session: &Session) -> Result<Diagnosis> {
    let Build { origin, substitutions, provenance, .. } = &question.build;
    session.enter("diagnose");
    if *origin == CommandSource::Guess {
        session.progress.note("no compile_commands.json lists the file, so likely nvcc flags are tried");
    }
    let (scratch, mut commands, built) =
        (&session.scratch, question.build.commands.clone(), session.scratch.folder()?);
    session.note_substitutions(substitutions, provenance.runs_substitutions);
    if let CommandSource::Log(_) | CommandSource::Watched = origin {
        session.progress.note(&format!("will run the step that fails in {origin}: {}", commands[0]));
    }
    let provenance;
    (commands[0], provenance) = link::with_missing_inputs_built(&question.build, built.path(), session)?;
    let (mut diagnosis, started, trivial) = with_trivial_failure(question, &commands, session)?;
    if trivial.is_some_and(|trivial| diagnosis.failure.recurs_as(&trivial)) {
        return Err(set_up_at_fault(&diagnosis).into());
    }
    if let Some(inner) = intake::inner_command(&diagnosis.command, &started, &diagnosis.run) {
        let unwrapped = conclude(question, observe(&inner, &question.detector, scratch, &Limits::default())?);
        check_interrupt()?;
        // Without ptrace, the wrapper may have been taken for the tool that failed.
        let is_wrapper = diagnosis.failure.tool == tool_name(&diagnosis.command.name());
        let is_same = |inner: &Failure| {
            let tool = if is_wrapper { &inner.tool } else { &diagnosis.failure.tool };
            Failure { tool: tool.clone(), ..diagnosis.failure.without_site() }.recurs_as(inner)
        };
        match unwrapped.ok().filter(|(it, _)| is_same(&it.failure)) {
            Some((unwrapped, _)) => {
                session.progress.note(&format!("the failure shows without the wrapper too: {inner}"));
                diagnosis = Diagnosis { odds: diagnosis.odds, ..unwrapped };
            }
            None => session.progress.note("the failure shows only under the wrapper, so that stays"),
        }
    }
    (diagnosis.provenance, diagnosis.built) = (provenance, Some(built));
    if let Some(line) = &question.passes_with {
        let subject = diagnosis.subject().ok_or_else(|| {
            Problem::unusable(
                "--passes-with is for a failure on one source, and this is one of a link",
                "leave it out, or describe the failure with --match",
            )
        })?;
        diagnosis.control = Some(Control::checked(line, subject, session)?);
    }
    Ok(diagnosis)
}

impl Diagnosis {
    pub fn subject(&self) -> Option<SourceBuild<'_>> {
        Some(SourceBuild { command: &self.command, source: self.source.as_ref()?, diagnosis: self })
    }

    pub fn link_evidence(&self) -> LinkEvidence<'_> {
        LinkEvidence { command: &self.command, first: self.first_run() }
    }

    fn first_run(&self) -> FirstRun<'_> {
        let Self { failure, run, process, .. } = self;
        FirstRun { failure, run, process, reads_diagnostics: self.detector.reads_diagnostics() }
    }

    pub fn pinned(&self) -> FailureId {
        let timeout = 4 * self.run.elapsed + Duration::from_secs(20);
        let errors = failure::errors(&self.run.output).into_iter().collect();
        let pinned =
            FailureId { errors, ..FailureId::new(self.failure.clone(), self.detector.clone(), timeout) };
        pinned.set_odds(self.odds);
        pinned
    }
}

impl<'a> SourceBuild<'a> {
    pub fn evidence(self) -> Evidence<'a> {
        Evidence {
            command: self.command,
            source: self.source,
            first: self.diagnosis.first_run(),
            product: None,
        }
    }

    pub fn path(self) -> PathBuf {
        self.command.path_of(&self.source.name)
    }
}

/// The failing run, how it was started, and how its command fails on trivial input, if it does.
fn with_trivial_failure(
    question: &DiagnoseRequest,
    commands: &[Command],
    session: &Session,
) -> Result<(Diagnosis, Invocation, Option<Failure>)> {
    let (scratch, origin, give_up) = (&session.scratch, &question.build.origin, Cancel::default());
    let try_trivial = |command: &Command, source: &Source, cancel: &Cancel| {
        fail_on_trivial_input(command, source, &question.detector, scratch, cancel)
    };
    let (sources, (sender, receiver)) = (commands[0].sources(), std::sync::mpsc::channel());
    let result = std::thread::scope(|scope| {
        // A core that the build leaves idle can try trivial input meanwhile.
        let is_early = sources.len() == 1 && commands.len() == 1 && question.jobs > 1;
        if is_early {
            scope.spawn(|| drop(sender.send(try_trivial(&commands[0], &sources[0], &give_up))));
        }
        let wait_for_both = || {
            let (diagnosis, started) = failing_run(question, commands, session)?;
            if !matches!(origin, CommandSource::Log(_) | CommandSource::Watched) {
                session.progress.note(&format!("using the command from {origin}: {}", diagnosis.command));
            }
            let patience = diagnosis.run.elapsed + TRIVIAL_GRACE;
            let trivial = match &diagnosis.source {
                None => None,
                Some(_) if is_early => receiver.recv_timeout(patience).unwrap_or(Ok(None))?,
                Some(source) => try_trivial(&diagnosis.command, source, &give_up.within(2 * patience))?,
            };
            Ok((diagnosis, started, trivial))
        };
        let result = wait_for_both();
        give_up.set();
        result
    });
    check_interrupt()?;
    result
}

fn set_up_at_fault(diagnosis: &Diagnosis) -> Problem {
    if let Some(source) = diagnosis.source.as_ref().filter(|_| diagnosis.command.is_script()) {
        return Problem::unusable(
            "the script exits 0 on an empty file too",
            format!(
                "have it test {} in the folder that it is run in, not by an absolute path",
                text::file_name(&source.name)
            ),
        );
    }
    Problem::unusable(
        "the same failure shows on an empty kernel, so the set-up is at fault and not the source",
        "check the toolkit, the flags, and limits such as `ulimit -v`",
    )
    .with("what failed", &diagnosis.failure)
    .with("output", failure::excerpt(&diagnosis.run.output))
}

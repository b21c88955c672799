//! Runs the user's build under watch, and finds out what fails on which source.

use std::path::PathBuf;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::control::Control;
use super::link;
use super::refusal::{Refusal, classify};
use super::session::{Session, check_interrupt};
use crate::driver::{self, Command, Evidence, LinkEvidence, Source};
use crate::failure::{self, Detector, Failure, Signature};
use crate::intake::{self, Build, Origin, Provenance};
use crate::lang::Spelling;
use crate::oracle::{Input, Odds, Pinned};
use crate::problem::Problem;
use crate::process::{self, Cancel, Invocation, Limits, Process, Run, Scratch, clock, machine, tool_name};
use crate::text;

/// A build that is clean is run again, as the failure may come and go: this often at least, and up to
/// that often while there is time.
const TRIES: std::ops::RangeInclusive<usize> = 6..=20;
const TRYING_TIME: Duration = Duration::from_secs(60);
/// Trivial input may take this much longer than the build. A tool that hangs on it does not show the failure.
const TRIVIAL_GRACE: Duration = Duration::from_secs(5);

pub struct Question {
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
    pub origin: Origin,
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
pub struct Subject<'a> {
    pub command: &'a Command,
    pub source: &'a Source,
    pub diagnosis: &'a Diagnosis,
}

/// One watched run of a command.
struct Observation {
    command: Command,
    started: Invocation,
    run: Run,
    temporaries: TempDir,
}

pub fn diagnose(question: &Question, session: &Session) -> Result<Diagnosis> {
    let Build { origin, substitutions, provenance, .. } = &question.build;
    session.enter("diagnose");
    if *origin == Origin::Guess {
        session.progress.note("no compile_commands.json lists the file, so likely nvcc flags are tried");
    }
    let (scratch, mut commands, built) =
        (&session.scratch, question.build.commands.clone(), session.scratch.folder()?);
    session.note_substitutions(substitutions, provenance.runs_substitutions);
    if let Origin::Log(_) | Origin::Watched = origin {
        session.progress.note(&format!("will run the step that fails in {origin}: {}", commands[0]));
    }
    let provenance;
    (commands[0], provenance) = link::with_missing_inputs_built(&question.build, built.path(), session)?;
    let commands = &commands;
    // A core that the build leaves idle can try trivial input meanwhile.
    let only_source =
        Some(commands[0].sources()).filter(|it| it.len() == 1 && commands.len() == 1 && question.jobs > 1);
    let give_up = Cancel::default();
    let (found, trivial) = std::thread::scope(|scope| {
        let (sender, receiver) = std::sync::mpsc::channel();
        if let Some(sources) = only_source {
            let give_up = &give_up;
            scope.spawn(move || {
                sender.send(fail_on_trivial_input(
                    &commands[0],
                    &sources[0],
                    &question.detector,
                    scratch,
                    give_up,
                ))
            });
        } else {
            drop(sender);
        }
        let found = failing_run(question, commands, session);
        let trivial = found.as_ref().ok().and_then(|(it, _)| {
            match receiver.recv_timeout(it.run.elapsed + TRIVIAL_GRACE) {
                Err(RecvTimeoutError::Timeout) => Some(Ok(None)),
                received => received.ok(),
            }
        });
        give_up.set();
        (found, trivial)
    });
    check_interrupt()?;
    let (mut diagnosis, started) = found?;
    if !matches!(origin, Origin::Log(_) | Origin::Watched) {
        session.progress.note(&format!("using the command from {origin}: {}", diagnosis.command));
    }
    let try_trivial = |source| {
        let cancel = Cancel::default().within(2 * diagnosis.run.elapsed + TRIVIAL_GRACE);
        trivial.unwrap_or_else(|| {
            fail_on_trivial_input(&diagnosis.command, source, &question.detector, scratch, &cancel)
        })
    };
    let trivial = diagnosis.source.as_ref().map(try_trivial).transpose()?.flatten();
    check_interrupt()?;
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
    pub fn subject(&self) -> Option<Subject<'_>> {
        Some(Subject { command: &self.command, source: self.source.as_ref()?, diagnosis: self })
    }

    pub fn link_evidence(&self) -> LinkEvidence<'_> {
        let Self { command, failure, run, process, .. } = self;
        LinkEvidence { command, failure, run, process, reads_diagnostics: self.detector.reads_diagnostics() }
    }

    pub fn pinned(&self) -> Pinned {
        let timeout = 4 * self.run.elapsed + Duration::from_secs(20);
        let errors = failure::errors(&self.run.output).into_iter().collect();
        let pinned = Pinned { errors, ..Pinned::new(self.failure.clone(), self.detector.clone(), timeout) };
        pinned.set_odds(self.odds);
        pinned
    }
}

impl<'a> Subject<'a> {
    pub fn evidence(self) -> Evidence<'a> {
        let LinkEvidence { failure, run, process, reads_diagnostics, .. } = self.diagnosis.link_evidence();
        Evidence {
            command: self.command,
            source: self.source,
            failure,
            run,
            process,
            reads_diagnostics,
            product: None,
        }
    }

    pub fn path(self) -> PathBuf {
        self.command.path_of(&self.source.name)
    }
}

fn failing_run(
    question: &Question,
    commands: &[Command],
    session: &Session,
) -> Result<(Diagnosis, Invocation)> {
    let (start, mut wave, mut tried) = (clock::now(), commands.to_vec(), 0);
    let may_be_flaky = question.build.origin != Origin::Guess && question.detector.watchdog().is_none();
    loop {
        tried += wave.len() / commands.len().max(1);
        let problem = match first_failing(question, &wave, &session.scratch)? {
            Ok((diagnosis, started)) if tried > 1 => {
                session.progress.note("the failure comes and goes");
                return Ok((Diagnosis { odds: Odds { tried, shown: 1 }, ..diagnosis }, started));
            }
            Ok(found) => return Ok(found),
            Err((Refusal::Succeeds, problem)) if may_be_flaky => problem,
            Err((_, problem)) => return Err(problem.into()),
        };
        check_interrupt()?;
        let by_default = if clock::since(start) < TRYING_TIME { *TRIES.end() } else { *TRIES.start() };
        let left = question.tries.unwrap_or(by_default).saturating_sub(tried);
        if left == 0 {
            return Err(problem
                .with("runs", format!("{tried}; --tries sets more for a rare failure"))
                .into());
        }
        if tried == 1 {
            session.progress.note("the failure does not show; trying again, in case it comes and goes");
        }
        let copies = (question.jobs / commands.len()).clamp(1, left);
        wave = std::iter::repeat_n(commands, copies).flatten().cloned().collect();
    }
}

/// A run that shows the failure and how it was started, or the most telling reason that none does.
type Found = Result<(Diagnosis, Invocation), (Refusal, Problem)>;

fn first_failing(question: &Question, commands: &[Command], scratch: &Scratch) -> Result<Found> {
    let mut refusals = Vec::new();
    for wave in commands.chunks(question.jobs) {
        let limits = Limits::default();
        let found = std::thread::scope(|scope| {
            let start = |command| {
                let limits = &limits;
                scope.spawn(move || observe(command, &question.detector, scratch, limits))
            };
            for thread in wave.iter().map(start).collect::<Vec<_>>() {
                match conclude(
                    question,
                    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?,
                ) {
                    Ok(found) => {
                        limits.cancel.set();
                        return anyhow::Ok(Some(found));
                    }
                    Err(refusal) => refusals.push(refusal),
                }
            }
            Ok(None)
        })?;
        if let Some(found) = found {
            return Ok(Ok(found));
        }
    }
    let (refusal, mut problem) =
        refusals.into_iter().min_by_key(|(refusal, _)| *refusal).context("there is no command to run")?;
    if let (Origin::Guess, [first, ..]) = (&question.build.origin, &question.build.commands[..]) {
        problem
            .details
            .push(("tried", format!("{} guessed commands, such as {first}", question.build.commands.len())));
        if !problem.next.contains("--sig") {
            problem.next =
                "give the real command after --, or the folder of compile_commands.json with -p".to_owned();
        }
    }
    Ok(Err((refusal, problem)))
}

fn conclude(question: &Question, observation: Observation) -> Found {
    let Observation { command, started, run, temporaries } = observation;
    let (signature, failure, process) = classify(question, &command, &run)?;
    let link =
        LinkEvidence { command: &command, failure: &failure, run: &run, process, reads_diagnostics: false };
    let source = (!link.needs_its_inputs()).then(|| failing_source(&command, &run, process));
    let mut process = process.clone();
    if process.name() != failure.tool {
        // A tool that was not seen may still be named with its path.
        let words = run.output.split([' ', '\n', '"']).filter_map(|word| Some(&word[word.find('/')?..]));
        let path = words.map(text::to_path).find(|it| it.ends_with(&failure.tool) && it.is_file());
        process = Process {
            executable: path.unwrap_or_default(),
            words: vec![failure.tool.clone()],
            ..Process::default()
        };
    }
    let (origin, detector) = (question.build.origin.clone(), question.detector.pinned_to(&failure));
    Ok((
        Diagnosis {
            command,
            origin,
            source,
            signature,
            failure,
            detector,
            control: None,
            odds: Odds::default(),
            provenance: Provenance::default(),
            built: None,
            process,
            run,
            temporaries,
        },
        started,
    ))
}

/// The last one that was named by the failing tool, or by one that ended before it, or else by the output.
fn failing_source(command: &Command, run: &Run, failed: &Process) -> Source {
    let mut sources = command.sources();
    let by_driver = command.driver.failing_source(run, failed);
    let ended = run.processes.iter().position(|it| std::ptr::eq(it, failed)).map_or(0, |at| at + 1);
    let stages = run.processes[..ended.min(run.processes.len() - 1)].iter().rev();
    let mut names = by_driver.iter().chain(stages.flat_map(|it| &it.words));
    let named = names.find_map(|word| sources.iter().position(|source| source.name == *word));
    let said = || sources.iter().position(|source| run.output.contains(text::file_name(&source.name)));
    sources.swap_remove(named.or_else(said).unwrap_or(0))
}

fn observe(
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

fn fail_on_trivial_input(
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

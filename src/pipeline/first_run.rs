//! Runs the commands that may fail until one does, and reads from that run what failed on which source.

use std::time::Duration;

use anyhow::{Context, Result};

use super::diagnose::{DiagnoseRequest, Diagnosis};
use super::observe::{Observation, observe};
use super::refusal::{Refusal, classify};
use super::session::{Session, check_interrupt};
use crate::driver::{Command, FirstRun, LinkEvidence, Source};
use crate::intake::{CommandSource, Provenance};
use crate::oracle::Odds;
use crate::problem::Problem;
use crate::process::{Invocation, Limits, Process, Run, Scratch, clock};
use crate::text;

/// A build that is clean is run again, as the failure may come and go: this often at least, and up to
/// that often while there is time.
const TRIES: std::ops::RangeInclusive<usize> = 6..=20;
const TRYING_TIME: Duration = Duration::from_secs(60);

pub fn failing_run(
    question: &DiagnoseRequest,
    commands: &[Command],
    session: &Session,
) -> Result<(Diagnosis, Invocation)> {
    let (start, mut wave, mut tried) = (clock::now(), commands.to_vec(), 0);
    let may_be_flaky =
        question.build.origin != CommandSource::Guess && question.detector.watchdog().is_none();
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

fn first_failing(question: &DiagnoseRequest, commands: &[Command], scratch: &Scratch) -> Result<Found> {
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
    if let (CommandSource::Guess, [first, ..]) = (&question.build.origin, &question.build.commands[..]) {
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

pub fn conclude(question: &DiagnoseRequest, observation: Observation) -> Found {
    let Observation { command, started, run, temporaries } = observation;
    let (signature, failure, process) = classify(question, &command, &run)?;
    let link = LinkEvidence {
        command: &command,
        first: FirstRun { failure: &failure, run: &run, process, reads_diagnostics: false },
    };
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

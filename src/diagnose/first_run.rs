//! Runs the commands that may fail until one does, and reads from that run what failed on which source.

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::generated_input::{error_in_host_code, nvcc_behind_wrapper};
use super::observe::{Observation, observe};
use super::refusal::{Classified, Reason, Refusal, classify};
use super::request::DiagnoseRequest;
use super::retries::Retries;
use crate::driver::{Command, FirstRun, LinkEvidence, Source};
use crate::failure::{Failure, Signature};
use crate::intake::CommandSource;
use crate::oracle::Odds;
use crate::problem::Problem;
use crate::process::{Invocation, Limits, Process, Run, Scratch};
use crate::session::Session;
use crate::text;

/// A run of one of the user's commands that shows the failure which they ask about.
pub struct FailingRun {
    pub command: Command,
    /// How the command was really started, with its outputs redirected.
    pub started: Invocation,
    /// This is `None` for a link, which fails on its inputs together.
    pub source: Option<Source>,
    pub signature: &'static Signature,
    pub failure: Failure,
    pub odds: Odds,
    pub process: Process,
    pub run: Run,
    pub temporaries: TempDir,
}

pub fn failing_run(
    request: &DiagnoseRequest,
    commands: &[Command],
    origin: &CommandSource,
    session: &Session,
) -> Result<FailingRun> {
    // Guessed commands are many, and a hang takes its whole threshold, so neither is repeated.
    let may_be_flaky = *origin != CommandSource::Guess && request.detector.watchdog().is_none();
    let mut retries = Retries::new(request.tries, session);
    let mut copies = 1;
    loop {
        let repeated: Vec<&Command> = std::iter::repeat_n(commands, copies).flatten().collect();
        let mut refusals = Vec::new();
        for wave in repeated.chunks(request.jobs) {
            if let Some(failing) = first_failing(request, wave, &session.scratch, &mut refusals)? {
                return Ok(FailingRun { odds: retries.after_failure(copies), ..failing });
            }
        }
        let most_telling = refusals.into_iter().min_by_key(|refusal| refusal.reason);
        let Refusal { reason, mut problem } = most_telling.context("there is no command to run")?;
        if *origin == CommandSource::Guess {
            problem = explaining_guesses(problem, commands);
        }
        if reason != Reason::Succeeds || !may_be_flaky {
            return Err(problem.into());
        }
        let tries_left = retries.after_clean_runs(copies, problem)?;
        copies = (request.jobs / commands.len()).clamp(1, tries_left);
    }
}

/// Runs the commands side by side, and returns the first in their order that shows the failure.
/// For each one before it, `refusals` gets the reason why it is of no use.
fn first_failing(
    request: &DiagnoseRequest,
    commands: &[&Command],
    scratch: &Scratch,
    refusals: &mut Vec<Refusal>,
) -> Result<Option<FailingRun>> {
    let limits = &Limits::default();
    let detector = &request.detector;
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for &command in commands {
            threads.push(scope.spawn(move || observe(command, detector, scratch, limits)));
        }
        for thread in threads {
            let observation = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            let hidden_nvcc = nvcc_behind_wrapper(&observation);
            let mut conclusion = conclude(request, observation);
            if conclusion.is_err()
                && let Some(nvcc) = hidden_nvcc
            {
                conclusion = conclude(request, observe(&nvcc, detector, scratch, limits)?).or(conclusion);
            }
            match conclusion {
                Ok(failing) => {
                    limits.cancel.set();
                    return Ok(Some(failing));
                }
                Err(refusal) => {
                    tracing::debug!("a run is of no use: {}", refusal.problem.summary());
                    refusals.push(refusal);
                }
            }
        }
        Ok(None)
    })
}

fn explaining_guesses(problem: Problem, guesses: &[Command]) -> Problem {
    let mut problem =
        problem.with("tried", format!("{} guessed commands, such as {}", guesses.len(), guesses[0]));
    if !problem.next.contains("--sig") {
        problem.next =
            "give the real command after --, or the folder of compile_commands.json with -p".to_owned();
    }
    problem
}

/// Reads from one run what failed, or why the run is of no use.
pub fn conclude(request: &DiagnoseRequest, observation: Observation) -> Result<FailingRun, Refusal> {
    let host_error = error_in_host_code(&observation);
    let Observation { command, started, run, temporaries } = observation;
    let Classified { signature, failure, process } = classify(request, &command, &run, host_error)?;
    let first = FirstRun { failure: &failure, run: &run, process, reads_diagnostics: false };
    let is_link = LinkEvidence { command: &command, first }.needs_its_inputs();
    let source = if is_link { None } else { Some(failing_source(&command, &run, process)) };
    let process =
        if process.name() == failure.tool { process.clone() } else { unseen_process(&failure.tool, &run) };
    Ok(FailingRun {
        command,
        started,
        source,
        signature,
        failure,
        odds: Odds::default(),
        process,
        run,
        temporaries,
    })
}

/// Describes a tool that only the output names. The output may give its path too.
fn unseen_process(tool: &str, run: &Run) -> Process {
    let words = run.output.split([' ', '\n', '"']);
    let mut paths = words.filter_map(|word| Some(text::to_path(&word[word.find('/')?..])));
    let executable = paths.find(|path| path.ends_with(tool) && path.is_file()).unwrap_or_default();
    Process { executable, words: vec![tool.to_owned()], ..Process::default() }
}

/// Finds which of a command's sources it failed on. The driver may know. Otherwise it is the one that the
/// failing tool was given, or a tool that ended before it, or else the one that the output names.
fn failing_source(command: &Command, run: &Run, failed: &Process) -> Source {
    let mut sources = command.sources();
    let position_of = |word: &String| sources.iter().position(|source| source.name == *word);
    let by_driver = command.driver.failing_source(run, failed).and_then(|name| position_of(&name));

    // The last process is the driver itself, whose words name every source.
    let until_failed = run.processes.iter().position(|process| std::ptr::eq(process, failed));
    let stage_count = until_failed.map_or(0, |index| index + 1).min(run.processes.len() - 1);
    let stages = run.processes[..stage_count].iter().rev();
    let by_stage = stages.flat_map(|stage| &stage.words).find_map(position_of);

    let by_output = sources.iter().position(|source| run.output.contains(text::file_name(&source.name)));
    sources.swap_remove(by_driver.or(by_stage).or(by_output).unwrap_or(0))
}

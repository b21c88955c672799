//! The steps from the user's build and run to a diagnosis, in their order.

use std::time::Duration;

use anyhow::Result;
use rayon::ThreadPoolBuilder;

use super::checks::Examination;
use super::laboratory::{Laboratory, Trial};
use super::program::UserProgram;
use super::reference::{Found, ReferenceSearch, guilty_files};
use super::{gpu, run_line};
use crate::case::{
    Background, Check, Device, Difference, End, Execute, RunResult, Standing, Symptom, WrongResult,
};
use crate::diagnose::diagnosis::Diagnosis;
use crate::diagnose::request::RunRequest;
use crate::driver::{Command, Reference, Toolkit, Variant, Variants};
use crate::failure::{self, Detector, Failure, Signature, WRONG_RESULT};
use crate::intake::{self, Build};
use crate::oracle::{Executor, Odds};
use crate::problem::Problem;
use crate::process::{Ending, Process, Run, clock};
use crate::session::{Session, check_interrupt};
use crate::text;

/// A candidate may run this many times as long as the user's program, before it counts as hanging.
const SLACK: u32 = 5;
/// It also gets this much to start. On a GPU, that may have to wait for other candidates.
const HOST_START: Duration = Duration::from_secs(1);
const GPU_START: Duration = Duration::from_secs(10);

pub fn diagnose(request: &RunRequest, build: &Build, jobs: usize, session: &Session) -> Result<Diagnosis> {
    let program = UserProgram::of(build)?;
    session.progress.note(&format!("using the command from {}: {}", build.origin, program.link));
    let commands = &program.commands();
    let variants = &Variants { commands };
    let given =
        request.right_with.as_deref().map(|line| given_reference(line, &program, variants)).transpose()?;
    let gpu = gpu::probe(&program, session)?;

    let workers = ThreadPoolBuilder::new().num_threads(jobs).build()?;
    let scratch = &session.scratch;
    let start = clock::now();
    let built = workers.install(|| program.build(&Variant::default(), scratch));
    check_interrupt()?;
    let built = built.map_err(with_advice_to_leave_out_run)?;
    let build_time = clock::since(start);

    let mut execute = run_line::execute_step(request, &program.path(), &built.program(), program.device())?;
    execute.is_exclusive = gpu.as_deref().is_some_and(gpu::is_exclusive);
    let executor = Executor::for_users_program(&execute, scratch, session.launcher());
    let laboratory = &Laboratory::new(&program, executor, request.tolerance, &workers, session);
    let suspect = laboratory.trial(Variant::default(), built)?;
    let investigation = Investigation { request, laboratory, variants, suspect: &suspect };
    let mut wrong_result = investigation.run(given)?;
    wrong_result.difference.background.gpu = gpu;

    let difference = &wrong_result.difference;
    let tool = &difference.reference.tool;
    Ok(Diagnosis {
        build: program.as_failing_build(),
        command_source: build.origin.clone(),
        signature: Signature::named(WRONG_RESULT)?,
        failure: Failure::of_wrong_result(tool, difference.symptom.described()),
        detector: Detector::default(),
        must_pass: None,
        triton_version: None,
        odds: Odds::default(),
        process: process_of(tool, commands),
        run: Run { ending: Ending::Exited(0), elapsed: build_time, is_traced: true, ..Run::default() },
        temporaries: scratch.folder()?,
        wrong_result: Some(wrong_result),
    })
}

struct Investigation<'a> {
    request: &'a RunRequest,
    laboratory: &'a Laboratory<'a>,
    variants: &'a Variants<'a>,
    /// The user's build as it is.
    suspect: &'a Trial,
}

impl Investigation<'_> {
    /// If there is nothing to reduce, the sanitizers are still asked, because what they find is the better answer.
    fn run(&self, given: Option<Reference>) -> Result<WrongResult> {
        let Self { laboratory, suspect, .. } = self;
        if let Some(other) = laboratory.other_result(suspect)? {
            let checks = self.examine(suspect, &Variant::default(), false)?;
            return Err(with_checks(self.unrepeatable(&other), &checks).into());
        }
        laboratory.session.enter("reference");
        let mut search = ReferenceSearch::new(laboratory, suspect, self.variants);
        let Some(found) = search.run(given)? else {
            let checks = self.examine(suspect, &Variant::default(), true)?;
            return Err(with_checks(self.no_difference(&search.tried), &checks).into());
        };
        // The workaround is built beside the host's sanitizers, because each takes as long as the user's build.
        if let Some(sanitized) = self.variants.with_undefined_behaviour_checks(true).first() {
            laboratory.prepare(&[found.trial.variant.then(sanitized), found.reference.variant.clone()])?;
        }
        let checks = self.examine(&found.trial, &found.reference.variant, true)?;
        self.conclude(found, checks)
    }

    fn examine(&self, trial: &Trial, reference: &Variant, is_repeatable: bool) -> Result<Vec<Check>> {
        let Self { request, laboratory, variants, .. } = self;
        laboratory.session.enter("sanitizers");
        Examination {
            laboratory,
            variants,
            trial,
            reference,
            is_repeatable,
            skipped: &request.skipped_checks,
        }
        .run()
    }

    fn conclude(&self, found: Found, checks: Vec<Check>) -> Result<WrongResult> {
        let laboratory = self.laboratory;
        let commands = self.variants.commands;
        let suspect = found.strict.as_ref().unwrap_or(self.suspect);
        let right = &found.trial;
        let workaround = self.confirmed_workaround(&found)?;
        let background = Background {
            allowed_by: found.allowed_by.clone(),
            gpu: None,
            guilty_files: guilty_files(laboratory, suspect, right),
            workaround: workaround.described(commands),
            dropped: workaround.dropped_from(commands),
            added: workaround.added(),
        };
        let comparison = laboratory.comparison.borrow().clone();
        let (Some(symptom), End::Exited(reference_status)) =
            (comparison.symptom(&right.result, &suspect.result), right.result.end)
        else {
            return Err(self.no_difference(&[]).into());
        };
        self.tell(&found, &background, &checks);

        let execute =
            Execute { timeout: self.timeout(suspect, right, symptom), ..laboratory.executor.execute.clone() };
        let strict_math = suspect.variant.clone();
        let reference = found.reference;
        let difference =
            Difference { reference, strict_math, comparison, symptom, reference_status, checks, background };
        Ok(WrongResult { execute, difference })
    }

    /// The reference was run with strict math. That is left out of the advice if the result is right without it.
    fn confirmed_workaround(&self, found: &Found) -> Result<Variant> {
        if found.strict.is_some()
            && let Some(alone) = self.laboratory.try_variant(found.reference.variant.clone())?
            && self.laboratory.agree(&alone, &found.trial)
        {
            return Ok(alone.variant);
        }
        Ok(found.trial.variant.clone())
    }

    fn timeout(&self, suspect: &Trial, right: &Trial, symptom: Symptom) -> Duration {
        let slowest = if symptom == Symptom::Hang { right.took } else { right.took.max(suspect.took) };
        let is_on_host = self.laboratory.executor.execute.device == Device::Host;
        SLACK * slowest + if is_on_host { HOST_START } else { GPU_START }
    }

    /// Tells the user what is known so far, because the reduction may take long.
    fn tell(&self, found: &Found, background: &Background, checks: &[Check]) {
        let note = |message: String| self.laboratory.session.progress.note(&message);
        let comparison = self.laboratory.comparison.borrow();
        note(format!("the reference build: {}", background.workaround));
        let suspect = found.strict.as_ref().unwrap_or(self.suspect);
        if let Some([expected, observed]) = comparison.first_difference(&found.trial.result, &suspect.result)
        {
            note(format!("expected: {}", text::printable(expected)));
            note(format!("observed: {}", text::printable(observed)));
        }
        if let Some(line) = &*self.laboratory.varying_line.borrow() {
            note(format!(
                "lines like this one change from run to run, and are left out: {}",
                text::printable(line)
            ));
        }
        if !background.guilty_files.is_empty() {
            note(format!("the difference comes from compiling {}", background.guilty_files.join(" and ")));
        }
        for check in checks.iter().filter(|check| check.standing != Standing::Clean) {
            note(check.described());
        }
    }

    fn unrepeatable(&self, other: &RunResult) -> Problem {
        let first = &self.suspect.result;
        let seen = match self.laboratory.comparison.borrow().first_difference(first, other) {
            Some(lines) => lines.map(text::printable),
            None => [first.end, other.end].map(|end| format!("it {end}")),
        };
        changes_from_run_to_run().with("one run", &seen[0]).with("another run", &seen[1])
    }

    fn no_difference(&self, tried: &[String]) -> Problem {
        if let Some(line) = &*self.laboratory.varying_line.borrow() {
            return changes_from_run_to_run().with("a line that changes", text::printable(line));
        }
        let result = &self.suspect.result;
        let next = match result.end {
            End::Exited(0) => {
                "name a build that gives the right result with --right-with, or lower --tolerance"
            }
            End::Hung => "if the program is only slow, allow it more time with --run-timeout",
            _ => {
                "each run has a folder of its own, so name any file that the program misses with --run-input; \
                  or name a build that gives the right result with --right-with"
            }
        };
        let all_agree = tried.iter().all(|attempt| attempt.ends_with("the same result"));
        let what = if all_agree {
            "the builds agree, so there is no difference to reduce"
        } else {
            "no build that was tried can serve as the reference: each agrees with yours, or fails"
        };
        Problem::not_shown(what, next)
            .with("the program", result.end)
            .with("output", text::printable(&failure::excerpt(&result.output)))
            .with("tried", tried.join("\n"))
            .with("not built again", self.laboratory.program.binary_inputs().join(" "))
    }
}

fn changes_from_run_to_run() -> Problem {
    Problem::not_shown(
        "the program's output changes from run to run, so two builds cannot be compared",
        "fix its seeds and the order of its threads, allow for rounding with --tolerance, or filter such lines \
         out in --run",
    )
}

fn with_checks(problem: Problem, checks: &[Check]) -> Problem {
    let verdicts: Vec<String> = checks.iter().map(Check::described).collect();
    problem.with("checks", verdicts.join("\n"))
}

fn with_advice_to_leave_out_run(error: anyhow::Error) -> anyhow::Error {
    match error.downcast::<Problem>() {
        Ok(problem) => Problem {
            what: "the build fails, so there is no program to run".to_owned(),
            next: "mend the build; if it is the compiler that fails, leave out --run to reduce that"
                .to_owned(),
            ..problem
        }
        .into(),
        Err(error) => error,
    }
}

/// Reads `--right-with`, which is either a whole command or the options to add to each command.
fn given_reference(line: &str, program: &UserProgram, variants: &Variants) -> Result<Reference, Problem> {
    let variant = if line.trim_start().starts_with('-') {
        variants.with_options(&shell_words::split(line).unwrap_or_default())
    } else {
        let right = intake::typed_command(&[line.to_owned()], &std::env::current_dir().unwrap_or_default())?;
        let inputs_of = |command: &Command| -> Vec<_> {
            command.link_inputs().iter().map(|(_, path)| intake::normalised(path)).collect()
        };
        if inputs_of(&right) != inputs_of(&program.link) {
            return Err(Problem::unusable(
                "the command of --right-with does not build the same files as the one that goes wrong",
                "give the same command with other options, or only the options to add, as in --right-with=-O0",
            ));
        }
        Variant::between(&program.link, &right)
    };
    if variant.is_without_effect() {
        return Err(Problem::unusable(
            "--right-with builds the program in the same way as the command that goes wrong",
            "give it the options or the compiler with which the result is right, or leave it out",
        ));
    }
    Ok(variants.chosen(variant))
}

/// Describes the tool that makes the difference, so that the report can ask it for its version.
fn process_of(tool: &str, commands: &[&Command]) -> Process {
    let mut toolkits = commands.iter().filter_map(|command| Toolkit::of_tool(&command.program));
    let executable = match toolkits.next() {
        Some(toolkit) if Toolkit::holds(tool) => toolkit.tool(tool),
        _ => commands[0].program.clone(),
    };
    Process { executable, words: vec![tool.to_owned()], ending: Ending::Exited(0), ..Process::default() }
}

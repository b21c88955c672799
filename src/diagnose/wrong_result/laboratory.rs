//! Builds variants of the user's program, runs them, and learns which lines of their output vary.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use anyhow::Result;
use rayon::ThreadPool;
use rayon::prelude::*;

use super::gpu::as_problem;
use super::program::{Built, UserProgram};
use crate::case::{Comparison, End, RunResult};
use crate::driver::Variant;
use crate::oracle::Executor;
use crate::process::{Cancel, clock};
use crate::session::{Session, check_interrupt};

/// How many more runs must give the same result before a build counts as repeating it.
const REPEATS: usize = 2;

/// Without optimisation, a program may take this many times as long as the slowest run so far.
const UNOPTIMISED_SLOWDOWN: u32 = 30;

pub struct Laboratory<'a> {
    pub program: &'a UserProgram,
    pub executor: Executor<'a>,
    pub workers: &'a ThreadPool,
    pub session: &'a Session<'a>,
    pub comparison: RefCell<Comparison>,
    /// A line whose numbers have changed between two runs of one build, and which is no timing.
    pub varying_line: RefCell<Option<String>>,
    /// The longest that a run has taken to end.
    slowest: Cell<Duration>,
    /// The variants that have been built before they were needed. One that does not build has `None`.
    prepared: RefCell<Vec<(Variant, Option<Built>)>>,
}

/// A variant that has been built and run.
pub struct Trial {
    pub variant: Variant,
    pub built: Built,
    pub result: RunResult,
    pub took: Duration,
}

impl<'a> Laboratory<'a> {
    pub fn new(
        program: &'a UserProgram,
        executor: Executor<'a>,
        tolerance: f64,
        workers: &'a ThreadPool,
        session: &'a Session<'a>,
    ) -> Self {
        let comparison = RefCell::new(Comparison { tolerance, ..Comparison::default() });
        Self {
            program,
            executor,
            workers,
            session,
            comparison,
            varying_line: None.into(),
            slowest: Cell::default(),
            prepared: RefCell::default(),
        }
    }

    /// Builds a variant. Returns `None` if it does not build.
    pub fn build(&self, variant: &Variant) -> Result<Option<Built>> {
        self.prepare(std::slice::from_ref(variant))?;
        let mut prepared = self.prepared.borrow_mut();
        let position = prepared.iter().position(|(known, _)| known == variant);
        Ok(position.and_then(|position| prepared.swap_remove(position).1))
    }

    /// Builds the first of the variants, unless that is done. Idle jobs build the next ones meanwhile.
    pub fn prepare(&self, variants: &[Variant]) -> Result<()> {
        let Self { program, workers, session, .. } = self;
        let is_prepared =
            |variant: &Variant| self.prepared.borrow().iter().any(|(known, _)| known == variant);
        if variants.first().is_none_or(is_prepared) {
            return Ok(());
        }
        let width = workers.current_num_threads().div_ceil(program.parts.len());
        let wave = &variants[..width.min(variants.len())];
        let scratch = &session.scratch;
        let build = |variant: &Variant| {
            let built = program.build(variant, scratch);
            if let Err(error) = &built {
                tracing::debug!("a variant does not build: {error:#}");
            }
            (variant.clone(), built.ok())
        };
        let built: Vec<_> = workers.install(|| wave.par_iter().map(build).collect());
        self.prepared.borrow_mut().extend(built);
        check_interrupt()?;
        Ok(())
    }

    /// Builds and runs one variant. Returns `None` if it does not build.
    pub fn try_variant(&self, variant: Variant) -> Result<Option<Trial>> {
        let built = self.build(&variant)?;
        built.map(|built| self.trial(variant, built)).transpose()
    }

    /// Runs take place one at a time, because the user's program may need the whole machine.
    pub fn trial(&self, variant: Variant, built: Built) -> Result<Trial> {
        let start = clock::now();
        let result = self.run(&built)?;
        Ok(Trial { variant, built, result, took: clock::since(start) })
    }

    /// Runs a trial's program again, and returns a result that differs in more than its numbers, if one does.
    pub fn other_result(&self, trial: &Trial) -> Result<Option<RunResult>> {
        if trial.result.end == End::Hung {
            return Ok(None);
        }
        for _ in 0..REPEATS {
            let again = self.run(&trial.built)?;
            let varying = self.comparison.borrow_mut().ignore_varying_lines(&trial.result, &again);
            if varying.is_some() {
                self.varying_line.replace(varying);
            }
            if !self.comparison.borrow().agree(&trial.result, &again) {
                return Ok(Some(again));
            }
        }
        Ok(None)
    }

    /// Whether two builds give the same result, apart from their timings.
    pub fn agree(&self, first: &Trial, second: &Trial) -> bool {
        let mut comparison = self.comparison.borrow_mut();
        comparison.ignore_timings(&first.result, &second.result);
        comparison.agree(&first.result, &second.result)
    }

    fn run(&self, built: &Built) -> Result<RunResult> {
        let timeout = self.executor.execute.timeout.max(UNOPTIMISED_SLOWDOWN * self.slowest.get());
        let start = clock::now();
        let result = self.executor.run_under(&[], &built.program(), timeout, &Cancel::default());
        check_interrupt()?;
        let result = result.map_err(as_problem)?;
        if result.end != End::Hung {
            self.slowest.set(self.slowest.get().max(clock::since(start)));
        }
        Ok(result)
    }
}

//! What every step of one run shares.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashSet;

use crate::lang::Origins;
use crate::oracle::QueryStats;
use crate::problem::Problem;
use crate::process::{self, Scratch, clock, machine};

pub trait Progress {
    fn phase(&self, name: &str);
    fn size(&self, tokens: usize);
    /// A checkpoint of this size is on disk.
    fn saved(&self, tokens: usize);
    fn note(&self, message: &str);
}

/// A signal came before there was any result.
#[derive(Debug, thiserror::Error)]
#[error("interrupted before there was a result")]
pub struct Interrupted;

pub struct Session<'a> {
    pub scratch: Scratch,
    pub ledger: Arc<QueryStats>,
    pub progress: &'a dyn Progress,
    pub start: Instant,
    pub origins: RefCell<Origins>,
    phases: RefCell<Vec<(&'static str, Instant)>>,
    listed: RefCell<FxHashSet<String>>,
}

impl<'a> Session<'a> {
    pub fn new(progress: &'a dyn Progress, ledger: Arc<QueryStats>) -> Result<Self, Problem> {
        let scratch = Scratch::new().map_err(|error| {
            Problem::unusable(
                format!("cannot make a temporary folder: {error}"),
                "set TMPDIR to a folder that you can write in",
            )
        })?;
        Ok(Self {
            scratch,
            ledger,
            progress,
            start: clock::now(),
            origins: RefCell::default(),
            phases: RefCell::default(),
            listed: RefCell::default(),
        })
    }

    pub fn enter(&self, phase: &'static str) {
        self.phases.borrow_mut().push((phase, clock::now()));
        self.progress.phase(phase);
    }

    /// Compiles to run at once on this machine.
    pub fn jobs(&self, given: Option<usize>) -> usize {
        let jobs = given.unwrap_or_else(machine::default_jobs);
        if given.is_none() && machine::is_login_node() {
            self.progress.note(&format!(
                "this looks like a login node, so at most {} jobs run at once; -j sets another number",
                machine::LOGIN_NODE_JOBS
            ));
        }
        jobs
    }

    /// Lists, once each, the shell substitutions of a logged command.
    pub fn note_substitutions(&self, substitutions: &[String], are_run: bool) {
        for inner in substitutions.iter().filter(|it| self.listed.borrow_mut().insert((*it).clone())) {
            let fate =
                if are_run { "it is run" } else { "it is left out, unless you pass --run-substitutions" };
            self.progress.note(&format!("a command has the substitution $({inner}); {fate}"));
        }
    }

    pub fn phase_seconds(&self) -> Vec<(&'static str, f64)> {
        let phases = self.phases.borrow();
        let ends = phases.iter().skip(1).map(|(_, start)| *start).chain([clock::now()]);
        phases.iter().zip(ends).map(|((name, start), end)| (*name, (end - *start).as_secs_f64())).collect()
    }
}

pub fn check_interrupt() -> Result<(), Interrupted> {
    process::interruption().map_or(Ok(()), |_| Err(Interrupted))
}

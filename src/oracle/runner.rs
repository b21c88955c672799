//! Runs one step on a candidate, within limits that follow what recent candidates took.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::history::FailureHistory;
use super::query_stats::QueryStats;
use crate::case::{Expectation, StepLimits};
use crate::driver::{self, Step};
use crate::failure::Failure;
use crate::process::{self, Cancel, Limits, Process, Run, Scratch};

/// A candidate may take this many times as long as the slowest of the last few that showed the failure.
const SLACK: u32 = 8;
const REMEMBERED_QUERIES: usize = 8;
const LEAST_TIMEOUT: Duration = Duration::from_secs(3);

/// How closely a step is followed.
#[derive(Clone, Copy, PartialEq)]
pub enum Attention {
    /// Only its output and its exit status are read.
    None,
    /// It runs under ptrace, which tells which of its processes failed, and where.
    Watched,
    /// It is watched, and the input of a failing ptxas is kept.
    Inspected,
}

pub struct Runner<'a> {
    pub expected: Expectation,
    pub history: FailureHistory,
    pub scratch: &'a Scratch,
    pub stats: &'a QueryStats,
    limits: StepLimits,
    /// How long the last few queries took that showed the failure.
    recent_times: Mutex<VecDeque<Duration>>,
}

impl<'a> Runner<'a> {
    pub fn new(
        expected: Expectation,
        limits: StepLimits,
        history: FailureHistory,
        scratch: &'a Scratch,
        stats: &'a QueryStats,
    ) -> Self {
        Self { expected, history, scratch, stats, limits, recent_times: Mutex::default() }
    }

    pub fn run(&self, step: &Step, folder: &Path, cancel: &Cancel, attention: Attention) -> io::Result<Run> {
        self.run_within(self.limits.timeout, step, folder, cancel, attention)
    }

    pub fn run_within(
        &self,
        timeout: Duration,
        step: &Step,
        folder: &Path,
        cancel: &Cancel,
        attention: Attention,
    ) -> io::Result<Run> {
        let mut invocation = step.invocation.clone();
        // A step that has a folder already is one of the user's own commands, with its outputs redirected.
        if invocation.directory.as_os_str().is_empty() {
            invocation.directory = folder.to_owned();
            invocation = invocation.with_variable("TMPDIR", folder);
        }
        let failure_id = self.expected.failure_id();
        let limits = Limits {
            timeout: Some(timeout),
            cancel: cancel.clone(),
            watchdog: failure_id.and_then(|id| id.detector.watchdog()),
            ceiling: Some(self.limits.ceiling),
            inspects: attention == Attention::Inspected,
            exemption: None,
        };
        // A step that should succeed is a user's script. It may start a debugger, which fails under ptrace.
        let is_traced = attention != Attention::None && failure_id.is_some();
        let mut run = if is_traced {
            process::watch(&invocation, &limits)?
        } else {
            process::run(&invocation, &limits)?
        };
        driver::complete_from_log(&mut run);
        self.stats.record_run(&step.tool, run.elapsed);
        self.scratch.check_room()?;
        Ok(run)
    }

    /// Reads from a run what failed, which need not be the user's bug, and in which process.
    pub fn failure_in<'r>(&self, run: &'r Run) -> Option<(Failure, &'r Process)> {
        self.expected.failure_id()?.detector.read(run)
    }

    /// A user's script may stumble over what an earlier run of it has left behind.
    pub fn needs_fresh_folders(&self) -> bool {
        matches!(self.expected, Expectation::Succeeds)
    }

    /// The timeout for a candidate that is like the recent ones.
    pub fn usual_timeout(&self) -> Duration {
        match self.recent_times().iter().max() {
            Some(&slowest) => (SLACK * slowest).max(LEAST_TIMEOUT).min(self.limits.timeout),
            None => self.limits.timeout,
        }
    }

    pub fn note_failing_query(&self, took: Duration) {
        let mut recent = self.recent_times();
        recent.push_front(took);
        recent.truncate(REMEMBERED_QUERIES);
    }

    /// Goes back to the generous timeout, in case the machine has become slower.
    pub fn forget_recent_times(&self) {
        self.recent_times().clear();
    }

    fn recent_times(&self) -> MutexGuard<'_, VecDeque<Duration>> {
        self.recent_times.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

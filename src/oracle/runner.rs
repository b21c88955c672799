//! Runs one step on a candidate, within limits that follow what recent candidates took.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::{FailureId, QueryStats};
use crate::driver::{self, Step};

use crate::process::{self, Cancel, Invocation, Limits, Run, Scratch};

/// A candidate may take this many times as long as the slowest of the last few that showed the failure.
const SLACK: u32 = 8;
const REMEMBERED: usize = 8;
const LEAST_TIMEOUT: Duration = Duration::from_secs(3);

/// How closely a step is followed.
#[derive(Clone, Copy, PartialEq)]
pub enum Attention {
    None,
    Watched,
    Inspected,
}

pub struct Runner<'a> {
    pub pinned: FailureId,
    pub scratch: &'a Scratch,
    pub ledger: &'a QueryStats,
    recent: Mutex<VecDeque<Duration>>,
}

impl<'a> Runner<'a> {
    pub fn new(pinned: FailureId, scratch: &'a Scratch, ledger: &'a QueryStats) -> Self {
        Self { pinned, scratch, ledger, recent: Mutex::default() }
    }

    pub fn note_failing_query(&self, took: Duration) {
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        recent.push_front(took);
        recent.truncate(REMEMBERED);
    }

    /// The machine may have become slower.
    pub fn forget_pace(&self) {
        self.recent.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }

    /// For a candidate like the recent ones.
    pub fn usual_timeout(&self) -> Duration {
        let slowest = self.recent.lock().unwrap_or_else(PoisonError::into_inner).iter().max().copied();
        slowest.map_or(self.pinned.timeout, |it| (SLACK * it).max(LEAST_TIMEOUT).min(self.pinned.timeout))
    }

    pub fn run(&self, step: &Step, folder: &Path, cancel: &Cancel, attention: Attention) -> io::Result<Run> {
        self.run_within(self.pinned.timeout, step, folder, cancel, attention)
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
        // One of the user's own commands has its folder, and writes elsewhere.
        if invocation.directory.as_os_str().is_empty() {
            invocation =
                Invocation { directory: folder.to_owned(), ..invocation }.with_variable("TMPDIR", folder);
        }
        let limits = Limits {
            timeout: Some(timeout),
            cancel: cancel.clone(),
            watchdog: self.pinned.detector.watchdog(),
            ceiling: Some(self.pinned.ceiling),
            inspects: attention == Attention::Inspected,
        };
        // A user's script may start a debugger, which a traced process cannot have.
        let is_script = self.pinned.is_for_script() && attention == Attention::Watched;
        let runner = if attention == Attention::None || is_script { process::run } else { process::watch };
        let mut run = runner(&invocation, &limits)?;
        driver::complete_from_log(&mut run);
        self.ledger.record(&step.tool, run.elapsed);
        self.scratch.check_room()?;
        Ok(run)
    }
}

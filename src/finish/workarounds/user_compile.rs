//! Tries changes on the user's own compile of one source.

use std::time::Duration;

use anyhow::Result;

use super::later_steps::CleanCompile;
use super::user_build::{Allowance, UserBuild};
use crate::bundle::Checked;
use crate::diagnose::Diagnosis;
use crate::driver::{Change, Command};
use crate::process::{self, Cancel, Limits, Scratch};

/// More would only make the choice harder.
const MAX_OFFERED: usize = 3;
/// A build that fails early says little about how long one takes that gets through.
const LEAST_TIME: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub struct UserCompile<'a> {
    pub command: &'a Command,
    pub diagnosis: &'a Diagnosis,
    /// How many clean runs it takes to rule the failure out.
    pub repeats: usize,
    pub scratch: &'a Scratch,
}

impl UserBuild for UserCompile<'_> {
    fn command(&self) -> &Command {
        self.command
    }

    fn allowance(&self, builds: usize, workers: usize) -> Allowance {
        Allowance {
            tries: builds / self.repeats,
            width: workers,
            wanted: MAX_OFFERED,
            time: Some(self.diagnosis.run.elapsed.mul_f64(builds as f64).max(LEAST_TIME)),
            tries_unscreened: true,
        }
    }

    fn run_with(&self, change: &Change, cancel: &Cancel) -> Result<Option<Checked>> {
        let Self { diagnosis, scratch, .. } = *self;
        let command = &change.applied_to(self.command);
        let limits =
            &Limits { cancel: cancel.clone(), watchdog: diagnosis.detector.watchdog(), ..Limits::default() };
        let mut runs_left = self.repeats;
        loop {
            let folder = scratch.folder()?;
            let run = &process::watch(&command.redirected(folder.path()), limits)?;
            if !run.succeeded() || diagnosis.detector.read(run).is_some() {
                return Ok(None);
            }
            if runs_left <= 1 {
                return Ok(CleanCompile { command, run, folder: folder.path(), diagnosis, limits, scratch }
                    .follow()?);
            }
            runs_left -= 1;
        }
    }
}

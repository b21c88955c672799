//! Tries changes on the user's own compile of one source.

use std::time::Duration;

use super::user_build::{Allowance, UserBuild};
use crate::diagnose::Diagnosis;
use crate::driver::{Change, Command};
use crate::process::{self, Cancel, Limits, Scratch};

/// More would only make the choice harder.
const MAX_OFFERED: usize = 3;
/// A build that fails early says little about how long one takes that gets through.
const LEAST_TIME: Duration = Duration::from_secs(30);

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

    fn is_clean_with(&self, change: &Change, cancel: &Cancel) -> bool {
        let changed = change.applied_to(self.command);
        let detector = &self.diagnosis.detector;
        let limits = Limits { cancel: cancel.clone(), watchdog: detector.watchdog(), ..Limits::default() };
        let is_clean_once = || {
            let Ok(folder) = self.scratch.folder() else { return false };
            let run = process::watch(&changed.redirected(folder.path()), &limits);
            run.is_ok_and(|run| run.succeeded() && detector.read(&run).is_none())
        };
        (0..self.repeats).all(|_| is_clean_once())
    }
}

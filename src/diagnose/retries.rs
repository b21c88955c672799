//! Decides how often a build that is clean is run again, in case its failure comes and goes.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::oracle::Odds;
use crate::problem::Problem;
use crate::process::clock;
use crate::session::{Session, check_interrupt};

const LEAST_TRIES: usize = 6;
/// A quick build gets this many tries, as long as they fit into `TRYING_TIME`.
const MOST_TRIES: usize = 20;
const TRYING_TIME: Duration = Duration::from_secs(60);

pub struct Retries<'a> {
    /// The value of `--tries`.
    given: Option<usize>,
    tried: usize,
    start: Instant,
    session: &'a Session<'a>,
}

impl<'a> Retries<'a> {
    pub fn new(given: Option<usize>, session: &'a Session<'a>) -> Self {
        Self { given, tried: 0, start: clock::now(), session }
    }

    /// Counts `runs` clean runs, and returns how many tries are left. If none is, fails with `problem`.
    pub fn after_clean_runs(&mut self, runs: usize, problem: Problem) -> Result<usize> {
        check_interrupt()?;
        self.tried += runs;
        let by_default = if clock::since(self.start) < TRYING_TIME { MOST_TRIES } else { LEAST_TRIES };
        let left = self.given.unwrap_or(by_default).saturating_sub(self.tried);
        if left == 0 {
            let runs = format!("{}; --tries sets more for a rare failure", self.tried);
            return Err(problem.with("runs", runs).into());
        }
        if self.tried == 1 {
            self.session.progress.note("the failure does not show; trying again, in case it comes and goes");
        }
        Ok(left)
    }

    /// Returns the odds, given that one of `runs` further runs has shown the failure.
    pub fn after_failure(self, runs: usize) -> Odds {
        if self.tried == 0 {
            return Odds::default();
        }
        self.session.progress.note("the failure comes and goes");
        Odds { tried: self.tried + runs, shown: 1 }
    }
}

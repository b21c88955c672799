//! Runs a candidate that was accepted several more times, to measure how often it really fails.

use std::io;
use std::time::Duration;

use tempfile::TempDir;

use super::input::Input;
use super::judgement::{KILLED, trouble};
use super::odds::Odds;
use super::runner::{Attention, Runner};
use super::verdict::Audit;
use crate::driver::Step;
use crate::process::{Cancel, Run, clock};

/// A failure that has shown every time gets this many runs, if they fit into `QUICK_TIME`.
const QUICK_RUNS: usize = 6;
const QUICK_TIME: Duration = Duration::from_millis(1500);
/// A failure that has missed once gets this many runs.
const THOROUGH_RUNS: usize = 30;

pub struct Auditor<'a> {
    pub input: &'a Input,
    pub steps: &'a [Step],
    pub runner: &'a Runner<'a>,
    pub cancel: &'a Cancel,
}

impl Auditor<'_> {
    /// Measures the rate, and records it in the history.
    pub fn audit(&self, text: &str) -> Audit {
        let history = &self.runner.history;
        let was_flaky = history.odds().is_flaky();
        let odds = match self.measure(text) {
            Ok(odds) => odds,
            Err(error) => return Audit::Inconclusive(error.to_string()),
        };
        if odds.shown == 0 {
            history.note_fluke();
            return Audit::Wrong;
        }
        history.set_odds(odds);
        if odds.is_flaky() && !was_flaky { Audit::TurnedFlaky } else { Audit::Holds }
    }

    /// Runs the earlier steps once, and the last one again and again.
    fn measure(&self, text: &str) -> io::Result<Odds> {
        let mut folder = self.input.write(text, self.runner.scratch)?;
        let start = clock::now();
        let (last, earlier) = self.steps.split_last().ok_or(io::ErrorKind::InvalidInput)?;
        for step in earlier {
            self.run(step, &folder, Attention::None)?;
        }
        let preparation = clock::since(start);
        let mut odds = Odds::default();
        loop {
            let run = self.run(last, &folder, Attention::Watched)?;
            odds.tried += 1;
            if self.shows_failure(&run)? {
                odds.shown += 1;
                self.runner.note_failing_query(preparation + run.elapsed);
            }
            if self.is_enough(odds, clock::since(start).saturating_sub(preparation)) {
                return Ok(odds);
            }
            if self.runner.needs_fresh_folders() {
                folder = self.input.write(text, self.runner.scratch)?;
            }
        }
    }

    fn run(&self, step: &Step, folder: &TempDir, attention: Attention) -> io::Result<Run> {
        let run = self.runner.run(step, folder.path(), self.cancel, attention)?;
        match trouble(&run) {
            Some(trouble) => Err(io::Error::other(trouble)),
            None => Ok(run),
        }
    }

    fn shows_failure(&self, run: &Run) -> io::Result<bool> {
        let Some(expected) = self.runner.expected.failure() else { return Ok(run.succeeded()) };
        match self.runner.failure_in(run) {
            Some((seen, _)) if seen.came_from_outside() => Err(io::Error::other(KILLED)),
            Some((seen, _)) => Ok(expected.without_site().recurs_as(&seen)),
            None => Ok(false),
        }
    }

    fn is_enough(&self, odds: Odds, elapsed: Duration) -> bool {
        let earlier = self.runner.history.odds();
        if !odds.is_flaky() && !earlier.is_flaky() {
            return odds.tried >= QUICK_RUNS || elapsed > QUICK_TIME;
        }
        if odds.shown > 0 {
            return odds.tried >= THOROUGH_RUNS;
        }
        // Calling a result wrong throws gains away, so a rare failure gets more runs before that.
        odds.tried >= earlier.repeats_elsewhere().clamp(THOROUGH_RUNS, 3 * THOROUGH_RUNS)
    }
}

//! Runs a candidate that was accepted again, to measure how often it really fails.

use std::io;
use std::time::Duration;

use tempfile::TempDir;

use super::judgement::{KILLED, trouble};
use super::runner::{Attention, Runner};
use super::{Input, Odds};
use crate::driver::Step;
use crate::process::{Cancel, clock};

/// A failure that has not missed yet gets this many runs, if they fit into the time.
const QUICK_RUNS: usize = 6;
const QUICK_TIME: Duration = Duration::from_millis(1500);
const THOROUGH_RUNS: usize = 30;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Audit {
    Holds,
    /// It fails only now and then, so what was refused after one run may be good.
    TurnedFlaky,
    /// It does not fail: it was accepted by a fluke.
    Wrong,
    Inconclusive(String),
}

pub fn audit(text: &str, input: &Input, steps: &[Step], runner: &Runner, cancel: &Cancel) -> Audit {
    let before = runner.pinned.odds();
    match measure(text, input, steps, runner, cancel) {
        Err(error) => Audit::Inconclusive(error.to_string()),
        Ok(Odds { shown: 0, .. }) => {
            runner.pinned.distrust();
            Audit::Wrong
        }
        Ok(odds) => {
            runner.pinned.set_odds(odds);
            if odds.is_flaky() && !before.is_flaky() { Audit::TurnedFlaky } else { Audit::Holds }
        }
    }
}

fn measure(text: &str, input: &Input, steps: &[Step], runner: &Runner, cancel: &Cancel) -> io::Result<Odds> {
    let (folder, pinned, start) = (input.write(text, runner.scratch)?, &runner.pinned, clock::now());
    let run = |step, folder: &TempDir, attention| {
        let run = runner.run(step, folder.path(), cancel, attention)?;
        trouble(&run).map_or(Ok(run), |it| Err(io::Error::other(it)))
    };
    let (last, earlier) = steps.split_last().ok_or(io::ErrorKind::InvalidInput)?;
    earlier.iter().try_for_each(|step| run(step, &folder, Attention::None).map(drop))?;
    let (prepared, mut odds) = (clock::since(start), Odds::default());
    let thorough = THOROUGH_RUNS.max(pinned.odds().repeats_elsewhere().min(3 * THOROUGH_RUNS));
    loop {
        // A script may stumble over what it has left behind.
        let fresh = pinned.is_for_script().then(|| input.write(text, runner.scratch)).transpose()?;
        let run = run(last, fresh.as_ref().unwrap_or(&folder), Attention::Watched)?;
        let shows = match pinned.detector.read(&run) {
            _ if pinned.is_for_script() => run.succeeded(),
            Some((seen, _)) if seen.came_from_outside() => return Err(io::Error::other(KILLED)),
            seen => seen.is_some_and(|(seen, _)| pinned.failure.without_site().recurs_as(&seen)),
        };
        odds = Odds { tried: odds.tried + 1, shown: odds.shown + usize::from(shows) };
        if shows {
            runner.note_failing_query(prepared + run.elapsed);
        }
        let is_done = match odds.is_flaky() || pinned.odds().is_flaky() {
            true => odds.tried >= if odds.shown > 0 { THOROUGH_RUNS } else { thorough },
            false => odds.tried >= QUICK_RUNS || clock::since(start) > prepared + QUICK_TIME,
        };
        if is_done {
            return Ok(odds);
        }
    }
}

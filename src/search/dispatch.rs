//! Keeps every worker busy with the scheduler's jobs.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::time::Instant;

use rayon::ThreadPool;
use ustr::UstrSet;

use super::attempt::{Fate, Outcome, State};
use super::scheduler::{Job, Scheduler};
use super::statistics::Statistics;
use crate::oracle::Oracle;
use crate::process::Cancel;

/// This many inconclusive queries in a row mean that the machine is at fault, not the candidates.
const MAX_TROUBLE: usize = 25;
/// Jobs without a real gain after which a unit above `Search::worthwhile_below` is given up.
const MAX_STALL: usize = 400;

pub struct Search<'a> {
    pub oracle: &'a dyn Oracle,
    pub workers: &'a ThreadPool,
    /// Names that no new global declaration may take.
    pub reserved: &'a UstrSet,
    pub cancel: &'a Cancel,
    /// A size that another way of reducing is sure to reach.
    pub worthwhile_below: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Finished,
    Cancelled,
    Trouble(String),
}

struct Flight {
    id: u64,
    size: usize,
    cancel: Cancel,
}

impl Search<'_> {
    /// Returns the best state, and calls `on_gain` with each on the way.
    pub fn run(
        &self,
        start: Arc<State>,
        statistics: &mut Statistics,
        mut on_gain: impl FnMut(&Arc<State>),
    ) -> (Arc<State>, Stop) {
        let mut scheduler = Scheduler::new(start, self.reserved);
        let (sender, receiver) = mpsc::channel();
        let mut flights: Vec<Flight> = Vec::new();
        let mut troubles = Vec::new();
        self.workers.in_place_scope(|scope| {
            for round in 0.. {
                let gives_up =
                    scheduler.size() > self.worthwhile_below && scheduler.stalled_jobs() > MAX_STALL;
                let is_winding_up = self.cancel.is_set() || troubles.len() >= MAX_TROUBLE || gives_up;
                let has_room = !is_winding_up && flights.len() < self.workers.current_num_threads();
                if let Some(job) = has_room.then(|| scheduler.next_job()).flatten() {
                    let (cancel, sender) = (self.cancel.branch(), sender.clone());
                    flights.push(Flight { id: round, size: job.generation.size, cancel: cancel.clone() });
                    scope.spawn(move |_| {
                        let start = Instant::now();
                        let outcome = self.work(&job, &cancel);
                        let _ = sender.send((round, job, outcome, start.elapsed().as_secs_f64()));
                    });
                    continue;
                }
                let Some((id, job, outcome, seconds)) =
                    (!flights.is_empty()).then(|| receiver.recv().ok()).flatten()
                else {
                    break;
                };
                let was_cancelled =
                    flights.extract_if(.., |flight| flight.id == id).any(|flight| flight.cancel.is_set());
                if was_cancelled && outcome.trouble.is_some() {
                    scheduler.withdraw(&job);
                    continue;
                }
                match &outcome.trouble {
                    Some(trouble) => troubles.push(trouble.clone()),
                    None if outcome.queries > 0 => troubles.clear(),
                    None => {}
                }
                statistics.record(&job, &outcome, seconds, scheduler.size());
                if scheduler.finish(&job, outcome, seconds) {
                    on_gain(scheduler.best());
                    // The same question is now much cheaper to ask again.
                    let outdated = flights.iter().filter(|flight| flight.size > 2 * scheduler.size() + 2000);
                    outdated.for_each(|flight| flight.cancel.set());
                }
            }
        });
        let stop = match troubles.pop() {
            _ if self.cancel.is_set() => Stop::Cancelled,
            Some(trouble) if troubles.len() + 1 >= MAX_TROUBLE => Stop::Trouble(trouble),
            _ => Stop::Finished,
        };
        (Arc::clone(scheduler.best()), stop)
    }

    /// A candidate that our own parser panics on is only a refused candidate.
    fn work(&self, job: &Job, cancel: &Cancel) -> Outcome {
        let attempt = AssertUnwindSafe(|| {
            let outcome = job.run(self.oracle, cancel);
            // Analysed here, the next unit does not hold up the scheduler.
            if let Some(state) = &outcome.accepted {
                state.unit.reach();
                state.unit.statements();
            }
            outcome
        });
        catch_unwind(attempt)
            .unwrap_or_else(|_| Outcome { fates: vec![Fate::Unclear; job.picks.len()], ..Outcome::default() })
    }
}

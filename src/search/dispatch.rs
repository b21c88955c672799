//! Keeps every worker busy with the scheduler's jobs.

use std::sync::{Arc, mpsc};

use ustr::UstrSet;

use super::attempt::{Fate, Outcome, State};
use super::panic_count;
use super::panics::survive_panic;
use super::scheduler::{Job, Scheduler};
use super::statistics::Statistics;
use crate::oracle::Oracle;
use crate::process::{Cancel, clock};

/// For a thread that parses: nesting makes the parsers recurse.
pub const STACK_BYTES: usize = 16 << 20;

/// This many inconclusive queries in a row mean that the machine is at fault, unless the best still fails.
const MAX_TROUBLE: usize = 25;
/// Jobs without a real gain after which a unit above `Search::worthwhile_below` is given up.
const MAX_STALL: usize = 400;

pub struct Search<'a> {
    pub oracle: &'a dyn Oracle,
    /// How many jobs can run at once. Workers on other machines come and go.
    pub width: &'a (dyn Fn() -> usize + Sync),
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
        std::thread::scope(|scope| {
            for round in 0.. {
                let gives_up =
                    scheduler.size() > self.worthwhile_below && scheduler.stalled_jobs() > MAX_STALL;
                let is_winding_up = self.cancel.is_set() || troubles.len() >= MAX_TROUBLE || gives_up;
                let has_room = !is_winding_up && flights.len() < (self.width)();
                if let Some(job) = has_room.then(|| scheduler.next_job()).flatten() {
                    let (cancel, sender) = (self.cancel.branch(), sender.clone());
                    flights.push(Flight { id: round, size: job.generation.size, cancel: cancel.clone() });
                    let work = move || {
                        let start = clock::now();
                        let outcome = self.work(&job, &cancel);
                        let _ = sender.send((round, job, outcome, clock::since(start).as_secs_f64()));
                    };
                    if let Err(error) =
                        std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)
                    {
                        flights.pop();
                        troubles = vec![error.to_string(); MAX_TROUBLE];
                    }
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
                if troubles.len() == MAX_TROUBLE
                    && self.oracle.can_judge(&scheduler.best().unit.tokens, self.cancel)
                {
                    troubles.clear();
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
        if cfg!(test) {
            assert_eq!(panic_count(), 0, "a pass or a job panicked");
        }
        let stop = match troubles.pop() {
            _ if self.cancel.is_set() => Stop::Cancelled,
            Some(trouble) if troubles.len() + 1 >= MAX_TROUBLE => Stop::Trouble(trouble),
            _ => Stop::Finished,
        };
        (Arc::clone(scheduler.best()), stop)
    }

    /// A candidate that our own parser panics on is only a refused candidate.
    fn work(&self, job: &Job, cancel: &Cancel) -> Outcome {
        let attempt = survive_panic("a job", || {
            let outcome = job.run(self.oracle, cancel);
            // Analysed here, the next unit does not hold up the scheduler.
            if let Some(state) = &outcome.accepted {
                state.unit.reach();
                state.unit.statements();
            }
            outcome
        });
        attempt
            .unwrap_or_else(|| Outcome { fates: vec![Fate::Unclear; job.picks.len()], ..Outcome::default() })
    }
}

//! Runs a search: keeps every worker busy with the scheduler's jobs until none is left.

use std::sync::{Arc, mpsc};
use std::thread::{self, Scope};

use super::attempt::{AttemptResult, Fate};
use super::job::{JobResult, SearchJob};
use super::panic_count;
use super::panics::survive_panic;
use super::proposals::EditLimits;
use super::scheduler::Scheduler;
use super::state::State;
use super::statistics::Statistics;
use crate::oracle::Oracle;
use crate::process::{Cancel, clock};

/// The stack size for a thread that parses. The parsers recurse as deeply as the code is nested.
pub const STACK_BYTES: usize = 16 << 20;

/// After this many inconclusive jobs in a row, the best unit is tested again. If the oracle cannot
/// judge that either, the machine is at fault and the search stops.
const MAX_INCONCLUSIVE: usize = 25;
/// A unit above `Search::worthwhile_below` is given up after this many jobs without real progress.
const MAX_STALL: usize = 40;

/// The settings of one search.
pub struct Search<'a> {
    pub oracle: &'a dyn Oracle,
    /// How many jobs can run at once. It changes as workers on other machines come and go.
    pub width: &'a (dyn Fn() -> usize + Sync),
    pub edit_limits: EditLimits<'a>,
    pub cancel: &'a Cancel,
    /// A size that the caller can reach in another way, such as by reducing the sources before
    /// preprocessing. If the search stalls above this size, it gives up early.
    pub worthwhile_below: usize,
}

/// Why a search ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Finished,
    Cancelled,
    /// The machine cannot test candidates. The text is the last reason that was seen.
    Trouble(String),
}

impl Search<'_> {
    /// Returns the best state, and calls `on_gain` with each better state on the way there.
    pub fn run(
        &self,
        start: Arc<State>,
        statistics: &mut Statistics,
        mut on_gain: impl FnMut(&Arc<State>),
    ) -> (Arc<State>, Stop) {
        let (sender, receiver) = mpsc::channel();
        let mut dispatcher = Dispatcher {
            search: self,
            scheduler: Scheduler::new(start, self.edit_limits, self.oracle.answers_probes()),
            sender,
            running: Vec::new(),
            jobs_started: 0,
            inconclusive_in_a_row: 0,
            trouble: None,
        };
        thread::scope(|scope| {
            loop {
                dispatcher.start_jobs(scope);
                if dispatcher.running.is_empty() {
                    break;
                }
                let ended = receiver.recv().expect("the dispatcher holds a sender");
                if dispatcher.finish(ended, statistics) {
                    on_gain(dispatcher.scheduler.best());
                    dispatcher.cancel_outdated_jobs();
                }
            }
        });
        if cfg!(test) {
            assert_eq!(panic_count(), 0, "a pass or a job panicked");
        }

        let stop = if self.cancel.is_set() {
            Stop::Cancelled
        } else {
            dispatcher.trouble.map_or(Stop::Finished, Stop::Trouble)
        };
        (Arc::clone(dispatcher.scheduler.best()), stop)
    }
}

/// The state of a running search. Only the thread that called `Search::run` uses it.
struct Dispatcher<'a> {
    search: &'a Search<'a>,
    scheduler: Scheduler<'a>,
    sender: mpsc::Sender<EndedJob>,
    running: Vec<RunningJob>,
    jobs_started: u64,
    inconclusive_in_a_row: usize,
    /// Why the machine cannot test candidates. No job starts while this is set.
    trouble: Option<String>,
}

struct RunningJob {
    id: u64,
    /// The size of the unit that the job works on.
    size: usize,
    cancel: Cancel,
}

/// The message that a job's thread sends when it is done.
struct EndedJob {
    id: u64,
    job: SearchJob,
    result: JobResult,
    seconds: f64,
}

impl<'a> Dispatcher<'a> {
    /// Starts jobs until every worker is busy or the scheduler has none.
    fn start_jobs<'scope>(&mut self, scope: &'scope Scope<'scope, '_>)
    where
        'a: 'scope,
    {
        while !self.should_stop() && self.running.len() < (self.search.width)() {
            let Some(job) = self.scheduler.next_job() else { return };
            let id = self.jobs_started;
            self.jobs_started += 1;
            let cancel = self.search.cancel.branch();
            let running = RunningJob { id, size: job.generation.size(), cancel: cancel.clone() };

            let search = self.search;
            let sender = self.sender.clone();
            let work = move || {
                let start = clock::now();
                let result = run_job(&job, search, &cancel);
                let seconds = clock::since(start).as_secs_f64();
                sender.send(EndedJob { id, job, result, seconds }).expect("the receiver outlives every job");
            };
            match thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work) {
                Ok(_) => self.running.push(running),
                Err(error) => self.trouble = Some(error.to_string()),
            }
        }
    }

    fn should_stop(&self) -> bool {
        let is_hopeless =
            self.scheduler.size() > self.search.worthwhile_below && self.scheduler.stalled_jobs() > MAX_STALL;
        self.search.cancel.is_set() || self.trouble.is_some() || is_hopeless
    }

    /// Takes in the result of a job, and says whether it is the new best unit.
    fn finish(&mut self, ended: EndedJob, statistics: &mut Statistics) -> bool {
        let EndedJob { id, job, result, seconds } = ended;
        let was_cancelled = self.running.iter().any(|running| running.id == id && running.cancel.is_set());
        self.running.retain(|running| running.id != id);
        if was_cancelled && result.attempt.trouble.is_some() {
            self.scheduler.withdraw(&job);
            return false;
        }
        self.watch_for_trouble(&result.attempt);
        statistics.record(&job, &result.attempt, seconds, self.scheduler.size());
        self.scheduler.finish(&job, result, seconds)
    }

    /// Tells a machine that can judge nothing from a run of candidates that cannot be judged.
    fn watch_for_trouble(&mut self, result: &AttemptResult) {
        let Some(trouble) = &result.trouble else {
            if result.queries > 0 {
                self.inconclusive_in_a_row = 0;
                self.trouble = None;
            }
            return;
        };
        self.inconclusive_in_a_row += 1;
        let best = &self.scheduler.best().unit.tokens;
        if self.inconclusive_in_a_row == MAX_INCONCLUSIVE
            && self.search.oracle.can_judge(best, self.search.cancel)
        {
            self.inconclusive_in_a_row = 0;
        }
        if self.inconclusive_in_a_row >= MAX_INCONCLUSIVE {
            self.trouble = Some(trouble.clone());
        }
    }

    /// Cancels the jobs on units far larger than the best. Their edits are now much cheaper to test anew.
    fn cancel_outdated_jobs(&self) {
        let outdated_above = 2 * self.scheduler.size() + 2000;
        for running in &self.running {
            if running.size > outdated_above {
                running.cancel.set();
            }
        }
    }
}

/// If our own parser panics on a candidate, the candidate counts as refused.
fn run_job(job: &SearchJob, search: &Search, cancel: &Cancel) -> JobResult {
    let result = survive_panic("a job", || {
        let result = job.run(search.edit_limits.reserved, search.oracle, cancel);
        // The passes need these analyses. Made on this thread, they do not hold up the scheduler.
        if let Some(state) = &result.attempt.accepted {
            state.unit.reach();
            state.unit.statements();
        }
        result
    });
    result.unwrap_or_else(|| {
        let fates = vec![Fate::Unclear; job.picks().len()];
        JobResult { attempt: AttemptResult { fates, ..AttemptResult::default() }, facts: None }
    })
}

//! The far end: tests the candidates that come on standard input, in a scratch folder of its own.

use std::io::Write;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, ensure};
use rayon::ThreadPoolBuilder;
use rustc_hash::FxHashMap;

use super::delta::Decoder;
use super::protocol::{Answer, Greeting, HEARTBEAT, Order, Reply, VERSION, line_of, read_lines};
use crate::case::FileId;
use crate::checkpoint::StoredCase;
use crate::lang::{Origins, Token};
use crate::oracle::{Oracle, Oracles, SeveralSources, Verdict};
use crate::problem::Problem;
use crate::process::{Cancel, clock, machine};
use crate::session::Session;

const POLL: Duration = Duration::from_millis(50);

pub struct Worker {
    greeting: Greeting,
}

impl Worker {
    /// Reads the run's greeting, and takes on its surroundings. Call this before any thread starts.
    pub fn join() -> Result<Self, Problem> {
        let joined = Self::read_greeting();
        if let Err(problem) = &joined {
            say(&Reply::Refused { reason: problem.summary() });
        }
        joined
    }

    fn read_greeting() -> Result<Self, Problem> {
        let first_line = std::io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
        let greeting = match serde_json::from_str::<Greeting>(&first_line) {
            Ok(greeting) if greeting.version == VERSION => greeting,
            _ => {
                return Err(Problem::unusable(
                    format!("a worker takes its orders from offrepro {VERSION}"),
                    "let `offrepro reduce --slurm` or --launcher start it",
                ));
            }
        };
        greeting.surroundings.enter();
        greeting.toolchain.check_files()?;
        Ok(Self { greeting })
    }

    /// Answers queries until its input ends, or a signal comes.
    pub fn serve(&self, session: &Session) -> Result<()> {
        let fair_share = machine::default_jobs() / self.greeting.neighbours.max(1);
        let slots = self.greeting.jobs.unwrap_or(fair_share.max(1));
        let threads = ThreadPoolBuilder::new().num_threads(slots).build()?;
        let oracles = Oracles::new(&session.scratch, &session.query_stats, &threads);
        say(&Reply::Ready { machine: machine::name(), slots });
        std::thread::spawn(|| {
            loop {
                std::thread::sleep(HEARTBEAT);
                say(&Reply::Alive);
            }
        });
        follow_orders(&read_orders(), &oracles);
        Ok(())
    }
}

fn follow_orders<'a>(orders: &Receiver<Order>, oracles: &'a Oracles<'a>) {
    let queries = &RunningQueries::default();
    let mut decoder = Decoder::default();
    let mut open_search = None;
    std::thread::scope(|scope| {
        while !queries.closing.is_set() {
            match orders.recv_timeout(POLL) {
                Ok(Order::Open { search, case, sources }) => {
                    decoder = Decoder::default();
                    let sources: Vec<FileId> = sources.into_iter().map(FileId).collect();
                    let opened = OpenSearch::new(*case, &sources, oracles);
                    if let Err(error) = &opened {
                        tracing::debug!("this worker sits the search out: {error:#}");
                    }
                    open_search = opened.ok().map(Arc::new);
                    say(&Reply::Opened { search, shows_failure: open_search.is_some() });
                }
                Ok(Order::Test { query, candidate }) => {
                    let candidate = decoder.decode(candidate);
                    let Some(search) = open_search.clone() else { continue };
                    let cancel = Cancel::default();
                    queries.cancels().insert(query, cancel.clone());
                    scope.spawn(move || queries.answer(query, &candidate, &search, &cancel));
                }
                Ok(Order::Cancel { query }) => {
                    if let Some(cancel) = queries.cancels().get(&query) {
                        cancel.set();
                    }
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        for cancel in queries.cancels().values() {
            cancel.set();
        }
    });
}

struct OpenSearch<'a> {
    oracle: Box<dyn Oracle + Send + 'a>,
    /// The text from which the search started, which is known to fail.
    start: Vec<Token>,
}

impl<'a> OpenSearch<'a> {
    /// Fails unless this machine sees the failure.
    fn new(stored: StoredCase, sources: &[FileId], oracles: &'a Oracles<'a>) -> Result<Self> {
        let (case, lessons) = stored.restore(&mut Origins::default())?;
        oracles.history.restore(lessons);
        let search = match *sources {
            [source] => Self {
                oracle: Box::new(oracles.fast_and_checked(&case, source, &Cancel::default())?),
                start: case.source(source).tokens().to_vec(),
            },
            _ => Self {
                oracle: Box::new(SeveralSources::new(oracles, &case, sources)?),
                start: SeveralSources::candidate(sources.iter().map(|&source| case.source(source).tokens())),
            },
        };
        let verdict = search.oracle.test(&search.start, &Cancel::default());
        ensure!(verdict.is_same_failure(), "the failure does not show here");
        Ok(search)
    }
}

#[derive(Default)]
struct RunningQueries {
    cancels: Mutex<FxHashMap<u64, Cancel>>,
    /// This is set when the worker should leave.
    closing: Cancel,
}

impl RunningQueries {
    fn answer(&self, query: u64, candidate: &[Token], search: &OpenSearch, cancel: &Cancel) {
        let start = clock::now();
        let verdict = search.oracle.test(candidate, cancel);
        let took = clock::since(start);
        // If even the start gets no answer, this machine is at fault, for instance with a full disk.
        // The worker then leaves, and the run gives the query to another one.
        let is_in_trouble =
            matches!(verdict, Verdict::Inconclusive(_)) && !search.oracle.can_judge(&search.start, cancel);
        self.cancels().remove(&query);
        if cancel.is_set() {
            return;
        }
        if is_in_trouble {
            self.closing.set();
        } else {
            say(&Reply::Tested { query, answer: Answer { verdict, took } });
        }
    }

    fn cancels(&self) -> MutexGuard<'_, FxHashMap<u64, Cancel>> {
        self.cancels.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn read_orders() -> Receiver<Order> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        for line in read_lines(std::io::stdin(), || write(b"\n")) {
            let Ok(order) = serde_json::from_slice(&line) else { break };
            if sender.send(order).is_err() {
                break;
            }
        }
        // The run has gone, so whatever the worker is compiling should stop at once.
        let _ = signal_hook::low_level::raise(signal_hook::consts::SIGUSR2);
    });
    receiver
}

fn say(reply: &Reply) {
    write(&line_of(reply));
}

/// If the run has gone, the end of the input will stop the worker, so an error here does not matter.
fn write(line: &[u8]) {
    let mut output = std::io::stdout().lock();
    let _ = output.write_all(line).and_then(|()| output.flush());
}

//! The far end: tests the candidates that come on standard input, in its own scratch folder.

use std::io::Write;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::delta::Received;
use super::protocol::{HEARTBEAT, Job, Order, Reply, VERSION, line, lines};
use crate::lang::Token;
use crate::oracle::{Oracle, Replay, Verdict};
use crate::pipeline::session::Session;
use crate::pipeline::setup::Setup;
use crate::problem::Problem;
use crate::process::{Cancel, clock, machine};

const POLL: Duration = Duration::from_millis(50);

pub struct Worker {
    job: Job,
}

impl Worker {
    /// Reads the job, and takes on its surroundings. Call it before any thread starts.
    pub fn hired() -> Result<Self, Problem> {
        let mut first = String::new();
        let job = std::io::stdin()
            .read_line(&mut first)
            .ok()
            .and_then(|_| serde_json::from_str::<Job>(&first).ok());
        let hire = || {
            let job = job.filter(|it| it.version == VERSION).ok_or_else(|| {
                Problem::unusable(
                    format!("a worker takes its orders from offrepro {VERSION}"),
                    "let `offrepro reduce --slurm` or --launcher start it",
                )
            })?;
            job.surroundings.enter();
            job.toolchain.check_files().map(|()| Self { job })
        };
        hire().inspect_err(|problem| say(&Reply::Refused { reason: problem.summary() }))
    }

    /// Until its input ends, or a signal comes.
    pub fn serve(&self, session: &Session) {
        let slots = self.job.jobs.unwrap_or((machine::default_jobs() / self.job.neighbours.max(1)).max(1));
        say(&Reply::Ready { machine: machine::name(), slots });
        std::thread::spawn(|| {
            loop {
                std::thread::sleep(HEARTBEAT);
                say(&Reply::Alive);
            }
        });
        let (orders, desk, mut received, mut open) =
            (read_orders(), &Desk::default(), Received::default(), None);
        std::thread::scope(|scope| {
            while !desk.closing.is_set() {
                match orders.recv_timeout(POLL) {
                    Ok(Order::Open { search, setup, start }) => {
                        received = Received::default();
                        open = Search::open(&setup, received.decode(start), session).map(Arc::new);
                        say(&Reply::Opened { search, shows: open.is_some() });
                    }
                    Ok(Order::Test { query, candidate }) => {
                        let (candidate, cancel) = (received.decode(candidate), Cancel::default());
                        let Some(search) = open.clone() else { continue };
                        desk.running().insert(query, cancel.clone());
                        scope.spawn(move || desk.answer(query, &candidate, &search, &cancel));
                    }
                    Ok(Order::Cancel { query }) => {
                        desk.running().get(&query).into_iter().for_each(Cancel::set)
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => break,
                }
            }
            desk.running().values().for_each(Cancel::set);
        });
    }
}

struct Search<'a> {
    oracle: Replay<'a>,
    start: Vec<Token>,
}

impl<'a> Search<'a> {
    /// `None` unless this machine sees the failure.
    fn open(setup: &Setup, start: Vec<Token>, session: &'a Session) -> Option<Self> {
        let oracle = setup.fast_and_checked(&start, session, &Cancel::default()).ok()?;
        oracle.test(&start, &Cancel::default()).is_same_failure().then_some(Self { oracle, start })
    }
}

#[derive(Default)]
struct Desk {
    running: Mutex<FxHashMap<u64, Cancel>>,
    closing: Cancel,
}

impl Desk {
    /// A worker that cannot judge the start either, as its disk is full, leaves the query to the others.
    fn answer(&self, query: u64, candidate: &[Token], search: &Search, cancel: &Cancel) {
        let began = clock::now();
        let (verdict, took) = (search.oracle.test(candidate, cancel), clock::since(began));
        let is_unwell =
            matches!(verdict, Verdict::Inconclusive(_)) && !search.oracle.can_judge(&search.start, cancel);
        self.running().remove(&query);
        match (cancel.is_set(), is_unwell) {
            (true, _) => {}
            (false, true) => self.closing.set(),
            (false, false) => say(&Reply::Tested { query, verdict, took }),
        }
    }

    fn running(&self) -> MutexGuard<'_, FxHashMap<u64, Cancel>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn read_orders() -> Receiver<Order> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut orders =
            lines(std::io::stdin(), || write(b"\n")).map_while(|it| serde_json::from_slice(&it).ok());
        orders.try_for_each(|order| sender.send(order).ok());
        // Nobody is left to want what it is doing.
        let _ = signal_hook::low_level::raise(signal_hook::consts::SIGUSR2);
    });
    receiver
}

fn say(reply: &Reply) {
    write(&line(reply));
}

fn write(line: &[u8]) {
    let mut output = std::io::stdout().lock();
    let _ = output.write_all(line).and_then(|()| output.flush());
}

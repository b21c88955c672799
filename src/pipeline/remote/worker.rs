//! The far end: tests the candidates that come on standard input, in its own scratch folder.

use std::io::Write;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::delta::Received;
use super::protocol::{HEARTBEAT, Job, Order, Reply, VERSION, line};
use crate::oracle::{Oracle, Verdict};
use crate::pipeline::session::Session;
use crate::problem::Problem;
use crate::process::{Cancel, clock, interruption, machine};

/// After this many queries in a row that it could not answer, and a start that it cannot either, the
/// machine is at fault.
const MAX_TROUBLE: usize = 5;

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
    pub fn serve(&self, session: &Session) -> Result<()> {
        let slots = self.job.jobs.unwrap_or((machine::default_jobs() / self.job.neighbours.max(1)).max(1));
        say(&Reply::Ready { machine: machine::name(), slots });
        std::thread::spawn(|| {
            loop {
                std::thread::sleep(HEARTBEAT);
                say(&Reply::Alive);
            }
        });
        let (orders, running) = (read_orders(), Mutex::new(FxHashMap::<u64, Cancel>::default()));
        let running = || running.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut received, mut open, troubles) = (Received::default(), None, Mutex::new(0));
        std::thread::scope(|scope| {
            while interruption().is_none()
                && *troubles.lock().unwrap_or_else(PoisonError::into_inner) != usize::MAX
            {
                match orders.recv_timeout(Duration::from_millis(50)) {
                    Ok(Order::Open { search, setup, start }) => {
                        received = Received::default();
                        let (start, cancel) = (received.decode(start), Cancel::default());
                        let checked = setup.fast_and_checked(&start, session, &cancel).ok();
                        open = checked
                            .filter(|it| it.test(&start, &cancel).is_same_failure())
                            .map(|it| Arc::new((it, start)));
                        say(&Reply::Opened { search, shows: open.is_some() });
                    }
                    Ok(Order::Test { query, candidate }) => {
                        let (candidate, cancel, troubles) =
                            (received.decode(candidate), Cancel::default(), &troubles);
                        let Some(open) = open.clone() else { continue };
                        running().insert(query, cancel.clone());
                        scope.spawn(move || {
                            let ((oracle, start), began) = (&*open, clock::now());
                            let verdict = oracle.test(&candidate, &cancel);
                            running().remove(&query);
                            if cancel.is_set() {
                                return;
                            }
                            let mut troubles = troubles.lock().unwrap_or_else(PoisonError::into_inner);
                            let is_trouble = matches!(verdict, Verdict::Inconclusive(_));
                            *troubles = if is_trouble { troubles.saturating_add(1) } else { 0 };
                            if *troubles == MAX_TROUBLE {
                                *troubles = if oracle.can_tell(start, &cancel) { 0 } else { usize::MAX };
                            }
                            say(&Reply::Tested { query, verdict, took: clock::since(began) });
                        });
                    }
                    Ok(Order::Cancel { query }) => running().get(&query).into_iter().for_each(Cancel::set),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => break,
                }
            }
            running().values().for_each(Cancel::set);
        });
        Ok(())
    }
}

fn read_orders() -> Receiver<Order> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let orders = std::io::stdin().lines().map_while(|line| serde_json::from_str(&line.ok()?).ok());
        orders.into_iter().try_for_each(|order| sender.send(order).ok());
        // Nobody is left to want what it is doing.
        let _ = signal_hook::low_level::raise(signal_hook::consts::SIGUSR2);
    });
    receiver
}

fn say(reply: &Reply) {
    let mut output = std::io::stdout().lock();
    let _ = output.write_all(&line(reply)).and_then(|()| output.flush());
}

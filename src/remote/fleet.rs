//! Deals the queries of a search out to the workers. While there are none, the queries run on this machine.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::launch::Launch;
use super::peer::Peer;
use super::protocol::{Greeting, Order, VERSION, line_of};
use crate::case::{FileId, TestCase};
use crate::checkpoint::{Fingerprint, StoredCase, Surroundings};
use crate::lang::{Origins, Token};
use crate::oracle::probe::Fact;
use crate::oracle::{Audit, CompileError, FailureHistory, Oracle, QueryStats, Verdict};
use crate::process::{Cancel, clock};
use crate::session::Progress;

const POLL: Duration = Duration::from_millis(20);
/// How long the workers have to clean up, each time that they are asked to go.
const GRACE: Duration = Duration::from_secs(2);

pub struct Fleet {
    peers: Vec<Peer>,
    /// What the user should be told about the workers.
    news: Receiver<String>,
    searches: Cell<u64>,
}

impl Fleet {
    /// Starts the workers, and waits for none of them.
    pub fn start(
        launch: &Launch,
        surroundings: &Surroundings,
        toolchain: &Fingerprint,
        jobs: Option<usize>,
    ) -> Self {
        let greeting = Greeting {
            version: VERSION.to_owned(),
            surroundings: surroundings.clone(),
            toolchain: toolchain.clone(),
            jobs,
            neighbours: launch.neighbours,
        };
        let (sender, news) = mpsc::channel();
        let mut peers = Vec::new();
        for (prefix, number) in launch.prefixes.iter().zip(1..) {
            match Peer::start(prefix, format!("worker {number}"), &greeting, sender.clone()) {
                Ok(peer) => peers.push(peer),
                Err(error) => {
                    sender
                        .send(format!("worker {number} cannot be started: {error}"))
                        .expect("the receiver is here");
                }
            }
        }
        Self { peers, news, searches: Cell::new(0) }
    }

    /// Has each worker build its own oracle: the checked fast one for one source, or else `SeveralSources`.
    pub fn open_search(&self, case: &TestCase, sources: &[FileId], history: &FailureHistory) {
        if self.peers.is_empty() {
            return;
        }
        let search = self.searches.get() + 1;
        self.searches.set(search);
        let case = Box::new(StoredCase::new(case, &history.snapshot(), &Origins::default()));
        let sources = sources.iter().map(|source| source.0).collect();
        let order = line_of(&Order::Open { search, case, sources });
        for peer in &self.peers {
            peer.open(search, &order);
        }
    }

    /// The oracle for the search that was opened last. `local` is this machine's own oracle for that search,
    /// and may run `local_jobs` queries at once.
    pub fn oracle<'a>(
        &'a self,
        local: &'a dyn Oracle,
        local_jobs: usize,
        stats: &'a QueryStats,
    ) -> FleetOracle<'a> {
        FleetOracle {
            peers: &self.peers,
            local,
            local_jobs,
            free_local_jobs: AtomicUsize::new(local_jobs),
            stats,
        }
    }

    pub fn pass_on_news(&self, progress: &dyn Progress) {
        for message in self.news.try_iter() {
            progress.note(&message);
        }
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        for ask_to_go in [Peer::dismiss, Peer::terminate] {
            for peer in &self.peers {
                ask_to_go(peer);
            }
            let deadline = Instant::now() + GRACE;
            self.peers.retain_mut(|peer| !peer.has_left_by(deadline));
        }
    }
}

/// Sends each test to the worker with the most free slots. Everything else is done on this machine.
pub struct FleetOracle<'a> {
    peers: &'a [Peer],
    local: &'a dyn Oracle,
    local_jobs: usize,
    free_local_jobs: AtomicUsize,
    stats: &'a QueryStats,
}

impl FleetOracle<'_> {
    /// How many queries can run at once. That changes as workers come and go.
    pub fn width(&self) -> usize {
        match self.peers.iter().map(Peer::slots).sum() {
            0 => self.local_jobs,
            slots => slots,
        }
    }

    /// Returns `None` if the worker is busy, or goes before it answers.
    fn ask_worker(&self, peer: &Peer, candidate: &[Token], cancel: &Cancel) -> Option<Verdict> {
        static QUERIES: AtomicU64 = AtomicU64::new(0);
        let query = QUERIES.fetch_add(1, Ordering::Relaxed);
        let start = clock::now();
        let answers = peer.ask(query, candidate)?;
        loop {
            match answers.recv_timeout(POLL) {
                Ok(answer) => {
                    self.stats.count_query();
                    self.stats.record_run("remote: on the worker", answer.took);
                    self.stats.record_run("remote: round trip", clock::since(start));
                    return Some(answer.verdict);
                }
                Err(RecvTimeoutError::Timeout) if !cancel.is_set() && peer.slots() > 0 => {}
                Err(_) => {
                    peer.cancel(query);
                    return None;
                }
            }
        }
    }

    /// Returns `None` if this machine is busy. When workers go, more queries are under way than it has room for.
    fn ask_here(&self, candidate: &[Token], cancel: &Cancel) -> Option<Verdict> {
        self.free_local_jobs
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |free| free.checked_sub(1))
            .ok()?;
        let verdict = self.local.test(candidate, cancel);
        self.free_local_jobs.fetch_add(1, Ordering::Relaxed);
        Some(verdict)
    }
}

impl Oracle for FleetOracle<'_> {
    fn test(&self, candidate: &[Token], cancel: &Cancel) -> Verdict {
        if self.peers.is_empty() {
            return self.local.test(candidate, cancel);
        }
        while !cancel.is_set() {
            let available = self.peers.iter().filter(|peer| peer.slots() > 0);
            let verdict = match available.max_by_key(|peer| peer.free_slots()) {
                Some(peer) => self.ask_worker(peer, candidate, cancel),
                None => self.ask_here(candidate, cancel),
            };
            match verdict {
                Some(verdict) => return verdict,
                None => std::thread::sleep(POLL / 10),
            }
        }
        Verdict::Inconclusive("cancelled".to_owned())
    }

    fn audit(&self, accepted: &[Token], cancel: &Cancel) -> Audit {
        self.local.audit(accepted, cancel)
    }

    fn can_judge(&self, accepted: &[Token], cancel: &Cancel) -> bool {
        self.local.can_judge(accepted, cancel)
    }

    fn answers_probes(&self) -> bool {
        self.local.answers_probes()
    }

    fn facts(&self, probed: &[Token], cancel: &Cancel) -> Option<Vec<Fact>> {
        self.local.facts(probed, cancel)
    }

    /// With workers elsewhere, this machine could not keep up with the prechecks for all of them.
    fn front_end_errors(&self, code: &[Token], cancel: &Cancel) -> Option<Vec<CompileError>> {
        if self.peers.is_empty() { self.local.front_end_errors(code, cancel) } else { None }
    }
}

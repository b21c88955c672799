//! Deals a search's queries out to the workers. While there are none, it asks here.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;

use super::Launch;
use super::peer::Peer;
use super::protocol::{Job, VERSION};
use crate::driver::Probing;
use crate::lang::Token;
use crate::oracle::{Audit, Oracle, QueryStats, Verdict};
use crate::pipeline::session::Session;
use crate::pipeline::setup::Setup;
use crate::pipeline::state::{Fingerprint, Surroundings};
use crate::process::{Cancel, clock};

const POLL: Duration = Duration::from_millis(20);

/// How long workers have to clean up, each time that they are asked to go.
const GRACE: Duration = Duration::from_secs(2);

pub struct Fleet {
    peers: Vec<Peer>,
    news: Receiver<String>,
    searches: Cell<u64>,
}

impl Fleet {
    /// Waits for none of them.
    pub fn start(
        launch: &Launch,
        surroundings: &Surroundings,
        toolchain: &Fingerprint,
        jobs: Option<usize>,
    ) -> Self {
        let (surroundings, toolchain) = (surroundings.clone(), toolchain.clone());
        let job =
            Job { version: VERSION.to_owned(), surroundings, toolchain, jobs, neighbours: launch.neighbours };
        let (sender, news) = mpsc::channel();
        let start = |(prefix, number): (&Vec<String>, usize)| {
            let peer = Peer::start(prefix, format!("worker {number}"), &job, sender.clone());
            peer.inspect_err(|error| drop(sender.send(format!("worker {number} cannot be started: {error}"))))
                .ok()
        };
        Self {
            peers: launch.prefixes.iter().zip(1..).filter_map(start).collect(),
            news,
            searches: Cell::new(0),
        }
    }

    /// `local` must be the checked fast oracle of `setup`, which the workers build for themselves.
    pub fn spread<'a>(
        &'a self,
        local: &'a dyn Oracle,
        setup: &Setup,
        start: &[Token],
        jobs: usize,
        ledger: &'a QueryStats,
    ) -> Spread<'a> {
        self.searches.set(self.searches.get() + 1);
        self.peers.iter().for_each(|peer| peer.open(self.searches.get(), setup, start));
        Spread { peers: &self.peers, local, free_here: AtomicUsize::new(jobs), jobs, ledger }
    }

    pub fn pass_on_news(&self, session: &Session) {
        self.news.try_iter().for_each(|it| session.progress.note(&it));
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        for ask in [Peer::dismiss, Peer::terminate] {
            self.peers.iter().for_each(ask);
            let deadline = Instant::now() + GRACE;
            self.peers.retain_mut(|peer| !peer.has_left_by(deadline));
        }
    }
}

pub struct Spread<'a> {
    peers: &'a [Peer],
    local: &'a dyn Oracle,
    jobs: usize,
    free_here: AtomicUsize,
    ledger: &'a QueryStats,
}

impl Spread<'_> {
    pub fn width(&self) -> usize {
        Some(self.peers.iter().map(Peer::slots).sum()).filter(|&it| it > 0).unwrap_or(self.jobs)
    }

    /// `None` if the worker is busy, or goes before it answers.
    fn ask(&self, peer: &Peer, candidate: &[Token], cancel: &Cancel) -> Option<Verdict> {
        static QUERIES: AtomicU64 = AtomicU64::new(0);
        let (query, start) = (QUERIES.fetch_add(1, Ordering::Relaxed), clock::now());
        let answer = peer.ask(query, candidate)?;
        loop {
            match answer.recv_timeout(POLL) {
                Ok((verdict, took)) => {
                    self.ledger.count_query();
                    self.ledger.record("remote: on the worker", took);
                    self.ledger.record("remote: round trip", clock::since(start));
                    return Some(verdict);
                }
                Err(RecvTimeoutError::Timeout) if !cancel.is_set() && peer.slots() > 0 => {}
                Err(_) => {
                    peer.cancel(query);
                    return None;
                }
            }
        }
    }

    fn ask_here(&self, candidate: &[Token], cancel: &Cancel) -> Option<Verdict> {
        self.free_here.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |it| it.checked_sub(1)).ok()?;
        let verdict = self.local.test(candidate, cancel);
        self.free_here.fetch_add(1, Ordering::Relaxed);
        Some(verdict)
    }
}

impl Oracle for Spread<'_> {
    fn test(&self, candidate: &[Token], cancel: &Cancel) -> Verdict {
        if self.peers.is_empty() {
            return self.local.test(candidate, cancel);
        }
        while !cancel.is_set() {
            let verdict = match self.peers.iter().filter(|it| it.slots() > 0).max_by_key(|it| it.free_slots())
            {
                Some(peer) => self.ask(peer, candidate, cancel),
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

    fn probing(&self) -> Option<Probing> {
        self.local.probing()
    }

    fn probes_compiled(&self, probed: &[Token], cancel: &Cancel) -> Option<FxHashSet<usize>> {
        self.local.probes_compiled(probed, cancel)
    }
}

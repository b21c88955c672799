//! What a run and a worker say to each other: one line of JSON each time. Both are the same program.

use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::delta::Delta;
use crate::oracle::Verdict;
use crate::pipeline::setup::Setup;
use crate::pipeline::state::{Fingerprint, Surroundings};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// A worker says this often that it lives.
pub const HEARTBEAT: Duration = Duration::from_secs(2);

/// The first line to a worker.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub version: String,
    pub surroundings: Surroundings,
    pub toolchain: Fingerprint,
    /// Compiles to run at once, if the user said.
    pub jobs: Option<usize>,
    /// The workers that share a machine.
    pub neighbours: usize,
}

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Starts a search, and ends the one before. The worker must see the failure on `start`.
    Open {
        search: u64,
        setup: Box<Setup>,
        start: Delta,
    },
    Test {
        query: u64,
        candidate: Delta,
    },
    Cancel {
        query: u64,
    },
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Ready { machine: String, slots: usize },
    Refused { reason: String },
    Opened { search: u64, shows: bool },
    Tested { query: u64, verdict: Verdict, took: Duration },
    Alive,
}

/// Reads lines, and calls `nudge` whenever only a part of one has come. That should send an empty line
/// back: srun forwards a long line in pieces, and TCP holds each one for up to 40 ms until the other
/// end has said something.
pub fn lines(input: impl Read, nudge: impl Fn()) -> impl Iterator<Item = Vec<u8>> {
    struct Nudging<R, F>(R, F);
    impl<R: Read, F: Fn()> Read for Nudging<R, F> {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            let count = self.0.read(buffer)?;
            if buffer[..count].last().is_some_and(|&it| it != b'\n') {
                (self.1)();
            }
            Ok(count)
        }
    }
    BufReader::new(Nudging(input, nudge)).split(b'\n').map_while(Result::ok).filter(|it| !it.is_empty())
}

pub fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("a message is plain data");
    line.push(b'\n');
    line
}

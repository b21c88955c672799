//! What a run and a worker say to each other, as one line of JSON for each message.
//!
//! Both ends are the same release of offrepro, so these shapes may change freely.

use std::io::{self, BufRead, BufReader, Read};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::delta::Delta;
use crate::checkpoint::{Fingerprint, StoredCase, Surroundings};
use crate::oracle::Verdict;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// A worker says this often that it is alive.
pub const HEARTBEAT: Duration = Duration::from_secs(2);

/// The first line to a worker.
#[derive(Clone, Serialize, Deserialize)]
pub struct Greeting {
    pub version: String,
    pub surroundings: Surroundings,
    pub toolchain: Fingerprint,
    /// How many compiles to run at once, if the user said.
    pub jobs: Option<usize>,
    /// How many workers share one machine.
    pub neighbours: usize,
}

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Ends any search before, and starts one on sources of the case. The worker must see the case fail.
    Open {
        search: u64,
        case: Box<StoredCase>,
        /// If there are several, a candidate holds a text for each.
        sources: Vec<usize>,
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
    Opened { search: u64, shows_failure: bool },
    Tested { query: u64, answer: Answer },
    Alive,
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub verdict: Verdict,
    /// The time that the query took on the worker.
    pub took: Duration,
}

pub fn line_of(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("a message is plain data");
    line.push(b'\n');
    line
}

/// Reads the lines that are not empty, and calls `nudge` whenever only a part of one has come.
///
/// `nudge` should send an empty line back. srun forwards a long line in pieces, and TCP holds each piece
/// back for up to 40 ms unless the other end says something.
pub fn read_lines(input: impl Read, nudge: impl Fn()) -> impl Iterator<Item = Vec<u8>> {
    let lines = BufReader::new(NudgingReader { input, nudge }).split(b'\n');
    lines.map_while(Result::ok).filter(|line| !line.is_empty())
}

struct NudgingReader<R, F> {
    input: R,
    nudge: F,
}

impl<R: Read, F: Fn()> Read for NudgingReader<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        if buffer[..count].last().is_some_and(|&byte| byte != b'\n') {
            (self.nudge)();
        }
        Ok(count)
    }
}

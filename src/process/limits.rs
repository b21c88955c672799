//! How much a run may take, and the check that ends one which takes more.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};

use nix::unistd::Pid;

use super::{Cancel, Ending, Watchdog, census, clock};

const MAX_PROCESSES: usize = 256;
const MAX_OUTPUT_BYTES: u64 = 256 << 20;

#[derive(Clone, Default)]
pub struct Limits {
    /// On an idle machine. Load stretches it.
    pub timeout: Option<Duration>,
    pub cancel: Cancel,
    /// Ends a watched run in which a tool passes its threshold.
    pub watchdog: Option<Watchdog>,
    /// For input that offrepro made, on which a compiler may do anything: the bytes that it may hold
    /// in memory, and those that it may write to its `TMPDIR`. Its processes and output are bounded too.
    pub ceiling: Option<u64>,
    /// Whether a watched run records the details of each process.
    pub inspects: bool,
}

impl Limits {
    /// For asking a tool a question, which takes it no time.
    pub fn brief() -> Self {
        Self { timeout: Some(Duration::from_secs(60)), cancel: Cancel::never(), ..Self::default() }
    }
}

/// Holds one run to its limits.
pub(super) struct Minder<'a> {
    limits: &'a Limits,
    output: &'a File,
    temporaries: Option<&'a Path>,
    start: Instant,
    last_look: Instant,
}

impl<'a> Minder<'a> {
    pub fn new(limits: &'a Limits, output: &'a File, temporaries: Option<&'a Path>) -> Self {
        let start = clock::now();
        Self { limits, output, temporaries, start, last_look: start }
    }

    pub fn elapsed(&self) -> Duration {
        clock::since(self.start)
    }

    /// Why the run must end now.
    pub fn objection(&mut self, group: Pid) -> Option<Ending> {
        let Limits { timeout, cancel, ceiling, .. } = self.limits;
        if cancel.is_set() {
            return Some(Ending::Cancelled);
        }
        if timeout.is_some_and(|it| self.elapsed() > it && self.elapsed().div_f64(census::slowdown()) > it) {
            return Some(Ending::TimedOut);
        }
        let ceiling = ceiling.filter(|_| clock::since(self.last_look) >= census::INTERVAL)?;
        self.last_look = clock::now();
        let members = census::members_of(group);
        let is_past = members.len() > MAX_PROCESSES
            || members.iter().map(|it| it.resident_bytes).sum::<u64>() > ceiling
            || self.output.metadata().is_ok_and(|it| it.len() > MAX_OUTPUT_BYTES)
            || self.temporaries.is_some_and(|it| bytes_below(it) > ceiling);
        is_past.then_some(Ending::Overran)
    }
}

fn bytes_below(folder: &Path) -> u64 {
    let size = |entry: std::fs::DirEntry| match entry.metadata() {
        Ok(found) if found.is_dir() => bytes_below(&entry.path()),
        found => found.map_or(0, |it| it.len()),
    };
    folder.read_dir().into_iter().flatten().flatten().map(size).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::{Invocation, run, watch};

    #[test]
    fn a_run_that_takes_too_much_of_anything_is_ended() {
        let greedy =
            ["exec yes", "tail /dev/zero", "yes >file", "for it in $(seq 300); do sleep 60 & done; wait"];
        for (line, runner) in greedy.into_iter().flat_map(|it| [run, watch].map(|runner| (it, runner))) {
            let folder = tempfile::tempdir().unwrap();
            let invocation =
                Invocation::new(["sh", "-c", line], folder.path()).with_variable("TMPDIR", folder.path());
            let ceiling = Some(if line.contains("sleep") { u64::MAX } else { 50 << 20 });
            assert_eq!(
                runner(&invocation, &Limits { ceiling, ..Limits::brief() }).unwrap().ending,
                Ending::Overran,
                "{line}"
            );
        }
    }
}

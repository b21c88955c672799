//! How much a run may take, and the check that ends a run which takes more.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nix::unistd::Pid;

use super::cancel::Cancel;
use super::ending::Ending;
use super::watchdog::{Exemption, Watchdog};
use super::{census, clock};

/// These two bound a run that has a [`Limits::ceiling`].
const MAX_PROCESSES: usize = 256;
const MAX_OUTPUT_BYTES: u64 = 256 << 20;

/// The bounds of one run. By default there are none, but an interrupt still ends it.
#[derive(Clone, Default)]
pub struct Limits {
    /// The time allowed on an idle machine. A run gets more while the machine is busy.
    pub timeout: Option<Duration>,
    pub cancel: Cancel,
    /// Ends a watched run in which a tool passes its threshold.
    pub watchdog: Option<Watchdog>,
    pub exemption: Option<Exemption>,
    /// The bytes that the run may hold in memory, and also the bytes that it may write to its
    /// `TMPDIR`. With a ceiling, its number of processes and its output are bounded too. This is for
    /// input that offrepro made, on which a compiler may do anything.
    pub ceiling: Option<u64>,
    /// Whether a watched run records the folder, variables and ancestors of each process.
    pub inspects: bool,
}

impl Limits {
    /// For a question such as `--version`, which a tool answers at once. An interrupt does not end it.
    pub fn brief() -> Self {
        Self { timeout: Some(Duration::from_secs(60)), cancel: Cancel::never(), ..Self::default() }
    }
}

/// Checks one run against its limits, each time it is asked.
pub(super) struct LimitCheck<'a> {
    limits: &'a Limits,
    output: &'a File,
    temporaries: Option<PathBuf>,
    start: Instant,
    last_measured: Instant,
}

impl<'a> LimitCheck<'a> {
    /// Starts the run's clock.
    pub fn start(limits: &'a Limits, output: &'a File, temporaries: Option<PathBuf>) -> Self {
        let start = clock::now();
        Self { limits, output, temporaries, start, last_measured: start }
    }

    pub fn elapsed(&self) -> Duration {
        clock::since(self.start)
    }

    /// Why the run must end now, or `None` if it may go on.
    pub fn reason_to_end(&mut self, group: Pid) -> Option<Ending> {
        if self.limits.cancel.is_set() {
            return Some(Ending::Cancelled);
        }
        if self.has_timed_out() {
            return Some(Ending::TimedOut);
        }
        if let Some(ceiling) = self.limits.ceiling
            && clock::since(self.last_measured) >= census::INTERVAL
        {
            self.last_measured = clock::now();
            if self.has_overrun(group, ceiling) {
                return Some(Ending::Overran);
            }
        }
        None
    }

    fn has_timed_out(&self) -> bool {
        let Some(timeout) = self.limits.timeout else { return false };
        let elapsed = self.elapsed();
        // The first test spares nearly every run from reading the load.
        elapsed > timeout && elapsed.div_f64(census::slowdown()) > timeout
    }

    fn has_overrun(&self, group: Pid, ceiling: u64) -> bool {
        let members = census::members_of(group);
        let resident_bytes: u64 = members.iter().map(|member| member.resident_bytes).sum();
        members.len() > MAX_PROCESSES
            || resident_bytes > ceiling
            || self.output.metadata().is_ok_and(|output| output.len() > MAX_OUTPUT_BYTES)
            || self.temporaries.as_ref().is_some_and(|folder| bytes_below(folder) > ceiling)
    }
}

/// The total size of the files in a folder and its subfolders. Files may vanish while it counts.
fn bytes_below(folder: &Path) -> u64 {
    let Ok(entries) = folder.read_dir() else { return 0 };
    let mut total = 0;
    for entry in entries.flatten() {
        let Ok(metadata) = entry.metadata() else { continue };
        total += if metadata.is_dir() { bytes_below(&entry.path()) } else { metadata.len() };
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::{Invocation, run, watch};

    #[test]
    fn a_run_that_takes_too_much_of_anything_is_ended() {
        let greedy_lines = [
            ("exec yes", 50 << 20),
            ("tail /dev/zero", 50 << 20),
            ("yes >file", 50 << 20),
            ("for each in $(seq 300); do sleep 60 & done; wait", u64::MAX),
        ];
        for (line, ceiling) in greedy_lines {
            for runner in [run, watch] {
                let folder = tempfile::tempdir().unwrap();
                let invocation =
                    Invocation::new(["sh", "-c", line], folder.path()).with_variable("TMPDIR", folder.path());
                let limits = Limits { ceiling: Some(ceiling), ..Limits::brief() };
                assert_eq!(runner(&invocation, &limits).unwrap().ending, Ending::Overran, "{line}");
            }
        }
    }
}

//! Notices a tool that takes too much processor time or memory.
//!
//! It reads `/proc`, and sets no resource limit. Under a limit on its address space, ptxas segfaults
//! on valid input, which would look like a compiler bug.

use nix::unistd::Pid;

use super::census::{self, Usage};
use super::ending::{Ending, Threshold};
use super::program::Process;

/// Says which tool is watched, and how much it may take.
#[derive(Clone, Debug)]
pub struct Watchdog {
    pub threshold: Threshold,
    /// With `None`, every tool is watched.
    pub tool: Option<String>,
}

impl Watchdog {
    /// The first watched member of a process group that is past the threshold, with its details.
    pub(super) fn offender(&self, group: Pid) -> Option<Process> {
        for usage in census::members_of(group) {
            if !self.is_passed_by(&usage) {
                continue;
            }
            let Some(mut process) = Process::describe(usage.pid) else { continue };
            if self.tool.as_ref().is_none_or(|tool| tool == process.name()) {
                process.ending = Ending::Exceeded(self.threshold);
                process.inspect(usage.pid);
                return Some(process);
            }
        }
        None
    }

    fn is_passed_by(&self, usage: &Usage) -> bool {
        match self.threshold {
            Threshold::CpuMilliseconds(limit) => usage.cpu_milliseconds >= limit,
            Threshold::ResidentBytes(limit) => usage.resident_bytes >= limit,
        }
    }
}

//! Notices a tool that takes too much processor time or memory.
//!
//! It reads `/proc`, and sets no resource limit. Under a limit on its address space, ptxas segfaults
//! on valid input, which would look like a compiler bug.

use nix::unistd::Pid;

use super::census;
use super::ending::{Ending, Threshold};
use super::program::Process;

/// Says of a live process and its id that the watchdog must leave it alone.
pub type Exemption = fn(&Process, i32) -> bool;

/// Says which tool is watched, and how much it may take.
#[derive(Clone, Debug)]
pub struct Watchdog {
    pub threshold: Threshold,
    /// With `None`, every tool is watched.
    pub tool: Option<String>,
}

impl Watchdog {
    /// The first watched member of a process group that is past the threshold, with its details.
    pub(super) fn offender(&self, group: Pid, is_exempt: Option<Exemption>) -> Option<Process> {
        for usage in census::members_of(group) {
            if !usage.has_passed(self.threshold) {
                continue;
            }
            let Some(mut process) = Process::describe(usage.pid) else { continue };
            if is_exempt.is_some_and(|is_exempt| is_exempt(&process, usage.pid.as_raw())) {
                continue;
            }
            if self.tool.as_ref().is_none_or(|tool| tool == process.name()) {
                process.ending = Ending::Exceeded(self.threshold);
                process.inspect(usage.pid);
                return Some(process);
            }
        }
        None
    }
}

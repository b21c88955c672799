//! Notices a tool that takes too much processor time or memory.
//!
//! It reads `/proc` and sets no resource limit: under an address-space limit, ptxas segfaults on valid input.

use std::fmt;

use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::census::{self, Usage};
use super::{Ending, Process};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Threshold {
    CpuMilliseconds(u64),
    ResidentBytes(u64),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Watchdog {
    pub threshold: Threshold,
    /// `None` is any.
    pub tool: Option<String>,
}

impl Watchdog {
    /// The first member of a process group that is past the threshold.
    pub(super) fn offender(&self, group: Pid) -> Option<(Pid, Process)> {
        census::members_of(group)
            .into_iter()
            .filter(|it| self.is_passed_by(it))
            .filter_map(|it| Some((it.pid, Process::describe(it.pid)?)))
            .find(|(_, process)| self.tool.as_ref().is_none_or(|tool| tool == process.name()))
            .map(|(pid, process)| (pid, Process { ending: Ending::Exceeded(self.threshold), ..process }))
    }

    fn is_passed_by(&self, usage: &Usage) -> bool {
        match self.threshold {
            Threshold::CpuMilliseconds(most) => usage.cpu_milliseconds >= most,
            Threshold::ResidentBytes(most) => usage.resident_bytes >= most,
        }
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::CpuMilliseconds(most) => write!(out, "{} s of processor time", most as f64 / 1e3),
            Self::ResidentBytes(most) => write!(out, "{} MiB of resident memory", most >> 20),
        }
    }
}

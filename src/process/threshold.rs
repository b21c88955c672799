//! Notices a tool that takes too much processor time or memory.
//!
//! It reads `/proc` and sets no resource limit: under an address-space limit, ptxas segfaults on valid input.

use std::fmt;
use std::time::Duration;

use nix::unistd::{Pid, SysconfVar, sysconf};
use serde::{Deserialize, Serialize};

use super::{Ending, Process};

/// Reading all of `/proc` is not free on a login node.
pub const INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Threshold {
    CpuMilliseconds(u64),
    ResidentBytes(u64),
}

#[derive(Clone, Debug)]
pub struct Watchdog {
    pub threshold: Threshold,
    /// `None` is any.
    pub tool: Option<String>,
}

impl Watchdog {
    /// The first member of a process group that is past the threshold.
    pub(super) fn offender(&self, group: Pid) -> Option<(Pid, Process)> {
        let entries = std::fs::read_dir("/proc").ok()?.flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(Pid::from_raw);
        pids.filter(|&pid| self.is_passed_by(pid, group) == Some(true))
            .filter_map(|pid| Some((pid, Process::describe(pid)?)))
            .find(|(_, process)| self.tool.as_ref().is_none_or(|tool| tool == process.name()))
            .map(|(pid, process)| (pid, Process { ending: Ending::Exceeded(self.threshold), ..process }))
    }

    fn is_passed_by(&self, pid: Pid, group: Pid) -> Option<bool> {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        // Fields are numbered as in proc(5); the second, a name, may hold anything.
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        let unit = |name| Some(sysconf(name).ok()?? as u64);
        (field(5)? == group.as_raw() as u64).then_some(())?;
        Some(match self.threshold {
            Threshold::CpuMilliseconds(most) => {
                (field(14)? + field(15)?) * 1000 / unit(SysconfVar::CLK_TCK)? >= most
            }
            Threshold::ResidentBytes(most) => field(24)? * unit(SysconfVar::PAGE_SIZE)? >= most,
        })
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

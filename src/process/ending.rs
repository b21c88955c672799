//! The ways in which a process can end.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// How a process, or a whole run, ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    /// The watchdog ended it. This is the failure that is looked for when a compiler hangs or blows up.
    Exceeded(Threshold),
    /// It took more memory, processes, disk or output than its limits allow.
    Overran,
    TimedOut,
    #[default]
    Cancelled,
}

/// An amount of processor time or memory past which a tool counts as having failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threshold {
    CpuMilliseconds(u64),
    ResidentBytes(u64),
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        match status.signal() {
            Some(signal) => Self::Signalled(signal),
            None => Self::Exited(status.code().unwrap_or(1)),
        }
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::CpuMilliseconds(limit) => write!(out, "{} s of processor time", limit as f64 / 1e3),
            Self::ResidentBytes(limit) => write!(out, "{} MiB of resident memory", limit >> 20),
        }
    }
}

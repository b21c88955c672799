//! The stored shapes of a watched run, and of its processes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::failures::{Site, Threshold};
use super::values::{Path, all};
use crate::process;

#[derive(Serialize, Deserialize)]
pub struct Run {
    ending: Ending,
    output: String,
    elapsed: Duration,
    processes: Vec<Process>,
    is_traced: bool,
}

impl From<&process::Run> for Run {
    fn from(run: &process::Run) -> Self {
        Self {
            ending: run.ending.into(),
            output: run.output.clone(),
            elapsed: run.elapsed,
            processes: all(&run.processes),
            is_traced: run.is_traced,
        }
    }
}

impl From<Run> for process::Run {
    fn from(run: Run) -> Self {
        Self {
            ending: run.ending.into(),
            output: run.output,
            elapsed: run.elapsed,
            processes: all(run.processes),
            is_traced: run.is_traced,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Process {
    executable: Path,
    words: Vec<String>,
    ending: Ending,
    fault: Option<Fault>,
}

#[derive(Serialize, Deserialize)]
struct Fault {
    signal: i32,
    site: Option<Site>,
}

impl From<&process::Process> for Process {
    fn from(process: &process::Process) -> Self {
        let stored = |fault: &process::Fault| Fault {
            signal: fault.signal,
            site: fault.site.as_ref().map(Into::into),
        };
        Self {
            executable: Path(process.executable.clone()),
            words: process.words.clone(),
            ending: process.ending.into(),
            fault: process.fault.as_ref().map(stored),
        }
    }
}

impl From<Process> for process::Process {
    fn from(process: Process) -> Self {
        let working =
            |fault: Fault| process::Fault { signal: fault.signal, site: fault.site.map(Into::into) };
        Self {
            executable: process.executable.0,
            words: process.words,
            ending: process.ending.into(),
            fault: process.fault.map(working),
            details: Default::default(),
        }
    }
}

#[derive(Serialize, Deserialize)]
enum Ending {
    Exited(i32),
    Signalled(i32),
    Exceeded(Threshold),
    Overran,
    TimedOut,
    Cancelled,
}

impl From<process::Ending> for Ending {
    fn from(ending: process::Ending) -> Self {
        match ending {
            process::Ending::Exited(status) => Self::Exited(status),
            process::Ending::Signalled(signal) => Self::Signalled(signal),
            process::Ending::Exceeded(threshold) => Self::Exceeded(threshold.into()),
            process::Ending::Overran => Self::Overran,
            process::Ending::TimedOut => Self::TimedOut,
            process::Ending::Cancelled => Self::Cancelled,
        }
    }
}

impl From<Ending> for process::Ending {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Exited(status) => Self::Exited(status),
            Ending::Signalled(signal) => Self::Signalled(signal),
            Ending::Exceeded(threshold) => Self::Exceeded(threshold.into()),
            Ending::Overran => Self::Overran,
            Ending::TimedOut => Self::TimedOut,
            Ending::Cancelled => Self::Cancelled,
        }
    }
}

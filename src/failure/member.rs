use std::fmt;

use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};

use super::testimony::{Cause, ParsedOutput};
use crate::process::{Ending, Fault, Process, Run, Site, Threshold};

/// Scripts ask these questions, and a "no" is no failure.
const UTILITIES: [&str; 18] = [
    "grep", "egrep", "fgrep", "test", "[", "which", "expr", "cmp", "diff", "ls", "rm", "cat", "readlink",
    "git", "awk", "sed", "false", "rmdir",
];

/// One failure of one tool, without what varies as its input shrinks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub tool: String,
    pub signal: Option<String>,
    /// Only where there is no signal.
    pub exit_code: Option<i32>,
    /// What the tool said of its own fault.
    pub message: Option<String>,
    pub site: Option<Site>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exceeds: Option<Threshold>,
    /// The user's own description of the message, which then is only an example.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    #[serde(skip)]
    pub cause: Option<Cause>,
}

impl Failure {
    /// What made a watched run fail, and the process that it happened in.
    pub fn of(run: &Run) -> Option<(Self, &Process)> {
        match run.ending {
            Ending::Overran | Ending::TimedOut | Ending::Cancelled => None,
            Ending::Exited(0) => Self::despite_success(run),
            _ => Self::among(run),
        }
    }

    /// The same, whatever the run as a whole came to.
    pub fn among(run: &Run) -> Option<(Self, &Process)> {
        let process = failed_process(run)?;
        let tool = process.name().to_owned();
        if let Ending::Exceeded(threshold) = process.ending {
            let name = if matches!(threshold, Threshold::CpuMilliseconds(_)) { "hang" } else { "memory" };
            let cause = Some(Cause::Signature(name));
            return Some((Self { tool, exceeds: Some(threshold), cause, ..Self::default() }, process));
        }
        let ParsedOutput { statement, signal: said_signal, victim } = ParsedOutput::read(&run.output);
        let watched_signal = match (&process.fault, process.ending) {
            (Some(fault), _) => Some(fault.signal),
            (None, Ending::Signalled(signal)) => Some(signal),
            _ => None,
        };
        let signal = watched_signal.or(said_signal);
        let statement = statement.filter(|it| !it.is_vague || signal.is_none());
        // Only the text can name a tool that was not seen to fail.
        let is_root = run.processes.last().is_some_and(|root| std::ptr::eq(root, process));
        let speaker = statement.as_ref().and_then(|it| it.speaker.clone());
        let named = victim.or(speaker).filter(|_| is_root && watched_signal.is_none());
        let failure = Self {
            tool: named.unwrap_or(tool),
            signal: signal.map(|number| {
                Signal::try_from(number).map_or(format!("signal {number}"), |it| it.to_string())
            }),
            exit_code: match process.ending {
                Ending::Exited(code) if signal.is_none() => Some(code),
                _ => None,
            },
            site: process.fault.as_ref().and_then(|fault| fault.site.clone()),
            cause: statement.as_ref().map(|it| it.cause),
            message: statement.map(|it| it.message),
            ..Self::default()
        };
        Some((failure, process))
    }

    fn despite_success(run: &Run) -> Option<(Self, &Process)> {
        let statement = ParsedOutput::read(&run.output).statement.filter(|it| it.succeeds)?;
        let speaker = run.processes.iter().find(|it| Some(it.name()) == statement.speaker.as_deref());
        let process = speaker.or(run.processes.last())?;
        let failure = Self {
            tool: statement.speaker.unwrap_or_else(|| process.name().to_owned()),
            exit_code: Some(0),
            message: Some(statement.message),
            cause: Some(statement.cause),
            ..Self::default()
        };
        Some((failure, process))
    }

    /// Whether `other` is this failure again. A site counts only if this one has it pinned.
    pub fn recurs_as(&self, other: &Self) -> bool {
        let dies_alike = self.signal == other.signal && (self.site.is_none() || self.site == other.site);
        if self.pattern.is_some() {
            return self.pattern == other.pattern && (self.signal.is_none() || dies_alike);
        }
        // With a message, the status tells nothing more, and a driver may pass on another.
        let ends_alike =
            self.message == other.message && (self.message.is_some() || self.exit_code == other.exit_code);
        self.tool == other.tool && self.exceeds == other.exceeds && dies_alike && ends_alike
    }

    pub fn without_site(&self) -> Self {
        Self { site: None, ..self.clone() }
    }

    pub fn signal_number(&self) -> Option<i32> {
        self.signal.as_ref()?.parse::<Signal>().ok().map(|signal| signal as i32)
    }

    /// Whether the tool was stopped by the system or a person, and not by a fault of its own.
    pub fn came_from_outside(&self) -> bool {
        self.signal.is_some() && !self.signal_number().is_some_and(Fault::is_fault)
    }

    /// The symbol that a linker finds undefined.
    pub fn missing_symbol(&self) -> Option<&str> {
        matches!(self.cause, Some(Cause::Signature(name)) if name.ends_with("-undefined")).then_some(())?;
        let message = self.message.as_deref()?;
        message
            .split('\'')
            .nth(1)
            .or(message.rsplit("symbol").next())
            .map(|it| it.trim_start_matches([':', ' ']))
    }

    /// Whether a compiler is at fault that turns IR into machine code, by all that is known.
    pub fn is_in_llvm(&self) -> bool {
        matches!(self.tool.as_str(), "clang" | "lld") && self.pattern.is_none() && self.exceeds.is_none()
    }
}

/// A child ends before the parents that pass its status on.
fn failed_process(run: &Run) -> Option<&Process> {
    let failed = || run.processes.iter().filter(|it| it.has_failed() && !UTILITIES.contains(&it.name()));
    let is_cut_short = |it: &&Process| matches!(it.ending, Ending::Exceeded(_));
    // The writer of a pipe dies of this when its reader has seen enough.
    let has_own_fault = |it: &&Process| it.ending != Ending::Signalled(Signal::SIGPIPE as i32);
    (failed().find(is_cut_short).or_else(|| failed().find(|it| it.fault.is_some())))
        .or_else(|| failed().find(has_own_fault))
        .filter(|it| !matches!(it.ending, Ending::Cancelled | Ending::TimedOut))
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.exceeds, &self.signal, self.exit_code) {
            (Some(threshold), ..) => write!(out, "{} took more than {threshold}", self.tool)?,
            (_, Some(signal), _) => write!(out, "{} was killed by {signal}", self.tool)?,
            (_, None, code) => write!(out, "{} exited with status {}", self.tool, code.unwrap_or(1))?,
        }
        self.message.iter().try_for_each(|message| write!(out, " ({message})"))
    }
}

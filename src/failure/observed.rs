//! Works out from a run which tool failed and how, and whether two such failures are the same.

use std::fmt;

use nix::sys::signal::Signal;

use super::cause::Cause;
use super::generated_names::without_generated_names;
use super::normalise::{Numbers, normalise, original_of};
use super::parsed_output::ParsedOutput;
use super::signature::Signature;
use crate::process::{Ending, Fault, Process, Run, Site, Threshold};

/// Scripts run these programs to ask questions, so an exit status of theirs is an answer and no failure.
const UTILITIES: [&str; 18] = [
    "grep", "egrep", "fgrep", "test", "[", "which", "expr", "cmp", "diff", "ls", "rm", "cat", "readlink",
    "git", "awk", "sed", "false", "rmdir",
];

/// The signature of a program that builds, and then gives a wrong result.
pub const WRONG_RESULT: &str = "wrong-result";

/// How the message of such a failure starts.
const BUILDS_PROGRAM: &str = "builds a program that ";

/// One failure of one tool, without the details that change as its input shrinks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Failure {
    pub tool: String,
    pub signal: Option<String>,
    /// Set only if there is no signal.
    pub exit_code: Option<i32>,
    /// What the tool said about the failure, normalised.
    pub message: Option<String>,
    /// Where in its own code the tool crashed.
    pub site: Option<Site>,
    /// The limit of time or memory that the tool passed.
    pub exceeds: Option<Threshold>,
    /// The user's pattern for the message. If there is one, `message` is only an example of a match.
    pub pattern: Option<String>,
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

    /// Like `of`, but looks for a process that failed however the run as a whole has ended.
    pub fn among(run: &Run) -> Option<(Self, &Process)> {
        let process = failed_process(run)?;
        let failure = match process.ending {
            Ending::Exceeded(threshold) => Self::exceeding(threshold, process),
            _ => Self::of_process(process, run),
        };
        Some((failure, process))
    }

    /// `symptom` completes a sentence that starts with "the program".
    pub fn of_wrong_result(tool: &str, symptom: &str) -> Self {
        Self { tool: tool.to_owned(), message: Some(format!("{BUILDS_PROGRAM}{symptom}")), ..Self::default() }
    }

    pub fn is_wrong_result(&self) -> bool {
        self.exit_code.is_none()
            && self.message.as_ref().is_some_and(|message| message.starts_with(BUILDS_PROGRAM))
    }

    /// Whether `other` is this failure again. The site of a crash counts only if this failure has one.
    pub fn recurs_as(&self, other: &Self) -> bool {
        let is_same_site = self.site.is_none() || self.site == other.site;
        let dies_alike = self.signal == other.signal && is_same_site;
        if self.pattern.is_some() {
            return self.pattern == other.pattern && (self.signal.is_none() || dies_alike);
        }
        // Beside a message the exit status tells nothing more, and a driver may replace it with its own.
        let is_same_status = self.message.is_some() || self.exit_code == other.exit_code;
        let ends_alike = self.has_message_of(other) && is_same_status;
        self.tool == other.tool && self.exceeds == other.exceeds && dies_alike && ends_alike
    }

    pub fn without_site(&self) -> Self {
        Self { site: None, ..self.clone() }
    }

    /// This failure with its message as `output` has it, with the names and numbers that normalising took out.
    pub fn as_printed_in(&self, output: &str) -> Self {
        let printed = self.message.as_deref().and_then(|message| original_of(message, output));
        Self { message: printed.or_else(|| self.message.clone()), ..self.clone() }
    }

    /// Describes the failure together with its fault site, if it has one.
    pub fn described_with_site(&self) -> String {
        match &self.site {
            Some(site) => format!("{self}, {}", site.described()),
            None => self.to_string(),
        }
    }

    pub fn signal_number(&self) -> Option<i32> {
        let signal: Signal = self.signal.as_ref()?.parse().ok()?;
        Some(signal as i32)
    }

    /// Whether the tool was stopped by the system or a person, and not by a fault of its own.
    pub fn came_from_outside(&self) -> bool {
        self.signal.is_some() && !self.signal_number().is_some_and(Fault::is_fault)
    }

    /// The symbol that a linker finds undefined, if that is the failure.
    pub fn missing_symbol(&self) -> Option<&str> {
        let Some(Cause::Signature(signature)) = self.cause else { return None };
        if !signature.ends_with("-undefined") {
            return None;
        }
        self.named_symbol()
    }

    /// For a linker's message about a symbol, the name of that symbol.
    pub fn named_symbol(&self) -> Option<&str> {
        // NVIDIA's tools quote the name. The others put it after the word "symbol".
        let message = self.message.as_deref()?;
        let quoted = message.split('\'').nth(1);
        let symbol = quoted.or(message.rsplit("symbol").next())?;
        Some(symbol.trim_start_matches([':', ' ']))
    }

    /// Whether the fault may lie in LLVM's optimiser or back end, so that the IR alone may show it.
    pub fn is_in_llvm(&self) -> bool {
        matches!(self.tool.as_str(), "clang" | "flang" | "lld")
            && self.pattern.is_none()
            && self.exceeds.is_none()
    }

    /// A message keeps the symbol that it is about as it is, and the name of that symbol may hold a hash.
    fn has_message_of(&self, other: &Self) -> bool {
        // A failure that was stored before its signature was in the catalogue still has its numbers.
        if let Some(Cause::Signature(name)) = other.cause
            && self.cause != other.cause
            && Signature::named(name).is_ok_and(|signature| signature.ignores_numbers)
            && self.message.as_deref().map(|message| normalise(message, Numbers::Ignored)) == other.message
        {
            return true;
        }
        let comparable = |failure: &Self| failure.message.as_deref().map(without_generated_names);
        self.message == other.message || comparable(self) == comparable(other)
    }

    fn exceeding(threshold: Threshold, process: &Process) -> Self {
        let signature = if matches!(threshold, Threshold::CpuMilliseconds(_)) { "hang" } else { "memory" };
        Self {
            tool: process.name().to_owned(),
            exceeds: Some(threshold),
            cause: Some(Cause::Signature(signature)),
            ..Self::default()
        }
    }

    /// Combines what was seen of the process with what the output says.
    fn of_process(process: &Process, run: &Run) -> Self {
        let output = ParsedOutput::read(&run.output);
        let seen_signal = signal_of(process);
        let signal = seen_signal.or(output.signal);
        let statement = output.statement.filter(|statement| !statement.is_vague || signal.is_none());

        let mut failure = Self { tool: process.name().to_owned(), ..Self::default() };
        // If only the command itself was seen to fail, its output may name the tool that really did.
        let is_command = run.processes.last().is_some_and(|command| std::ptr::eq(command, process));
        if is_command && seen_signal.is_none() {
            let speaker = statement.as_ref().and_then(|statement| statement.speaker.clone());
            if let Some(named) = output.victim.or(speaker) {
                failure.tool = named;
            }
        }
        if let Some(number) = signal {
            failure.signal = Some(signal_name(number));
        } else if let Ending::Exited(code) = process.ending {
            failure.exit_code = Some(code);
        }
        failure.site = process.fault.as_ref().and_then(|fault| fault.site.clone());
        if let Some(statement) = statement {
            failure.cause = Some(statement.cause);
            failure.message = Some(statement.message);
        }
        failure
    }

    /// A few messages are failures although the command exits 0.
    fn despite_success(run: &Run) -> Option<(Self, &Process)> {
        let statement = ParsedOutput::read(&run.output).statement?;
        if !statement.succeeds {
            return None;
        }
        let speaker =
            run.processes.iter().find(|process| Some(process.name()) == statement.speaker.as_deref());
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
}

/// The process in which the failure began. Processes are listed as they end, and a child ends before
/// the parents that pass its status on, so of several that qualify it is the first.
fn failed_process(run: &Run) -> Option<&Process> {
    let failed = || {
        run.processes.iter().filter(|process| process.has_failed() && !UTILITIES.contains(&process.name()))
    };
    let over_threshold = failed().find(|process| matches!(process.ending, Ending::Exceeded(_)));
    let crashed = failed().find(|process| process.fault.is_some());
    // The writer of a pipe dies of SIGPIPE when its reader has seen enough, which is no fault of its own.
    let any_other = failed().find(|process| process.ending != Ending::Signalled(Signal::SIGPIPE as i32));
    let process = over_threshold.or(crashed).or(any_other)?;
    if matches!(process.ending, Ending::Cancelled | Ending::TimedOut) {
        return None;
    }
    Some(process)
}

/// The first fault counts, because a tool may catch it and then exit or die of another signal.
fn signal_of(process: &Process) -> Option<i32> {
    if let Some(fault) = &process.fault {
        return Some(fault.signal);
    }
    match process.ending {
        Ending::Signalled(signal) => Some(signal),
        _ => None,
    }
}

fn signal_name(number: i32) -> String {
    match Signal::try_from(number) {
        Ok(signal) => signal.to_string(),
        Err(_) => format!("signal {number}"),
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_wrong_result() {
            return write!(out, "{} {}", self.tool, self.message.as_deref().unwrap_or_default());
        }
        if let Some(threshold) = self.exceeds {
            write!(out, "{} took more than {threshold}", self.tool)?;
        } else if let Some(signal) = &self.signal {
            write!(out, "{} was killed by {signal}", self.tool)?;
        } else {
            write!(out, "{} exited with status {}", self.tool, self.exit_code.unwrap_or(1))?;
        }
        if let Some(message) = &self.message {
            write!(out, " ({message})")?;
        }
        Ok(())
    }
}

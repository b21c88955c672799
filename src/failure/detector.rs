//! Decides what counts as a failure, as the user's options define it.

use super::bad_input::{self, BAD_HOST_CODE, BAD_PTX};
use super::cause::Cause;
use super::messages::{errors, is_nvcc_trace, without_echoes};
use super::normalise::{Numbers, normalise};
use super::observed::Failure;
use super::pattern::Pattern;
use super::signature::Signature;
use crate::process::{Process, Run, Watchdog};

/// The kind of failure to look for in a run.
#[derive(Clone, Debug, Default)]
pub enum Detector {
    /// Anything that the catalogue lists.
    #[default]
    Catalogue,
    /// Anything that the catalogue lists, or else an ordinary error. That is the error given here if
    /// the run has it, wherever it stands in the output, and otherwise the first.
    Error(Option<String>),
    /// A line of output that matches the user's pattern.
    Message(Pattern),
    /// A tool that takes too much time or memory.
    Threshold(Watchdog),
    /// This error, from a tool whose input another tool has generated.
    BadInput(String),
}

impl Detector {
    /// The failure that the run shows, and the process that it happened in.
    pub fn read<'a>(&self, run: &'a Run) -> Option<(Failure, &'a Process)> {
        match self {
            Self::Catalogue | Self::Threshold(_) => Failure::of(run),
            Self::Error(pinned) => read_error(run, pinned.as_ref()),
            Self::Message(pattern) => read_message(run, pattern),
            Self::BadInput(message) => bad_input::read(run, message),
        }
    }

    /// The detector for the runs that follow the one which showed `failure`.
    pub fn pinned_to(&self, failure: &Failure) -> Self {
        // The catalogue knows such an error only by what the driver adds to it. With this detector,
        // the tool can be run without the driver.
        if matches!(failure.cause, Some(Cause::Signature(BAD_PTX | BAD_HOST_CODE)))
            && failure.pattern.is_none()
            && let Some(message) = &failure.message
        {
            return Self::BadInput(message.clone());
        }
        match self {
            Self::Error(_) => Self::Error(failure.message.clone()),
            Self::Threshold(watchdog) => {
                Self::Threshold(Watchdog { tool: Some(failure.tool.clone()), ..watchdog.clone() })
            }
            other => other.clone(),
        }
    }

    /// The ordinary errors that may show a candidate to be invalid. Once a tool has refused generated
    /// input, its further errors only follow from that, and they change with every edit.
    pub fn errors_that_count(&self, output: &str) -> Vec<String> {
        let mut errors = errors(output);
        if let Self::BadInput(message) = self
            && let Some(position) = bad_input::position_of(message, &errors)
        {
            errors.truncate(position);
        }
        errors
    }

    /// The limit at which a run must be stopped, if passing it is the failure.
    pub fn watchdog(&self) -> Option<Watchdog> {
        match self {
            Self::Threshold(watchdog) => Some(watchdog.clone()),
            _ => None,
        }
    }

    /// Whether the failure may be an ordinary error or warning, so that options such as `-Werror` matter.
    pub fn reads_diagnostics(&self) -> bool {
        matches!(self, Self::Error(_) | Self::Message(_))
    }
}

fn read_error<'a>(run: &'a Run, pinned: Option<&String>) -> Option<(Failure, &'a Process)> {
    let (mut failure, process) = Failure::of(run)?;
    if failure.signal.is_some() || Signature::of(&failure).is_some() {
        return Some((failure, process));
    }
    let errors = errors(&run.output);
    failure.message = pinned.filter(|error| errors.contains(error)).or(errors.first()).cloned();
    failure.cause = if failure.message.is_some() { Some(Cause::Signature("compile-error")) } else { None };
    Some((failure, process))
}

fn read_message<'a>(run: &'a Run, pattern: &Pattern) -> Option<(Failure, &'a Process)> {
    let output = without_echoes(&run.output);
    // nvcc prints its trace only because offrepro asks for it, so the user cannot have meant those lines.
    let mut lines = output.lines().filter(|line| !is_nvcc_trace(line));
    let found = lines.find_map(|line| pattern.regex().find(line))?;
    let (mut failure, process) = Failure::of(run).or_else(|| successful_command(run))?;
    failure.message = Some(normalise(found.as_str(), Numbers::Kept));
    failure.pattern = Some(pattern.regex().as_str().to_owned());
    failure.cause.get_or_insert(Cause::Signature("message"));
    Some((failure, process))
}

/// Where no process has failed, the failure is put down to the command itself, which ends last.
fn successful_command(run: &Run) -> Option<(Failure, &Process)> {
    let command = run.processes.last()?;
    let failure = Failure { tool: command.name().to_owned(), exit_code: Some(0), ..Failure::default() };
    Some((failure, command))
}

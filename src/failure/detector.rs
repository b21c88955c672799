//! What counts as a failure, as the user's options define it.

use serde::{Deserialize, Serialize};

use super::catalogue::Pattern;
use super::messages::{errors, normalise, without_echoes};
use super::testimony::Cause;
use super::{Failure, Signature};
use crate::process::{Process, Run, Watchdog};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Detector {
    /// What the catalogue lists.
    #[default]
    Catalogue,
    /// That, or an ordinary error. Once one is pinned, it need not be the first.
    Error(Option<String>),
    Message(Pattern),
    Threshold(Watchdog),
    /// The command exits 0.
    Success,
}

impl Detector {
    pub fn read<'a>(&self, run: &'a Run) -> Option<(Failure, &'a Process)> {
        let chosen = |name| Some(Cause::Signature(name));
        let of_root = || {
            let root = run.processes.last()?;
            Some((Failure { tool: root.name().to_owned(), exit_code: Some(0), ..Failure::default() }, root))
        };
        match self {
            Self::Catalogue | Self::Threshold(_) => Failure::of(run),
            Self::Error(pinned) => {
                let (failure, process) = Failure::of(run)?;
                if failure.signal.is_some() || Signature::of(&failure).is_some() {
                    return Some((failure, process));
                }
                let errors = errors(&run.output);
                let message = pinned.as_ref().filter(|it| errors.contains(it)).or(errors.first()).cloned();
                Some((
                    Failure { cause: message.as_ref().and(chosen("compile-error")), message, ..failure },
                    process,
                ))
            }
            Self::Message(pattern) => {
                let said = without_echoes(&run.output);
                // nvcc's trace is there only because offrepro asks for it.
                let mut lines =
                    said.lines().filter(|line| !line.starts_with("#$ ") && !line.starts_with("# --"));
                let found = lines.find_map(|line| pattern.0.find(line))?;
                let (failure, process) = Failure::of(run).or_else(of_root)?;
                let failure = Failure {
                    message: Some(normalise(found.as_str(), false)),
                    pattern: Some(pattern.0.as_str().to_owned()),
                    cause: failure.cause.or(chosen("message")),
                    ..failure
                };
                Some((failure, process))
            }
            Self::Success => {
                let (failure, root) = of_root().filter(|_| run.succeeded())?;
                Some((Failure { cause: chosen("test"), ..failure }, root))
            }
        }
    }

    /// The detector for the runs that follow the one which showed `failure`.
    pub fn pinned_to(&self, failure: &Failure) -> Self {
        match self {
            Self::Error(_) => Self::Error(failure.message.clone()),
            Self::Threshold(watchdog) => {
                Self::Threshold(Watchdog { tool: Some(failure.tool.clone()), ..watchdog.clone() })
            }
            other => other.clone(),
        }
    }

    pub fn watchdog(&self) -> Option<Watchdog> {
        if let Self::Threshold(watchdog) = self { Some(watchdog.clone()) } else { None }
    }

    /// Whether the failure may be a mere diagnostic, on which warning options then bear.
    pub fn reads_diagnostics(&self) -> bool {
        matches!(self, Self::Error(_) | Self::Message(_))
    }
}

//! `manifest.json`. A released version of it must open in every later release.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Findings;
use crate::driver::driver_of;
use crate::failure::{Failure, ParsedOutput, portable_parts};
use crate::problem::Problem;
use crate::process::{Ending, Run};

pub const FORMAT_VERSION: u32 = 1;
pub const FILE_NAME: &str = "manifest.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u32,
    pub offrepro_version: String,
    pub signature: String,
    pub failure: Failure,
    #[serde(default)]
    pub signs: Signs,
    pub completion: Completion,
    /// Whether the sources are preprocessed text that no person would write.
    #[serde(default)]
    pub is_raw: bool,
    /// Whether `repro.sh` showed the failure from a clean folder.
    pub proved: bool,
    /// Run in order in a copy of `src/`; the last one fails.
    pub commands: Vec<Vec<String>>,
    /// Run in a copy of `stage/`.
    pub stage_command: Option<Vec<String>>,
    /// A command that accepted the sources, with its programs named without their folders.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passes_with: Option<String>,
    /// The driver first.
    pub tools: Vec<Tool>,
    pub host: Host,
    pub sizes: Sizes,
    pub seconds: f64,
    pub queries: u64,
    #[serde(flatten)]
    pub findings: Findings,
    /// The BLAKE3 hash of every other file, by its path in the bundle.
    pub files: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Completion {
    /// No pass can remove more.
    Reduced,
    /// The best result when the run was stopped, or so far.
    Partial,
    Preprocessed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub path: String,
    pub version: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// How `repro.sh`, which cannot watch processes, knows the failure.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Signs {
    /// The output holds each of these.
    pub phrases: Vec<String>,
    /// The status of a driver that hides the signal.
    pub status: Option<i32>,
}

impl Signs {
    /// `run` showed the failure, and `program` is what the bundle's last command starts.
    pub fn of(failure: &Failure, run: &Run, program: &str) -> Self {
        let message = failure.message.as_deref().filter(|_| failure.pattern.is_none());
        let mut phrases: Vec<String> =
            message.into_iter().flat_map(portable_parts).map(String::from).collect();
        let runs_tool = !matches!(driver_of(program).name(), "nvcc" | "tool") && failure.signal.is_some();
        if runs_tool && message.is_none() && run.output.contains(&failure.tool) {
            phrases.push(failure.tool.clone());
        }
        let status = match run.ending {
            Ending::Exited(status) if runs_tool && ParsedOutput::read(&run.output).signal.is_none() => {
                Some(status)
            }
            _ => None,
        };
        Self { phrases, status }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Host {
    pub os: String,
    pub cpu: String,
    /// `None` is unlimited.
    pub stack_limit_kib: Option<u64>,
    /// The one that nvcc uses, with its version.
    #[serde(default)]
    pub compiler: Option<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sizes {
    pub input_tokens: usize,
    pub tokens: usize,
}

impl Manifest {
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u32,
        }
        let damaged = |error: serde_json::Error| {
            Problem::unusable(
                format!("{FILE_NAME} is damaged: {error}"),
                "get the bundle again from whoever made it",
            )
        };
        let Versioned { format_version } = serde_json::from_slice(bytes).map_err(damaged)?;
        if format_version > FORMAT_VERSION {
            return Err(Problem::unusable(
                format!(
                    "the bundle has format version {format_version}, and this offrepro reads up to {FORMAT_VERSION}"
                ),
                "upgrade offrepro, or run the bundle's repro.sh",
            ));
        }
        serde_json::from_slice(bytes).map_err(damaged)
    }
}

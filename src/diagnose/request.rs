//! What the user asks offrepro to look at.

use std::path::PathBuf;
use std::time::Duration;

use crate::case::Sanitizer;
use crate::failure::{Detector, Signature};
use crate::intake::{Build, ScriptBuild};

pub struct DiagnoseRequest {
    pub build: Requested,
    /// The kind of failure that the user expects, if they said.
    pub signature: Option<&'static Signature>,
    pub detector: Detector,
    /// A shell command that must keep accepting the source.
    pub passes_with: Option<String>,
    pub jobs: usize,
    /// How often a build that is clean is run, if the user said.
    pub tries: Option<usize>,
}

pub enum Requested {
    Commands(Box<Build>),
    Script(ScriptBuild),
    /// A build that succeeds, and makes a program whose result is wrong.
    Program(Box<Build>, RunRequest),
}

/// What `--run` and the options that go with it say.
pub struct RunRequest {
    /// A shell command that runs the program.
    pub line: String,
    pub right_with: Option<String>,
    pub tolerance: f64,
    /// The files and folders that the run reads, besides those that `line` names.
    pub inputs: Vec<PathBuf>,
    /// A run that takes longer counts as hanging.
    pub timeout: Duration,
    pub skipped_checks: Vec<Sanitizer>,
}

impl Requested {
    /// The file after which the output folder is named.
    pub fn main_file(&self) -> PathBuf {
        match self {
            Self::Commands(build) | Self::Program(build, _) => build.source.clone(),
            Self::Script(script) => script.path(),
        }
    }
}

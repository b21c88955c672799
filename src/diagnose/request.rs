//! What the user asks offrepro to look at.

use std::path::PathBuf;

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
}

impl Requested {
    /// The file after which the output folder is named.
    pub fn main_file(&self) -> PathBuf {
        match self {
            Self::Commands(build) => build.source.clone(),
            Self::Script(script) => script.path(),
        }
    }
}

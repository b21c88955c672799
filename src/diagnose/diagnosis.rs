//! What the first run of the user's build showed.

use std::path::Path;
use std::sync::Arc;

use tempfile::TempDir;

use crate::case::{Expectation, FailureId, MustPass, SourceBuild, StepLimits, WrongResult};
use crate::driver::{Command, Evidence, FirstRun, LinkEvidence, Source};
use crate::failure::{self, Detector, Failure, Signature};
use crate::intake::{CommandSource, Provenance, ScriptBuild};
use crate::oracle::Odds;
use crate::process::{Process, Run};
use crate::text;

pub struct Diagnosis {
    pub build: FailingBuild,
    pub command_source: CommandSource,
    /// The version of Triton, if the build shows that it has used one.
    pub triton_version: Option<String>,
    pub signature: &'static Signature,
    pub failure: Failure,
    pub detector: Detector,
    pub must_pass: Option<MustPass>,
    /// What `--run` has shown. Then nothing has failed, and `run` and `process` only stand for the build.
    pub wrong_result: Option<WrongResult>,
    /// How many runs it took for the failure to show. This is empty if the first one did.
    pub odds: Odds,
    /// The process that failed.
    pub process: Process,
    pub run: Run,
    /// Holds what the run wrote, such as the preprocessed text.
    pub temporaries: TempDir,
}

pub enum FailingBuild {
    /// A command that fails on one source.
    Compile(Arc<SourceBuild>),
    /// A link, which fails on its inputs together.
    Link(Box<LinkBuild>),
    /// The script of `--test`, which exits 0 on one source.
    Script(ScriptBuild),
}

pub struct LinkBuild {
    pub command: Command,
    /// Says which step of the build made each input.
    pub provenance: Provenance,
    /// Holds the inputs that were missing, and that offrepro built itself.
    pub _built_inputs: Option<TempDir>,
}

impl FailingBuild {
    /// Returns `None` for a script, since nothing says which commands that runs.
    pub fn command(&self) -> Option<&Command> {
        match self {
            Self::Compile(build) => Some(&build.command),
            Self::Link(link) => Some(&link.command),
            Self::Script(_) => None,
        }
    }

    /// Returns `None` for a link.
    pub fn source(&self) -> Option<&Source> {
        match self {
            Self::Compile(build) => Some(&build.source),
            Self::Link(_) => None,
            Self::Script(script) => Some(&script.source),
        }
    }

    /// The program and its arguments.
    pub fn words(&self) -> Vec<String> {
        match self.command() {
            Some(command) => command.words(),
            None => vec![text::from_os(self.program())],
        }
    }

    fn program(&self) -> &Path {
        match self {
            Self::Compile(build) => &build.command.program,
            Self::Link(link) => &link.command.program,
            Self::Script(script) => &script.program,
        }
    }
}

impl Diagnosis {
    /// What a test case must do to show this failure.
    pub fn expectation(&self) -> Expectation {
        if let FailingBuild::Script(_) = self.build {
            return Expectation::Succeeds;
        }
        let mut id = FailureId::new(self.failure.clone(), self.detector.clone());
        id.allowed_errors = failure::errors(&self.run.output).into_iter().collect();
        id.max_demand = failure::Demand::most_bytes_in(&self.run.output);
        Expectation::fails(id)
    }

    pub fn step_limits(&self) -> StepLimits {
        StepLimits::after(self.run.elapsed).with_room_for(&self.failure)
    }

    /// What a driver needs in order to propose its approaches to the failing source.
    pub fn evidence<'a>(&'a self, build: &'a SourceBuild) -> Evidence<'a> {
        Evidence { command: &build.command, source: &build.source, first: self.first_run(), product: None }
    }

    /// The same for a command that fails when it links.
    pub fn link_evidence<'a>(&'a self, command: &'a Command) -> LinkEvidence<'a> {
        LinkEvidence { command, first: self.first_run() }
    }

    fn first_run(&self) -> FirstRun<'_> {
        FirstRun {
            failure: &self.failure,
            run: &self.run,
            process: &self.process,
            reads_diagnostics: self.detector.reads_diagnostics(),
        }
    }
}

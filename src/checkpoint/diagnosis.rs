//! `diagnosis.json`: what the first run showed. Its shape is the same in versions 1 and 2.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::fingerprint::Fingerprint;
use super::parts::{
    Command, CommandSource, Detector, Failure, FixedFile, Odds, Path, Process, Run, SCRIPT_DRIVER, Source,
    Unreadable,
};
use crate::case::SourceBuild;
use crate::diagnose::{Diagnosis, FailingBuild, LinkBuild};
use crate::intake::{Provenance, ScriptBuild};
use crate::{driver, failure, process};

#[derive(Serialize, Deserialize)]
pub struct StoredDiagnosis {
    pub toolchain: Fingerprint,
    /// For a test script, only its path and the user's folder are filled in.
    pub command: Command,
    /// Version 1 kept the contents of a test script here. Version 2 has them in the case.
    #[serde(default, skip_serializing)]
    pub script: Option<FixedFile>,
    origin: CommandSource,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    triton_version: Option<String>,
    /// This is `None` for a link.
    pub source: Option<Source>,
    signature: String,
    failure: Failure,
    detector: Detector,
    odds: Odds,
    process: Process,
    run: Run,
}

impl StoredDiagnosis {
    pub fn new(diagnosis: &Diagnosis, toolchain: Fingerprint) -> Self {
        let command = match &diagnosis.build {
            FailingBuild::Compile(build) => (&build.command).into(),
            FailingBuild::Link(link) => (&link.command).into(),
            FailingBuild::Script(script) => Command {
                driver: SCRIPT_DRIVER.to_owned(),
                program: Path(script.program.clone()),
                directory: Path(script.directory.clone()),
                ..Command::default()
            },
        };
        Self {
            toolchain,
            command,
            script: None,
            origin: (&diagnosis.command_source).into(),
            triton_version: diagnosis.triton_version.clone(),
            source: diagnosis.build.source().map(Into::into),
            signature: diagnosis.signature.name.clone(),
            failure: (&diagnosis.failure).into(),
            detector: (&diagnosis.detector).into(),
            odds: diagnosis.odds.into(),
            process: (&diagnosis.process).into(),
            run: (&diagnosis.run).into(),
        }
    }

    /// What the first run wrote is gone, so `temporaries` is an empty folder.
    pub fn restore(self, temporaries: TempDir) -> Result<Diagnosis, Unreadable> {
        let build = match self.source.map(driver::Source::from) {
            Some(source) if self.command.driver == SCRIPT_DRIVER => FailingBuild::Script(ScriptBuild {
                program: self.command.program.0,
                directory: self.command.directory.0,
                source,
            }),
            Some(source) => {
                FailingBuild::Compile(Arc::new(SourceBuild { command: self.command.try_into()?, source }))
            }
            None => FailingBuild::Link(Box::new(LinkBuild {
                command: self.command.try_into()?,
                provenance: Provenance::default(),
                _built_inputs: None,
            })),
        };
        let detector = failure::Detector::try_from(self.detector)?;
        let run = process::Run::from(self.run);
        let mut failure = failure::Failure::from(self.failure);
        failure.cause = detector.read(&run).and_then(|(seen, _)| seen.cause);
        Ok(Diagnosis {
            build,
            command_source: self.origin.into(),
            triton_version: self.triton_version,
            signature: failure::Signature::named(&self.signature)
                .map_err(|problem| Unreadable(problem.what))?,
            failure,
            detector,
            // The saved case has this step.
            must_pass: None,
            wrong_result: None,
            odds: self.odds.into(),
            process: self.process.into(),
            run,
            temporaries,
        })
    }
}

//! A reduction's progress, in a form that needs none of the user's files.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use ustr::{Ustr, UstrSet};

use super::Fingerprint;
use crate::driver::{Command, Source};
use crate::failure::{Detector, Failure, Signature};
use crate::intake::{CommandSource, Provenance};
use crate::lang::{Packed, Token, Zone};
use crate::oracle::{Companion, FailureId, Odds};
use crate::pipeline::diagnose::Diagnosis;
use crate::pipeline::link::SavedProject;
use crate::pipeline::session::Session;
use crate::pipeline::setup::Setup;
use crate::process::{Process, Run};

#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    pub best: Best,
    /// By the stem of each source.
    pub input_tokens: BTreeMap<String, usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Best {
    Unit(Box<SavedUnit>, Stage),
    Link(Box<SavedProject>),
}

impl Best {
    pub fn size(&self) -> usize {
        match self {
            Self::Unit(unit, _) => unit.size(),
            Self::Link(project) => project.size(),
        }
    }

    pub fn pinned(&mut self) -> &mut FailureId {
        match self {
            Self::Unit(unit, _) => &mut unit.setup.pinned,
            Self::Link(project) => &mut project.pinned,
        }
    }
}

/// How far a unit has come.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// It has not been tested alone yet. Carries what ptxas failed on.
    Loaded(Option<String>),
    Searching,
    Searched,
}

#[derive(Serialize, Deserialize)]
pub struct SavedUnit {
    tokens: Packed,
    /// For each of the user's files, the position of a token and its line.
    lines: BTreeMap<Ustr, Vec<(usize, usize)>>,
    pub setup: Setup,
    /// The prelude's names, once they are known.
    pub reserved: Option<UstrSet>,
}

impl SavedUnit {
    pub fn new(tokens: &[Token], setup: &Setup, reserved: Option<&UstrSet>, session: &Session) -> Self {
        let (mut lines, origins) = (BTreeMap::<_, Vec<_>>::new(), session.origins.borrow());
        for (at, token) in tokens.iter().enumerate().filter(|(_, it)| it.zone == Zone::Own) {
            origins
                .places(token)
                .into_iter()
                .for_each(|(file, line)| lines.entry(file).or_default().push((at, line)));
        }
        Self { tokens: Packed::of(tokens), lines, setup: setup.clone(), reserved: reserved.cloned() }
    }

    pub fn size(&self) -> usize {
        self.tokens.size()
    }

    pub fn tokens(&self, session: &Session) -> Vec<Token> {
        let (tokens, mut origins) = (self.tokens.tokens(), session.origins.borrow_mut());
        for (&file, places) in &self.lines {
            places.iter().for_each(|&(at, line)| {
                tokens.get(at).into_iter().for_each(|it| origins.record(it, (file, line)))
            });
        }
        tokens
    }
}

#[derive(Serialize, Deserialize)]
pub struct SavedDiagnosis {
    pub toolchain: Fingerprint,
    command: Command,
    /// That of `--test`.
    #[serde(default)]
    script: Option<Companion>,
    origin: CommandSource,
    source: Option<Source>,
    signature: String,
    failure: Failure,
    detector: Detector,
    odds: Odds,
    process: Process,
    run: Run,
}

impl SavedDiagnosis {
    pub fn new(diagnosis: &Diagnosis, toolchain: Fingerprint) -> Self {
        Self {
            toolchain,
            command: diagnosis.command.clone(),
            script: diagnosis
                .command
                .is_script()
                .then(|| Companion::under_own_name(&diagnosis.command.program).ok())
                .flatten(),
            origin: diagnosis.origin.clone(),
            source: diagnosis.source.clone(),
            signature: diagnosis.signature.name.clone(),
            failure: diagnosis.failure.clone(),
            detector: diagnosis.detector.clone(),
            odds: diagnosis.odds,
            process: diagnosis.process.clone(),
            run: diagnosis.run.clone(),
        }
    }

    pub fn restored(self, session: &Session) -> Result<Diagnosis> {
        let Self {
            mut command,
            script,
            origin,
            source,
            signature,
            failure,
            detector,
            odds,
            process,
            run,
            ..
        } = self;
        let temporaries = session.scratch.folder()?;
        if let Some(script) =
            script.filter(|it| std::fs::read(&command.program).ok().as_deref() != Some(&it.contents))
        {
            command.program = temporaries.path().join("test");
            script.write(&command.program)?;
        }
        Ok(Diagnosis {
            signature: Signature::named(&signature)?,
            // The cause points into the catalogue, so it is read again.
            failure: Failure { cause: detector.read(&run).and_then(|(seen, _)| seen.cause), ..failure },
            provenance: Provenance::default(),
            // Each set-up has its own copy.
            control: None,
            temporaries,
            built: None,
            command,
            origin,
            source,
            detector,
            odds,
            process,
            run,
        })
    }
}

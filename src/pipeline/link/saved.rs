//! The reproducer of a link as a checkpoint holds it.

use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::members::{Compiled, Member, Origin};
use super::project::Project;
use crate::driver::{Command, Product, Recipe, Source};
use crate::lang::{Token, print};
use crate::oracle::{Companion, FailureId};
use crate::pipeline::diagnose::{Diagnosis, SourceBuild};
use crate::pipeline::load::gathered;
use crate::pipeline::package::COPY_STEM;
use crate::pipeline::reducer::Reducer;
use crate::pipeline::session::Session;
use crate::pipeline::state::SavedUnit;
use crate::text;

#[derive(Serialize, Deserialize)]
pub struct SavedProject {
    members: Vec<SavedMember>,
    link: Recipe,
    pub pinned: FailureId,
    product: Product,
}

#[derive(Serialize, Deserialize)]
struct SavedMember {
    word: String,
    name: String,
    archive: Option<String>,
    contents: Contents,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Contents {
    Binary(Companion),
    Source { command: Command, source: Source, unit: Box<SavedUnit>, is_raw: bool, is_settled: bool },
}

impl SavedProject {
    pub fn new(project: &Project, session: &Session) -> Result<Self> {
        let saved = |member: &Member| {
            let contents = match &member.unit {
                None => Contents::Binary(Companion::read(member.name.clone(), &member.product)?),
                Some(Compiled { origin, setup, tokens, is_raw, reserved, is_settled }) => Contents::Source {
                    command: origin.command.clone(),
                    source: origin.source.clone(),
                    unit: Box::new(SavedUnit::new(tokens, setup, reserved.as_deref(), session)),
                    is_raw: *is_raw,
                    is_settled: *is_settled,
                },
            };
            let Member { word, name, archive, .. } = member.clone();
            Ok(SavedMember { word, name, archive, contents })
        };
        Ok(Self {
            members: project.members.iter().map(saved).collect::<Result<_>>()?,
            link: project.link.clone(),
            pinned: project.pinned.clone(),
            product: project.product,
        })
    }

    pub fn size(&self) -> usize {
        let size = |member: &SavedMember| {
            if let Contents::Source { unit, .. } = &member.contents { unit.size() } else { 0 }
        };
        self.members.iter().map(size).sum()
    }

    /// Binaries, and copies of the sources that have changed, go to `folder`.
    pub fn restored(
        self,
        diagnosis: &Diagnosis,
        folder: &std::path::Path,
        reducer: &Reducer,
    ) -> Result<Project> {
        let (Self { members, link, mut pinned, product }, session) = (self, reducer.session);
        pinned.failure.cause = diagnosis.failure.cause;
        let mut project = Project { members: Vec::new(), link, pinned, product };
        for (index, SavedMember { word, name, archive, contents }) in members.into_iter().enumerate() {
            let mut member =
                Member { product: folder.join(&name), word, name, archive, _folder: None, unit: None };
            match contents {
                Contents::Binary(binary) => binary.write(&member.product)?,
                Contents::Source { mut command, mut source, unit, is_raw, is_settled } => {
                    let tokens = unit.tokens(session);
                    let spelled = |tokens: &[Token]| print(tokens, source.dialect.spelling()).text;
                    let (text, subject) =
                        (spelled(&tokens), SourceBuild { command: &command, source: &source, diagnosis });
                    if !gathered(subject, session).is_ok_and(|it| spelled(&it.tokens) == text) {
                        let copy = format!("{COPY_STEM}{index}.{}", source.own_suffix());
                        std::fs::write(folder.join(text::to_path(&copy)), text::encode(&text))?;
                        command = command.with_source(&source, &copy).without_forced_includes();
                        (command.directory, source.name) = (folder.to_owned(), copy);
                    }
                    let approaches = diagnosis.link_evidence().for_unit(&command, &source, product);
                    let (origin, setup) = (
                        Arc::new(Origin { command, source, approaches }),
                        project.detached(unit.setup, &member),
                    );
                    member.unit = Some(Compiled {
                        origin,
                        setup,
                        tokens,
                        is_raw,
                        reserved: unit.reserved.map(Arc::new),
                        is_settled,
                    });
                }
            }
            project.members.push(member);
        }
        ensure!(
            project.compile(reducer)? && project.shows(reducer),
            "the saved result does not show the failure here"
        );
        Ok(project)
    }
}

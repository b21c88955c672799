//! One input of the reproducer's link: a source with its way to an object, or a binary.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use tempfile::TempDir;
use ustr::UstrSet;

use super::symbols::{Definitions, missing_name};
use crate::bundle::File;
use crate::driver::{Approach, Command, Source};
use crate::failure::Failure;
use crate::lang::{Token, Zone, print};
use crate::pipeline::session::Session;
use crate::pipeline::setup::Setup;
use crate::text;

#[derive(Clone)]
pub struct Member {
    /// The word of the user's link that brings it in.
    pub word: String,
    /// What the link reads, by its name in the bundle and by its place now.
    pub name: String,
    pub product: PathBuf,
    /// Holds the product, unless that is the user's own file.
    pub _folder: Option<Arc<TempDir>>,
    pub archive: Option<String>,
    pub unit: Option<Compiled>,
}

#[derive(Clone)]
pub struct Compiled {
    pub origin: Arc<Origin>,
    /// Stops at the product: the link is not among its steps.
    pub setup: Setup,
    pub tokens: Vec<Token>,
    pub is_raw: bool,
    /// The prelude's names, once the unit has been reduced.
    pub reserved: Option<Arc<UstrSet>>,
    /// Whether no search could take more from it, as the others now are.
    pub is_settled: bool,
}

pub struct Origin {
    pub command: Command,
    pub source: Source,
    pub approaches: Vec<Approach>,
}

impl Member {
    /// The same member made from other text; `None` if that does not compile.
    pub fn with_unit(&self, unit: Compiled, session: &Session) -> Result<Option<Self>> {
        let folder = unit.compile(session)()?;
        Ok(folder.map(|folder| self.with_product(unit, folder)))
    }

    pub fn with_product(&self, unit: Compiled, folder: TempDir) -> Self {
        Self {
            product: folder.path().join(&self.name),
            _folder: Some(Arc::new(folder)),
            unit: Some(unit),
            ..self.clone()
        }
    }

    pub fn file(&self) -> File {
        match &self.unit {
            Some(unit) => unit.setup.file(&unit.tokens, unit.is_raw),
            None => File { name: self.name.clone(), text: text::read(&self.product).unwrap_or_default() },
        }
    }

    /// What its source, as the user wrote it, defines of the symbol that the link misses.
    pub fn definitions(&self, failure: &Failure) -> Option<Definitions> {
        let Origin { command, source, .. } = &*self.unit.as_ref()?.origin;
        Definitions::of(missing_name(failure)?, command, source)
    }

    pub fn size(&self) -> usize {
        self.unit.iter().flat_map(|unit| &unit.tokens).filter(|it| it.zone != Zone::Prelude).count()
    }
}

impl Compiled {
    /// A job for any thread, which gives the folder that holds the product.
    pub fn compile<'a>(
        &self,
        session: &'a Session,
    ) -> impl FnOnce() -> std::io::Result<Option<TempDir>> + Send + use<'a> {
        let oracle = if self.is_raw { self.setup.raw(session) } else { self.setup.plain(session) };
        let text = print(&self.tokens, oracle.input.spelling).text;
        move || oracle.build(&text, &Default::default())
    }
}

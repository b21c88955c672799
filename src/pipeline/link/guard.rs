//! Looks at a unit's product before the link, for what an edit has made go missing.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use ustr::Ustr;

use super::symbols::{self, Definitions};
use crate::driver::Dialect;
use crate::lang::ptx::Symbol;
use crate::text;

#[derive(Clone, Serialize, Deserialize)]
pub struct LinkGuard {
    /// The cubins of the link, as seen from a candidate's folder.
    pub(super) device_code: Vec<String>,
    /// The symbols that were unresolved before.
    pub(super) allowed: FxHashSet<String>,
    pub(super) defined: Option<Definitions>,
    /// That of the candidate's source.
    pub(super) stem: String,
}

impl LinkGuard {
    pub fn missing_in(&self, folder: &Path) -> Vec<Option<Ustr>> {
        let products: Vec<PathBuf> =
            self.device_code.iter().map(|it| folder.join(text::to_path(it))).collect();
        let new = &symbols::unresolved(products.iter().map(PathBuf::as_path)) - &self.allowed;
        let files = folder.read_dir().into_iter().flatten().flatten().map(|it| it.path());
        let mut sources = files.filter(|it| {
            it.file_stem().is_some_and(|it| *it == *self.stem)
                && Dialect::of_file(&text::from_os(it)).is_some()
        });
        let lost = self
            .defined
            .as_ref()
            .filter(|defined| !sources.any(|it| text::read(&it).is_ok_and(|it| defined.are_kept_in(&it))));
        new.iter().map(|it| Symbol::new(it).own_name()).chain(lost.map(|it| Some(it.name))).collect()
    }
}

//! Keeps the reduction of a link from making an undefined reference of its own.

use std::path::{Path, PathBuf};

use object::{Object, ObjectSymbol};
use rustc_hash::FxHashSet;

use super::verdict::CompileError;
use crate::case::Definitions;
use crate::lang::ptx::Symbol;

/// Looks at a candidate's object before it is linked.
pub struct LinkGuard {
    /// The cubins of the link, as seen from a candidate's folder. nvlink may crash before it reports
    /// an undefined symbol, so their symbols are read here.
    pub device_code: Vec<PathBuf>,
    /// The symbols that were unresolved before any edit.
    pub allowed: FxHashSet<String>,
    pub definitions: Option<Definitions>,
}

impl LinkGuard {
    /// Returns one error for each definition that an edit has removed although the link needs it.
    pub fn errors(&self, candidate: &str, folder: &Path) -> Vec<CompileError> {
        let cubins: Vec<PathBuf> = self.device_code.iter().map(|path| folder.join(path)).collect();
        let unresolved = unresolved_symbols(cubins.iter().map(PathBuf::as_path));
        let mut errors = Vec::new();
        for symbol in unresolved.difference(&self.allowed) {
            errors.push(CompileError::undefined(Symbol::new(symbol).own_name()));
        }
        if let Some(definitions) = &self.definitions
            && !definitions.are_kept_in(candidate)
        {
            errors.push(CompileError::undefined(Some(definitions.name)));
        }
        errors
    }
}

/// The symbols that some of the objects use and none of them defines.
pub fn unresolved_symbols<'a>(objects: impl IntoIterator<Item = &'a Path>) -> FxHashSet<String> {
    let mut used = FxHashSet::default();
    let mut defined = FxHashSet::default();
    for path in objects {
        let Ok(bytes) = std::fs::read(path) else { continue };
        let Ok(file) = object::File::parse(&*bytes) else { continue };
        for symbol in file.symbols().filter(ObjectSymbol::is_global) {
            let Ok(name) = symbol.name() else { continue };
            if symbol.is_undefined() {
                used.insert(name.to_owned());
            } else {
                defined.insert(name.to_owned());
            }
        }
    }
    &used - &defined
}

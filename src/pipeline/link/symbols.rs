//! Keeps the reduction from making an undefined reference of its own.

use std::path::Path;

use object::{Object, ObjectSymbol};
use rustc_hash::FxHashSet;
use ustr::Ustr;

use crate::failure::Failure;
use crate::lang::cpp::Form;
use crate::lang::ptx::Symbol;
use crate::lang::{Language, Unit, tokens};
use crate::text;

/// The symbols that some of the files use and none defines. A linker that crashes may never name them.
pub fn unresolved<'a>(files: impl IntoIterator<Item = &'a Path>) -> FxHashSet<String> {
    let (mut used, mut defined) = (FxHashSet::default(), FxHashSet::default());
    for bytes in files.into_iter().filter_map(|path| std::fs::read(path).ok()) {
        let Ok(file) = object::File::parse(&*bytes) else { continue };
        for symbol in file.symbols().filter(ObjectSymbol::is_global) {
            let name = symbol.name().ok().map(String::from);
            if symbol.is_undefined() { used.extend(name) } else { defined.extend(name) }
        }
    }
    &used - &defined
}

/// The name, without scopes and parameters, of the symbol that the link misses.
pub fn missing_name(failure: &Failure) -> Option<Ustr> {
    Symbol::new(failure.missing_symbol()?).own_name()
}

/// Whether a source defines a function or variable of this name. If the link fails to find it all
/// the same, that is the bug, and the definition must stay.
pub fn defines(source: &Path, name: Ustr) -> bool {
    let contents = text::read(source).ok().filter(|it| it.contains(name.as_str()));
    contents.is_some_and(|it| {
        let unit = Unit::new(tokens(&it), Language::Cpp);
        unit.declarations_of(name).any(|it| match it.form {
            Form::Function => it.body.is_some(),
            Form::Variable => !it.says(&unit, "extern") || it.equals.is_some(),
            _ => false,
        })
    })
}

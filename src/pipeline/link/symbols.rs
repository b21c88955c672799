//! Keeps the reduction from making an undefined reference of its own.

use std::path::Path;

use object::{Object, ObjectSymbol};
use regex::Regex;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use ustr::Ustr;

use crate::driver::{Command, Source};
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

/// What makes a definition the one that another unit refers to, besides its name.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Shape {
    is_for_device: bool,
    parameters: usize,
}

/// A source's definitions of one name. If the link fails to find them all the same, that is the bug,
/// and they must stay.
#[derive(Clone, Serialize, Deserialize)]
pub struct Definitions {
    pub name: Ustr,
    language: Language,
    shapes: Vec<Shape>,
}

impl Definitions {
    /// `None` if the source has none.
    pub fn of(name: Ustr, command: &Command, source: &Source) -> Option<Self> {
        let language = source.dialect.language();
        let shapes = shapes(&text::read(&command.path_of(&source.name)).ok()?, language, name);
        (!shapes.is_empty()).then_some(Self { name, language, shapes })
    }

    pub fn are_kept_in(&self, contents: &str) -> bool {
        let kept = shapes(contents, self.language, self.name);
        // A macro may hide `__device__` in the source, so it can be gained.
        self.shapes.iter().all(|old| {
            kept.iter().any(|new| new.parameters == old.parameters && new.is_for_device >= old.is_for_device)
        })
    }
}

fn shapes(contents: &str, language: Language, name: Ustr) -> Vec<Shape> {
    if language == Language::Fortran {
        let own = name.rsplit("_MOD_").next().unwrap_or(&name);
        let own = regex::escape(own.strip_suffix('_').unwrap_or(own));
        let header = Regex::new(&format!(r"(?im)^[^!\n]*\b(?:subroutine|function)[ \t]+{own}\b"));
        return Vec::from_iter(header.is_ok_and(|it| it.is_match(contents)).then(Shape::default));
    }
    if !contents.contains(name.as_str()) {
        return Vec::new();
    }
    let unit = Unit::new(tokens(contents), Language::Cpp);
    let defined = unit.declarations_of(name).filter(|it| match it.form {
        Form::Function => it.body.is_some(),
        Form::Variable => !it.says(&unit, "extern") || it.equals.is_some(),
        _ => false,
    });
    defined
        .map(|it| {
            let mut head = (it.span.start..it.span.end).map(|at| unit.text(at)).take_while(|&it| it != name);
            Shape {
                is_for_device: head.any(|word| word.trim_matches('_') == "device"),
                parameters: it.parameters.map_or(0, |open| count_parameters(&unit, open)),
            }
        })
        .collect()
}

fn count_parameters(unit: &Unit, open: usize) -> usize {
    let (mut depth, mut count) = (0, 0);
    for token in &unit.tokens[open..] {
        match token.text.as_str() {
            "(" | "[" | "{" | "<" => depth += 1,
            ")" if depth <= 1 => break,
            ")" | "]" | "}" | ">" => depth -= 1,
            ">>" => depth -= 2,
            "," if depth == 1 => count += 1,
            "void" => {}
            _ => count = count.max(1),
        }
    }
    count
}

//! Builds the joined unit, and finds the declarations of a source that an earlier source had too.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};

use super::outer::{Outer, outer_declarations, spans_of};
use super::sources::JoinedSources;
use crate::case::{FileId, TestCase, Uses};
use crate::lang::cpp::{Form, pragmas};
use crate::lang::{Edit, Language, Span, Token, TokenId, Unit, apply};

/// A hash that a declaration shares with its copies in other sources.
type CopyKey = u64;

/// Takes the sources one by one, so that their headers need not all be in memory at once.
pub struct Joiner {
    joined: JoinedSources,
    tokens: Vec<Token>,
    /// For each declaration that has been met, its index into the owners.
    first_copies: FxHashMap<CopyKey, usize>,
}

impl Joiner {
    /// Joins sources of a case as they are now. They must be in one language.
    pub fn join(case: &TestCase, files: &[FileId]) -> (JoinedSources, Unit) {
        let mut joiner = Self::new(case.source(files[0]).unit.language);
        for file in Uses::among(case, files).providers_first(case) {
            joiner.add(file, &case.source(file).unit);
        }
        joiner.finish()
    }

    pub fn new(language: Language) -> Self {
        Self {
            joined: JoinedSources::empty(language),
            tokens: Vec::new(),
            first_copies: FxHashMap::default(),
        }
    }

    /// Appends what no earlier source had. A source should come after those that it uses, because a body can
    /// be inlined only below its definition.
    pub fn add(&mut self, file: FileId, unit: &Unit) {
        self.joined.files.push(file);
        let mut tokens = unit.tokens.clone();
        if unit.language == Language::Cpp {
            let removal = self.assign_declarations(file, unit, &mut tokens);
            tokens = apply(&tokens, [&removal]).tokens;
        } else {
            self.assign(file, &mut tokens, [0..unit.len(), 0..0]);
        }
        if let Some(first) = tokens.first_mut() {
            first.starts_line = true;
        }
        self.tokens.append(&mut tokens);
    }

    pub fn finish(self) -> (JoinedSources, Unit) {
        let unit = Unit::new(self.tokens, self.joined.language);
        (self.joined, unit)
    }

    /// Makes `file` an owner of each of its declarations, and returns the removal of those that are copies.
    fn assign_declarations(&mut self, file: FileId, unit: &Unit, tokens: &mut [Token]) -> Edit {
        let declarations = outer_declarations(unit);
        let keys = copy_keys(unit, &declarations);
        let mut is_copy: Vec<bool> = keys.iter().map(|key| self.first_copies.contains_key(key)).collect();
        // A namespace is opened again if it holds anything new.
        for (index, outer) in declarations.iter().enumerate().rev() {
            if let Some(scope) = outer.scope {
                is_copy[scope] &= is_copy[index];
            }
        }
        let mut removal = Edit::default();
        for (index, Outer { declaration, .. }) in declarations.iter().enumerate() {
            // Each source needs the first opening of a namespace too, which may be the one that says `inline`.
            if let Some(&first) = self.first_copies.get(&keys[index])
                && !self.joined.owners[first].contains(&file)
            {
                self.joined.owners[first].push(file);
            }
            if is_copy[index] {
                removal.remove(declaration.span.clone());
            } else {
                let owners = self.assign(file, tokens, spans_of(unit, declaration));
                self.first_copies.entry(keys[index]).or_insert(owners);
            }
        }
        removal
    }

    /// Makes `file` the first owner of some of its tokens, and returns their index into the owners.
    fn assign(&mut self, file: FileId, tokens: &mut [Token], spans: [Span; 2]) -> usize {
        let JoinedSources { owners, owners_of_token, .. } = &mut self.joined;
        let index = owners.len();
        owners.push(vec![file]);
        for at in spans.into_iter().flatten() {
            // Sources that were split from one unit share the identities of their namespaces' braces.
            if owners_of_token.contains_key(&tokens[at].id) {
                tokens[at].id = TokenId::fresh();
            }
            owners_of_token.insert(tokens[at].id, index);
        }
        index
    }
}

fn copy_keys(unit: &Unit, declarations: &[Outer]) -> Vec<CopyKey> {
    let mut keys: Vec<CopyKey> = Vec::new();
    for Outer { declaration, scope } in declarations {
        let mut hasher = FxHasher::default();
        scope.map(|scope| keys[scope]).hash(&mut hasher);
        unit.is_prelude(declaration.span.start).hash(&mut hasher);
        for at in spans_of(unit, declaration).into_iter().flatten() {
            unit.text(at).hash(&mut hasher);
        }
        keys.push(hasher.finish());
    }

    // A directive acts on the text beside it, so it is a copy only if that text is one too.
    let is_code = |index: &usize| declarations[*index].declaration.form != Form::Directive;
    let mut times_seen = FxHashMap::<CopyKey, usize>::default();
    let mut distinct_keys = Vec::new();
    for (index, Outer { declaration, .. }) in declarations.iter().enumerate() {
        let mut key = keys[index];
        if declaration.form == Form::Directive {
            let neighbour = if ends_something(unit.at(declaration.span.start)) {
                (0..index).rfind(is_code)
            } else {
                let is_inside_scope = |index: &usize| !declarations[*index].declaration.is_scope();
                (index..keys.len()).filter(is_code).find(is_inside_scope)
            };
            key = combined(key, neighbour.map(|neighbour| keys[neighbour]));
        }
        // What one source says twice, it keeps twice.
        if !declaration.is_scope() {
            let times = times_seen.entry(key).or_default();
            *times += 1;
            key = combined(key, *times);
        }
        distinct_keys.push(key);
    }
    distinct_keys
}

fn combined(key: CopyKey, more: impl Hash) -> CopyKey {
    let mut hasher = FxHasher::default();
    (key, more).hash(&mut hasher);
    hasher.finish()
}

/// Whether a directive ends the effect of an earlier one.
fn ends_something(directive: &str) -> bool {
    let mut words = directive.split(|character: char| !character.is_alphanumeric());
    pragmas::closes_region(directive) || words.any(|word| matches!(word, "pop" | "endif"))
}

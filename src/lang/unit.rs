//! A translation unit with all that is known of it.

use std::ops::Deref;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use ustr::{Ustr, UstrMap};

use super::cpp::{Declaration, DeclarationId, Names, Outline, Reach, Statement, statements};
use super::{Kind, Span, Syntax, Token, Zone};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Language {
    Cpp,
    Ptx,
    Fortran,
    Ir,
}

/// Each analysis is made on first use: most candidates need only some.
pub struct Unit {
    pub language: Language,
    pub outline: Outline,
    syntax: Syntax,
    size: usize,
    names: OnceLock<Names>,
    reach: OnceLock<Reach>,
    statements: OnceLock<Vec<Statement>>,
    occurrences: OnceLock<UstrMap<Vec<usize>>>,
    by_name: OnceLock<UstrMap<Vec<DeclarationId>>>,
}

impl Unit {
    pub fn new(tokens: Vec<Token>, language: Language) -> Self {
        let syntax = Syntax::new(tokens);
        let outline = match language {
            Language::Cpp => Outline::new(&syntax),
            _ => Outline::default(),
        };
        Self {
            language,
            outline,
            size: syntax.tokens.iter().filter(|token| token.zone != Zone::Prelude).count(),
            syntax,
            names: OnceLock::new(),
            reach: OnceLock::new(),
            statements: OnceLock::new(),
            occurrences: OnceLock::new(),
            by_name: OnceLock::new(),
        }
    }

    pub fn names(&self) -> &Names {
        self.names.get_or_init(|| Names::new(self))
    }

    pub fn reach(&self) -> &Reach {
        self.reach.get_or_init(|| Reach::new(self))
    }

    /// In source order, each before those that it holds.
    pub fn statements(&self) -> &[Statement] {
        self.statements.get_or_init(|| statements::parse(self))
    }

    /// The innermost statement around a position.
    pub fn statement_at(&self, at: usize) -> Option<&Statement> {
        let statements = self.statements();
        let mut index = statements.partition_point(|it| it.span.start <= at).checked_sub(1)?;
        while !statements[index].span.contains(&at) {
            index = statements[index].parent?;
        }
        Some(&statements[index])
    }

    /// The innermost declaration around a position.
    pub fn owner(&self, at: usize) -> Option<&Declaration> {
        self.outline.owner(at).map(|id| &self.outline.declarations[id])
    }

    pub fn parent(&self, declaration: &Declaration) -> Option<&Declaration> {
        declaration.parent.map(|id| &self.outline.declarations[id])
    }

    pub fn occurrences(&self, name: Ustr) -> &[usize] {
        let index = self.occurrences.get_or_init(|| {
            let mut index = UstrMap::<Vec<usize>>::default();
            for (at, token) in self.tokens.iter().enumerate().filter(|(_, it)| it.kind == Kind::Name) {
                index.entry(token.text).or_default().push(at);
            }
            index
        });
        index.get(&name).map_or(&[], Vec::as_slice)
    }

    pub fn occurrences_in(&self, name: Ustr, span: Span) -> &[usize] {
        let all = self.occurrences(name);
        let first = all.partition_point(|&at| at < span.start);
        &all[first..all.partition_point(|&at| at < span.end).max(first)]
    }

    /// The declarations, at any depth, whose name this is.
    pub fn declarations_of(&self, name: Ustr) -> impl ExactSizeIterator<Item = &Declaration> {
        let all = &self.outline.declarations;
        let index = self.by_name.get_or_init(|| {
            let mut index = UstrMap::<Vec<DeclarationId>>::default();
            for (id, declaration) in all.iter().enumerate() {
                if let Some(at) =
                    declaration.name.filter(|&at| self.is_name(at) && declaration.span.contains(&at))
                {
                    index.entry(self.text(at)).or_default().push(id);
                }
            }
            index
        });
        index.get(&name).map_or(&[][..], Vec::as_slice).iter().map(|&id| &all[id])
    }

    pub fn is_prelude(&self, at: usize) -> bool {
        self.tokens.get(at).is_some_and(|token| token.zone == Zone::Prelude)
    }

    /// The number of tokens that the reproducer would hold.
    pub fn size(&self) -> usize {
        self.size
    }
}

impl Deref for Unit {
    type Target = Syntax;

    fn deref(&self) -> &Syntax {
        &self.syntax
    }
}

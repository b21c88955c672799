//! A translation unit, with all that can be worked out about it.

use std::ops::Deref;
use std::sync::OnceLock;

use ustr::{Ustr, UstrMap};

use super::cpp::{Names, Outline, Parsed, Reach, Statement, statements};
use super::{Kind, Span, Syntax, Token, Zone};

/// The language of a text. `Cpp` covers C, CUDA and HIP too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Cpp,
    Ptx,
    Fortran,
    Ir,
}

/// The tokens of one source file and their analyses. It has the methods of `Parsed` and `Syntax` too.
///
/// Each analysis is made when it is first asked for, because most candidates need only some of them.
/// In languages other than C++, a unit has no declarations and no statements.
pub struct Unit {
    pub language: Language,
    parsed: Parsed,
    size: usize,
    names: OnceLock<Names>,
    reach: OnceLock<Reach>,
    statements: OnceLock<Vec<Statement>>,
    occurrences: OnceLock<UstrMap<Vec<usize>>>,
}

impl Unit {
    pub fn new(tokens: Vec<Token>, language: Language) -> Self {
        let size = tokens.iter().filter(|token| token.zone != Zone::Prelude).count();
        let syntax = Syntax::new(tokens);
        let outline = match language {
            Language::Cpp => Outline::new(&syntax),
            Language::Ptx | Language::Fortran | Language::Ir => Outline::default(),
        };
        Self {
            language,
            parsed: Parsed::new(syntax, outline),
            size,
            names: OnceLock::new(),
            reach: OnceLock::new(),
            statements: OnceLock::new(),
            occurrences: OnceLock::new(),
        }
    }

    /// The number of tokens that the reproducer would hold, which is all but the prelude's.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Which declarations each name can mean.
    pub fn names(&self) -> &Names {
        self.names.get_or_init(|| Names::new(self))
    }

    /// Why each declaration is there, and how much text each token keeps alive.
    pub fn reach(&self) -> &Reach {
        self.reach.get_or_init(|| Reach::new(self, self.names()))
    }

    /// All statements in source order. A statement comes before those that it holds.
    pub fn statements(&self) -> &[Statement] {
        self.statements.get_or_init(|| statements::parse(self))
    }

    /// The innermost statement around a position.
    pub fn statement_at(&self, at: usize) -> Option<&Statement> {
        let statements = self.statements();
        let started = statements.partition_point(|statement| statement.span.start <= at);
        let mut statement = statements[..started].last()?;
        while !statement.span.contains(&at) {
            statement = &statements[statement.parent?];
        }
        Some(statement)
    }

    /// The positions at which a name is spelled, in order.
    pub fn occurrences(&self, name: Ustr) -> &[usize] {
        let index = self.occurrences.get_or_init(|| positions_by_name(&self.tokens));
        index.get(&name).map_or(&[], Vec::as_slice)
    }

    /// The positions within a span at which a name is spelled, in order.
    pub fn occurrences_in(&self, name: Ustr, span: Span) -> &[usize] {
        let all = self.occurrences(name);
        let first = all.partition_point(|&at| at < span.start);
        let end = all.partition_point(|&at| at < span.end);
        &all[first..end.max(first)]
    }
}

impl Deref for Unit {
    type Target = Parsed;

    fn deref(&self) -> &Parsed {
        &self.parsed
    }
}

fn positions_by_name(tokens: &[Token]) -> UstrMap<Vec<usize>> {
    let mut index = UstrMap::<Vec<usize>>::default();
    for (at, token) in tokens.iter().enumerate() {
        if token.kind == Kind::Name {
            index.entry(token.text).or_default().push(at);
        }
    }
    index
}

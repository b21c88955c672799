//! What the tests of the search share: small units, and oracles that need no compiler.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::lang::{Language, Span, Token, Unit, tokens};
use crate::oracle::{Oracle, Verdict};
use crate::process::Cancel;

/// An oracle that asks a function, and counts the queries.
pub struct ScriptedOracle<F> {
    judge: F,
    queries: AtomicUsize,
}

impl<F: Fn(&[Token]) -> Verdict + Sync> ScriptedOracle<F> {
    pub fn new(judge: F) -> Self {
        Self { judge, queries: AtomicUsize::new(0) }
    }

    pub fn queries(&self) -> usize {
        self.queries.load(Ordering::Relaxed)
    }
}

impl<F: Fn(&[Token]) -> Verdict + Sync> Oracle for ScriptedOracle<F> {
    fn test(&self, candidate: &[Token], _: &Cancel) -> Verdict {
        self.queries.fetch_add(1, Ordering::Relaxed);
        (self.judge)(candidate)
    }
}

pub fn parse(source: &str) -> Unit {
    Unit::new(tokens(source), Language::Cpp)
}

pub fn fails_if(condition: bool) -> Verdict {
    if condition { Verdict::SameFailure(Vec::new()) } else { Verdict::Lost }
}

/// Whether the tokens of `text` occur in a row.
pub fn has(candidate: &[Token], text: &str) -> bool {
    find(candidate, text).is_some()
}

/// The first place where the tokens of `text` occur in a row.
pub fn span_of(candidate: &[Token], text: &str) -> Span {
    find(candidate, text).unwrap_or_else(|| panic!("`{text}` does not occur"))
}

/// The text of each token, so that a comparison ignores spaces.
pub fn words(tokens: &[Token]) -> Vec<&'static str> {
    tokens.iter().map(|token| token.text.as_str()).collect()
}

fn find(candidate: &[Token], text: &str) -> Option<Span> {
    let wanted = tokens(text);
    let is_wanted =
        |window: &[Token]| window.iter().zip(&wanted).all(|(left, right)| left.text == right.text);
    let start = candidate.windows(wanted.len()).position(is_wanted)?;
    Some(start..start + wanted.len())
}

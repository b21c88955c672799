//! Before-and-after checks for the tests of passes. Spacing is ignored.

use ustr::{UstrSet, ustr};

use super::View;
use super::catalogue::Propose;
use crate::lang::{Language, Token, Unit, apply, ptx, tokens};

/// Asserts that the pass proposes exactly these results, in this order.
#[track_caller]
pub fn check(pass: Propose, source: &str, expected: &[&str]) {
    let expected: Vec<_> = expected.iter().map(|text| words(&tokens(text))).collect();
    assert_eq!(results(pass, Unit::new(tokens(source), Language::Cpp)), expected);
}

/// Asserts that the pass proposes this result, among others.
#[track_caller]
pub fn offers(pass: Propose, source: &str, expected: &str) {
    offers_in(Language::Cpp, tokens, pass, source, expected);
}

/// Like [`offers`], for PTX.
#[track_caller]
pub fn offers_ptx(pass: Propose, source: &str, expected: &str) {
    offers_in(Language::Ptx, ptx::tokens, pass, source, expected);
}

/// Like [`offers`], for the language that `lex` reads.
#[track_caller]
pub fn offers_in(
    language: Language,
    lex: impl Fn(&str) -> Vec<Token>,
    pass: Propose,
    source: &str,
    expected: &str,
) {
    let results = results(pass, Unit::new(lex(source), language));
    assert!(results.contains(&words(&lex(expected))), "not among {results:#?}");
}

/// The text of the unit after each of the pass's edits.
fn results(pass: Propose, unit: Unit) -> Vec<String> {
    // These stand for the names that CUDA's prelude declares.
    let reserved = UstrSet::from_iter([ustr("float2"), ustr("fma")]);
    let mut edits = Vec::new();
    pass(&View::new(&unit, &reserved, usize::MAX), &mut edits);
    edits.retain(|edit| !edit.is_empty());
    edits.iter().map(|edit| words(&apply(&unit.tokens, [edit]).tokens)).collect()
}

fn words(tokens: &[Token]) -> String {
    let words: Vec<&str> = tokens.iter().map(|token| token.text.as_str()).collect();
    words.join(" ")
}

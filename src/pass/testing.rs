//! Before-and-after checks for passes. Spacing is ignored.

use ustr::{UstrSet, ustr};

use super::View;
use super::catalogue::Propose;
use crate::lang::{Language, Token, Unit, apply, ptx, tokens};

/// The pass proposes exactly these results.
#[track_caller]
pub fn check(pass: Propose, source: &str, expected: &[&str]) {
    let expected: Vec<_> = expected.iter().map(|text| words(&tokens(text))).collect();
    assert_eq!(results(pass, Unit::new(tokens(source), Language::Cpp)), expected);
}

/// The pass proposes this result, among others.
#[track_caller]
pub fn offers(pass: Propose, source: &str, expected: &str) {
    offers_in(Language::Cpp, tokens, pass, source, expected);
}

#[track_caller]
pub fn offers_ptx(pass: Propose, source: &str, expected: &str) {
    offers_in(Language::Ptx, ptx::tokens, pass, source, expected);
}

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

fn results(pass: Propose, unit: Unit) -> Vec<String> {
    let reserved = UstrSet::from_iter([ustr("float2"), ustr("fma")]);
    let mut edits = Vec::new();
    pass(&View::new(&unit, &reserved, usize::MAX), &mut edits);
    edits
        .iter()
        .filter(|edit| !edit.is_empty())
        .map(|edit| words(&apply(&unit.tokens, [edit]).tokens))
        .collect()
}

fn words(tokens: &[Token]) -> String {
    tokens.iter().map(|token| token.text.as_str()).collect::<Vec<_>>().join(" ")
}
